"""What OpenRefine may take unseen, and how it calls."""

import json
from urllib.parse import quote

import pytest

TOKEN = "3f9a1c07b2e4d865a1"
KB = """
@prefix : <http://example.org/terms#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix schema: <http://schema.org/> .
@prefix obo: <http://www.geneontology.org/formats/oboInOwl#> .
:positive rdfs:label "Rh factor D+" .
:negative rdfs:label "Rh factor D-" .
:f rdfs:label "F" . :fsharp rdfs:label "F#" . :fplus rdfs:label "F++" .
:leukaemia rdfs:label "acute leukaemia"; obo:hasExactSynonym "ALL"; skos:notation "C91.0" .
:oak rdfs:label "English oak"; obo:hasBroadSynonym "timber tree"; obo:hasRelatedSynonym "acorn";
    obo:hasNarrowSynonym "Major Oak"; obo:hasExactSynonym "Quercus robur" .
:acorn rdfs:label "acorn" .
:town a schema:Place; rdfs:label "Lincoln" .
:president a schema:Person; rdfs:label "Lincoln"; schema:birthDate "1809"; schema:deathDate "1865" .
:general a schema:Person; rdfs:label "Benjamin Lincoln"; schema:birthDate "1733" .
:fens a schema:Place; rdfs:label "Lincoln Fens" .
<urn:x:a&b> rdfs:label "Unaddressed" .
"""
TERMS = "http://example.org/terms#"


@pytest.fixture
def client(make_client, tmp_path):
    (tmp_path / "terms.ttl").write_text(KB)
    recommenders = {"linker": {"reconcile": True}}
    return make_client(kb=[tmp_path / "terms.ttl"], recommenders=recommenders, token=TOKEN)


def ask(client, *queries):
    batch = json.dumps(dict(enumerate(queries)))
    return list(client.post(f"/t/{TOKEN}/linker/reconcile", data={"queries": batch}).json.values())


def ids(answer, only_matches=False):
    found = [one for one in answer["result"] if one["match"] or not only_matches]
    return [one["id"].removeprefix(TERMS) for one in found]


def test_only_a_true_equal_is_a_match(client):
    expected = {
        "Rh factor D": [],
        "rh  factor d+": ["positive"],
        "Rh factor D−": ["negative"],
        "F": ["f"],
        "F++": ["fplus"],
        "F+": [],
        "ALL": ["leukaemia"],
        "all": [],
        "C91.0": ["leukaemia"],
        "QUERCUS ROBUR": ["oak"],
        "timber tree": [],
        "Major Oak": [],
        "acorn": ["acorn"],
        "Lincoln": [],
    }
    answers = dict(zip(expected, ask(client, *({"query": q} for q in expected)), strict=True))
    assert {query: ids(answer, True) for query, answer in answers.items()} == expected
    assert all(ids(answers[query])[:1] == match for query, match in expected.items() if match)
    assert ids(answers["timber tree"])[0] == "oak"
    assert answers["Rh factor D"]["result"][0]["score"] < 100


def test_a_cell_that_is_too_long_fails_alone(client):
    long, short = ask(client, {"query": "a " * 600}, {"query": "acorn"})
    assert (long["result"], "1,000" in long["error"], ids(short, True)) == ([], True, ["acorn"])


def test_a_type_that_should_fit_is_preferred_and_any_other_is_required(client):
    place = {"type": "http://schema.org/Place"}
    both, other, strict = ask(
        client,
        {"query": "Lincoln", "type_strict": "should", **place},
        {"query": "Benjamin Lincoln", "type_strict": "should", **place},
        {"query": "Benjamin Lincoln", **place},
    )
    assert (ids(both)[:3], ids(both, True)) == (["town", "president", "fens"], ["town"])
    assert (ids(other)[0], ids(other, True)) == ("general", [])
    assert set(ids(strict)) == {"town", "fens"}


def test_types_and_years_tell_namesakes_apart(client):
    first = client.get(f"/t/{TOKEN}/linker/lookup?q=lincoln+1809").json[0]
    assert (first["id"], first["d"]) == (TERMS + "president", "Person, 1809–1865")


def test_entity_links_open_and_hold_no_token(client):
    template = client.get(f"/t/{TOKEN}/linker/reconcile").json["view"]["url"]
    assert TOKEN not in template

    def view(written):
        return client.get(template.replace("{{id}}", written))

    assert view(quote(TERMS + "oak", safe="")).location == TERMS + "oak"
    assert view("urn:x:a&b").text == view("urn%3Ax%3Aa%26b").text
    assert "Unaddressed" in view("urn:x:a&b").text
    assert view("http://example.org/other").status_code == 404
    assert client.get(f"/linker/reconcile/view/guess?{quote(TERMS)}oak").status_code == 401
