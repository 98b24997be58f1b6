"""Live search, against the stand-in for Wikidata. The real servers are in tests/servers."""

import time

import pytest

from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sparql.live import TEXTS_PER_QUERY
from tests.conftest import eventually
from tests.kb.standins import Wikidata
from tests.kb.support import EX, PREFIXES, catalog_of, entity, named, short

ITEMS = """
:Q1 rdfs:label "Ada Lovelace"@en , "Ада Лавлейс"@ru ; skos:altLabel "Ada \\"AAL\\" King"@en ;
    schema:description "mathematician"@en ; wdt:P31 :Q5 ; wikibase:sitelinks 140 .
:Q2 rdfs:label "Ada"@mul ; schema:description "programming language"@en .
:Q6 wdt:P279 :Q5 .
"""


@pytest.fixture
def wikidata():
    with Wikidata() as server:
        server.load(PREFIXES + ITEMS)
        yield server


def live(folder, server, **options):
    catalog = catalog_of(folder, server.source, live="wikidata", **options)
    catalog.build("kb")
    server.queries.clear()
    return catalog


def test_wikidata_needs_no_settings():
    settings = KnowledgeBaseSettings(source="https://query.wikidata.org/sparql")
    assert (settings.live, settings.languages) == ("wikidata", ("en",))


def test_finds_and_describes_items(tmp_path, wikidata):
    kb = live(tmp_path, wikidata).open(["kb"])
    found = kb.similar(["Ada", 'Ada "AAL" King', '" } \\u0022 \\', "..."], 5)
    assert [short(matches) for matches in found] == [["Q2", "Q1"], ["Q1"], [], []]
    ada = entity(kb, "Q1")
    assert (ada.labels, ada.description, ada.size) == (("Ada Lovelace",), "mathematician", 140)


def test_scope(tmp_path, wikidata):
    kb = live(tmp_path, wikidata, scope=EX + "Q5").open(["kb"])
    assert short(kb.similar(["Ada"], 5)[0]) == ["Q1"]


def test_queries_are_batched_and_cached(tmp_path, wikidata):
    kb = live(tmp_path, wikidata).open(["kb"])
    names = [f"nobody {n}" for n in range(3 * TEXTS_PER_QUERY)]
    kb.similar(names + names, 5)
    kb.similar([name.upper() for name in names], 5)
    assert len(wikidata.queries) == 3


def test_a_stale_answer_is_renewed(tmp_path, wikidata):
    kb = live(tmp_path, wikidata, refresh_seconds=0.01).open(["kb"])
    assert kb.similar(["Mary"], 5) == [[]]
    wikidata.load(PREFIXES + ':Q3 rdfs:label "Mary"@en .')
    assert short(eventually(lambda: kb.similar(["Mary"], 5)[0])) == ["Q3"]


def test_past_the_deadline_it_answers_with_what_it_has(tmp_path, wikidata):
    kb = live(tmp_path, wikidata).open(["kb"])
    kb.similar(["Ada Lovelace"], 5)
    wikidata.fault = wikidata.hang
    found = kb.similar(["Ada Lovelace", "Ada King"], 5, time.monotonic() + 0.05)
    assert [short(matches) for matches in found] == [["Q1"], []]


def test_an_endpoint_that_asks_for_a_rest_gets_it(tmp_path, wikidata):
    catalog = live(tmp_path, wikidata)
    wikidata.fault = lambda query: (429, {"Retry-After": "120"}, b"")
    for name in ("Ada", "Mary"):
        assert catalog.open(["kb"]).similar([name], 5) == [[]]
    assert len(wikidata.queries) == 1
    assert catalog.status("kb").degraded


def test_linked_entities_outlast_an_outage_but_are_not_shown_to_others(tmp_path, wikidata):
    live(tmp_path, wikidata).resolve(["kb"], [EX + "Q1"])
    wikidata.fault = lambda query: (503, {}, b"")
    kb = live(tmp_path, wikidata).open(["kb"])
    assert entity(kb, "Q1").label == "Ada Lovelace"
    assert kb.scan(["ada", "lovelace"]) == named(kb, "ada lovelace") == []


def test_it_has_no_graph(tmp_path, wikidata):
    with pytest.raises(KnowledgeBaseError, match="searched live"):
        live(tmp_path, wikidata).graph("kb")
