"""Live search, against the stand-in for Wikidata. The real servers are in tests/servers."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sparql.throttle import Throttle
from kb.sparql.wikibase import require_contact
from tests.conftest import eventually
from tests.kb.standins import Wikidata
from tests.kb.support import EX, PREFIXES, catalog_of, entity, named, short

ITEMS = """
:Q1 rdfs:label "Ada Lovelace"@en , "Ада Лавлейс"@ru ; skos:altLabel "Ada \\"AAL\\" King"@en ;
    schema:description "mathematician"@en ; wdt:P31 :Q5 ; wikibase:sitelinks 140 ;
    wdt:P569 "1815-12-10T00:00:00Z" .
:Q2 rdfs:label "Ada"@mul ; schema:description "programming language"@en .
:Q6 wdt:P279 :Q5 . :Q5 rdfs:label "human"@en .
:Q7 rdfs:label "Ada"@en ; wdt:P31 wd:Q4167410 .
"""


@pytest.fixture
def wikidata(monkeypatch):
    monkeypatch.setattr("kb.sparql.wikibase.PER_SECOND", 1000)
    with Wikidata() as server:
        server.load(PREFIXES + ITEMS)
        yield server


def live(folder, server, **options):
    catalog = catalog_of(folder, server.source, live="wikidata", **options)
    catalog.build("kb")
    server.queries.clear()
    server.searches.clear()
    return catalog


@pytest.mark.parametrize(
    "source",
    [
        "https://query.wikidata.org/sparql",
        "https://query-main.wikidata.org/sparql",
        "https://query-next.wikidata.org/sparql",
        "https://qlever.dev/api/wikidata",
    ],
)
def test_wikidata_is_never_synced(source):
    settings = KnowledgeBaseSettings(source=source)
    assert (settings.live, settings.languages) == ("wikidata", ("en",))
    assert settings.search_api == "https://www.wikidata.org/w/api.php"
    with pytest.raises(KnowledgeBaseError, match="LINKWRIGHT_CONTACT"):
        require_contact(settings)


def test_the_user_agent_names_the_contact(tmp_path, wikidata):
    live(tmp_path, wikidata, contact="lab@example.org")
    assert wikidata.agents == {"Linkwright/0.1 (lab@example.org)"}


def test_a_search_that_cannot_work_is_not_healthy(tmp_path, wikidata):
    with pytest.raises(KnowledgeBaseError, match=r'badvalue.*value for "language"'):
        live(tmp_path, wikidata, languages="xx")
    with Wikidata() as empty, pytest.raises(KnowledgeBaseError, match="knows nothing of"):
        api = f"http://{wikidata.host}/w/api.php"
        live(tmp_path, empty, search_api=api, token="secret")
    assert set(wikidata.authorizations) == {None}


def test_processes_take_turns(tmp_path, wikidata):
    kbs = [live(tmp_path, wikidata).open(["kb"]) for _ in range(3)]
    wikidata.fault = lambda query: time.sleep(0.02)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda kb: kb.similar(["Ada"], 5)[0], kbs))
    assert wikidata.most_at_once == 1


def test_a_minutes_requests_are_limited(tmp_path):
    def ask():
        with Throttle(tmp_path / "rate", 1000, 3).turn("It", time.monotonic() + 5):
            pass

    for _ in range(3):
        ask()
    with pytest.raises(KnowledgeBaseError, match=r"asked again in \d\d s"):
        ask()


def test_finds_and_describes_items(tmp_path, wikidata):
    kb = live(tmp_path, wikidata).open(["kb"])
    found = kb.similar(["Ada", 'Ada "AAL" King', '" } \\u0022 \\', "..."], 5)
    assert [short(matches) for matches in found] == [["Q2", "Q1"], ["Q1"], [], []]
    ada = entity(kb, "Q1")
    assert (ada.labels, ada.description, ada.size) == (("Ada Lovelace",), "mathematician", 140)
    assert (ada.type_label, ada.start_year) == ("human", 1815)


def test_scope(tmp_path, wikidata):
    kb = live(tmp_path, wikidata, scope=EX + "Q5").open(["kb"])
    assert short(kb.similar(["Ada"], 5)[0]) == ["Q1"]
    with pytest.raises(KnowledgeBaseError, match=r"scope's .*Q55 is not in"):
        live(tmp_path, wikidata, scope=EX + "Q55")


def test_without_a_deadline_every_name_is_searched_once(tmp_path, wikidata, monkeypatch):
    monkeypatch.setattr("kb.sparql.searcher.MOST_WAITING_QUERIES", 1)
    kb = live(tmp_path, wikidata).open(["kb"])
    names = [f"nobody {n}" for n in range(20)] + ["ada lovelace"]
    assert short(kb.similar(names + names, 5)[-1]) == ["Q1"]
    kb.similar([name.upper() for name in names], 5)
    assert wikidata.searches == names


def test_a_failure_never_passes_for_an_answer(tmp_path, wikidata):
    kb = live(tmp_path, wikidata).open(["kb"])
    kb.similar(["Ada Lovelace"], 5)
    wikidata.fault = lambda query: (503, {}, b"Down for repairs")
    for ask in (
        lambda: kb.similar(["Ada Lovelace", "Mary"], 5, time.monotonic() + 60),
        lambda: kb.similar(["Mary"], 5),
        lambda: kb.completions("mar", 5),
        lambda: kb.entities([EX + "Q2"]),
    ):
        with pytest.raises(KnowledgeBaseError, match="503: Down for repairs"):
            ask()
    assert short(kb.similar(["Ada Lovelace"], 5)[0]) == ["Q1"]


def test_nor_does_a_slow_answer(tmp_path, wikidata, monkeypatch):
    monkeypatch.setattr("kb.sparql.live.TYPING_SECONDS", 0.05)
    monkeypatch.setattr("kb.sparql.live.ENTITY_SECONDS", 0.05)
    kb = live(tmp_path, wikidata).open(["kb"])
    wikidata.fault = wikidata.hang
    for ask in (lambda: kb.completions("ad", 5), lambda: kb.entities([EX + "Q2"])):
        with pytest.raises(KnowledgeBaseError, match="has not answered"):
            ask()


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
    catalog, other_process = live(tmp_path, wikidata), live(tmp_path, wikidata)
    wikidata.fault = lambda query: (429, {"Retry-After": "120"}, b"")
    for each in (catalog, catalog, other_process):
        with pytest.raises(KnowledgeBaseError, match=r"1[12]\d s"):
            each.open(["kb"]).similar(["Ada"], 5)
    assert len(wikidata.searches) == 1
    assert catalog.status("kb").degraded


def test_linked_entities_outlast_an_outage_but_are_not_shown_to_others(tmp_path, wikidata):
    live(tmp_path, wikidata).resolve(["kb"], [EX + "Q1"])
    wikidata.fault = lambda query: (503, {}, b"")
    kb = live(tmp_path, wikidata).open(["kb"], offline=True)
    assert entity(kb, "Q1").label == "Ada Lovelace"
    assert (entity(kb, "Q2"), kb.similar(["Ada Lovelace"], 5), kb.live) == (None, [[]], False)
    assert kb.scan(["ada", "lovelace"]).tolist() == named(kb, "ada lovelace") == []


def test_it_has_no_graph(tmp_path, wikidata):
    with pytest.raises(KnowledgeBaseError, match="searched live"):
        live(tmp_path, wikidata).graph("kb")
