"""A partial answer never passes for a whole one."""

import pytest

from tests.kb.standins import Wikidata
from tests.requests import Annotator, marked
from tests.service.support import ADA, ALICE, detail, notices

LINES = 1500
LONG = "Ada Lovelace wrote again that day, and at some length.\n\n" * LINES


@pytest.fixture
def make_hurried(make_client):
    return lambda: make_client(limits={"predict_seconds": 1e-6})


def predict(client, text=LONG, at="/linker", annotator=ALICE):
    return client.post(f"{at}/predict", data=annotator.predict_body(marked(text)))


def places(response):
    return {s.begin for s in ALICE.suggestions(response.data) if s.label == ADA}


def test_link_answers_for_the_whole_text(make_hurried):
    mentions = make_hurried().post("/linker/link", json={"text": LONG}).json["mentions"]
    assert sum(mention["text"] == "Ada Lovelace" for mention in mentions) == LINES


@pytest.mark.parametrize(("at", "user"), [("/linker-best", "alice"), ("/linker", "INITIAL_CAS")])
def test_bulk_prediction_gets_an_error(make_hurried, at, user):
    client = make_hurried()
    assert "predict_seconds" in detail(predict(client, at=at, annotator=Annotator(user)), 503)
    assert [notice["kind"] for notice in notices(client)] == ["timeout"]


def test_an_annotators_part_is_logged_counted_and_shown(make_hurried, caplog):
    client = make_hurried()
    response = predict(client)
    assert 0 < len(places(response)) < LINES
    assert "only the first" in ALICE.suggestions(response.data)[0].explanation
    assert [(notice["kind"], notice["count"]) for notice in notices(client)] == [("partial", 1)]
    assert "Time ran out" in caplog.text
    assert 'partial_predictions_total{recommender="linker"} 1' in client.get("/metrics").text


def test_each_predict_goes_on_where_the_last_stopped_in_any_process(make_hurried):
    clients, seen = [make_hurried(), make_hurried()], set()
    while len(seen) < LINES:
        clients.reverse()
        response = predict(clients[0])
        assert places(response) > seen
        seen = places(response)
    assert "only the first" not in response.text
    linked = LONG.replace("Ada Lovelace", f"[Ada Lovelace|{ADA}]", 1)
    assert places(predict(clients[0], linked)) == seen - {0}
    assert len(places(predict(clients[0], annotator=Annotator("bob")))) < LINES


def test_a_failing_endpoint_gives_an_error_or_a_flagged_answer(make_client, people_kb):
    with Wikidata() as endpoint:
        bases = {
            "own": {"source": people_kb},
            "far": {"source": endpoint.source, "live": "wikidata"},
        }
        client = make_client(knowledge_bases=bases)
        client.service.catalog.build("far")
        endpoint.fault = lambda query: (500, {}, b"")
        text = "To Ada Lovelace of Zanzibar."
        assert client.post("/linker/link", json={"text": text}).status_code == 503
        assert predict(client, text, at="/linker-best").status_code == 503
        first = ALICE.suggestions(predict(client, text).data)[0]
        assert (first.label, "may be missing" in first.explanation) == (ADA, True)
        assert [notice["kind"] for notice in notices(client)] == ["endpoint"]
