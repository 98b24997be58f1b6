"""/lookup and /reconcile."""

import json

import pytest

from tests.kb.support import EX, SAMPLE, written
from tests.requests import Annotator, marked


@pytest.fixture
def client(make_client, tmp_path):
    return make_client(
        kb=[written(tmp_path / "kb.ttl", SAMPLE)],
        recommenders={"linker": {"reconcile": True}, "closed": {}},
    )


def look_up(client, **parameters):
    entries = client.get("/linker/lookup", query_string=parameters).json
    return [entry["id"].removeprefix(EX) for entry in entries]


def reconcile(client, **queries):
    return client.post("/linker/reconcile", data={"queries": json.dumps(queries)}).json


def test_lookup_ranks_by_what_is_typed_and_then_by_the_mention(client):
    for parameters, first in (
        ({"q": "lon"}, "london"),
        ({"q": "london can"}, "london-ontario"),
        ({"q": "love"}, "ada"),
        ({"q": "zola emi"}, "emile"),
        ({"q": "Lovlace Ada"}, "ada"),
        ({"q": "北"}, "北京"),
        ({"q": "e", "qc": "Emil Zolla"}, "emile"),
        ({"q": "e", "qc": "Ingland"}, "england"),
        ({"q": "", "qc": "Felim Oneale"}, "phelim"),
        ({"q": "york", "qc": "London"}, "york"),
        ({"q": EX + "heart"}, "heart"),
    ):
        assert look_up(client, l=1, **parameters) == [first], parameters
    assert look_up(client) == look_up(client, q='*("') == []


def test_lookup_by_id(client):
    entry = client.get("/linker/lookup", query_string={"id": EX + "ada"}).json
    assert entry == {"id": EX + "ada", "l": "Ada Lovelace", "d": "mathematician"}
    assert client.get("/linker/lookup?id=nobody").status_code == 404


def test_search_does_not_learn_from_an_annotator(client):
    before = look_up(client, q="London"), reconcile(client, q={"query": "London"})
    body = Annotator("alice").train_body([marked(f"In [London|{EX}london-ontario].")])
    assert client.post("/linker/train", data=body).status_code == 204
    assert (look_up(client, q="London"), reconcile(client, q={"query": "London"})) == before


def test_reconcile_matches_only_what_is_exact_and_alone(client):
    answer = reconcile(
        client,
        ada={"query": "ada lovelace", "limit": 1, "properties": [{"pid": "p", "v": 1}]},
        london={"query": "London", "limit": 1},
        typo={"query": "Ada Lovelase"},
        typed={"query": "Ada Lovelace of London", "type": EX + "Scientist"},
        empty={"query": ""},
    )
    assert answer["ada"]["result"] == [
        {
            "id": EX + "ada",
            "name": "Ada Lovelace",
            "description": "mathematician",
            "score": 100,
            "match": True,
            "type": [{"id": EX + "Scientist", "name": "Scientist"}],
        }
    ]
    assert not answer["london"]["result"][0]["match"]
    assert not answer["typo"]["result"][0]["match"]
    assert [each["id"] for each in answer["typed"]["result"]] == [EX + "ada"]
    assert answer["empty"] == {"result": []}


def test_the_manifest_leads_to_suggestions_from_any_origin(client):
    origin = {"Origin": "http://127.0.0.1:3333"}
    manifest = client.get("/linker/reconcile", headers=origin)
    assert manifest.headers["Access-Control-Allow-Origin"] == "*"
    assert manifest.json["versions"] == ["0.2"]
    service = manifest.json["suggest"]["entity"]
    url = f"{service['service_url']}{service['service_path']}?prefix=Lovel"
    assert client.get(url, headers=origin).json["result"][0]["name"] == "Ada Lovelace"


def test_reconcile_is_off_unless_turned_on(client):
    response = client.get("/closed/reconcile")
    assert (response.status_code, "reconcile = true" in response.json["detail"]) == (404, True)
    assert "Access-Control-Allow-Origin" not in response.headers


def test_bad_requests_name_their_cause(client):
    for path, cause in (
        ("lookup?q=a&l=many", "'l'"),
        ("lookup?q=" + "a" * 2000, "at most 1,000"),
        ("reconcile?queries={", "'queries'"),
        ('reconcile?queries={"q":{"limit":-1}}', "limit"),
    ):
        response = client.get(f"/linker/{path}")
        assert 400 <= response.status_code < 500
        assert cause in response.json["detail"]
