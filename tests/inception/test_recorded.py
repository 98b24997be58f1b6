"""Replays what INCEpTION 40.6 sent, without the type system's descriptions and its own path.

Three letters were linked by `linkwright link` and imported. The user opened the first, gave
"Enchantress" the type PER and a link, and then ran bulk prediction on the others. In a second
project, one of the imported links was wrong.
"""

import lzma
from pathlib import Path

import pytest

from recommender.inception.messages import parse_predict
from tests.requests import Annotator
from tests.service.support import ADA, BABBAGE, best_of, models, notices

RECORDED = Path(__file__).with_name("recorded")


def recorded(name):
    return lzma.decompress((RECORDED / f"{name}.json.xz").read_bytes())


@pytest.fixture
def client(make_client):
    recommenders = {"linker": {}, "linker-best": {"min_score": 0.2}}
    return make_client(kb=[RECORDED / "people.ttl"], recommenders=recommenders, run_worker=True)


def train(client, name, wait=False):
    response = client.post("/linker/train", data=recorded(name), query_string={"wait": wait})
    assert response.status_code == 204, response.text


def predict(client, name, at="/linker"):
    response = client.post(f"{at}/predict", data=recorded(name))
    assert response.status_code == 200, response.text
    return Annotator().suggestions(response.data)


def test_an_annotation_is_learnt_while_other_documents_are_unopened(client):
    train(client, "train-opened")
    assert best_of(predict(client, "predict-opened")).get("Enchantress") != ADA
    train(client, "train-linked")
    links = best_of(predict(client, "predict-linked"))
    assert links["Enchantress"] == links["Inchantress"] == ADA
    [model] = models(client)
    assert (model["user"], model["project_name"]) == ("admin", "Letters")
    assert (model["documents"], model["annotations"]) == (3, 8)


def test_bulk_prediction_uses_the_model_that_the_url_names(client):
    train(client, "train-linked", wait=True)
    assert best_of(predict(client, "predict-unopened", "/linker-best")).get("Enchantress") != ADA
    assert [notice["kind"] for notice in notices(client)] == ["unopened"]
    links = best_of(predict(client, "predict-unopened", "/linker-best/as/admin"))
    assert links["Enchantress"] == ADA


def test_a_wrong_link_gets_a_correction_except_in_bulk(client):
    train(client, "train-slip")
    corrections = [(s.text, s.label) for s in predict(client, "predict-slip") if s.correction]
    assert corrections == [("Charles Babbage", BABBAGE)]
    assert not any(s.correction for s in predict(client, "predict-slip", "/linker-best"))


def test_the_value_of_a_named_entity_is_its_type():
    request = parse_predict(recorded("predict-linked"))
    [((begin, end), kind)] = request.document.span_types.items()
    assert (request.document.text[begin:end], kind) == ("Enchantress", "PER")
    assert request.takes_corrections
