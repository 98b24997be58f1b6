"""Endpoints and embeddings, which the worker looks after and predictions never wait for."""

import itertools
import threading
import zlib

import numpy as np
import pytest
from sqlalchemy import true

from recommender.linking.embeddings import manager as embeddings
from tests.conftest import PEOPLE, eventually
from tests.kb.standins import Endpoint
from tests.service.support import ADA, ALICE, BOB, detail, first_links, models, taught, teach

MORGAN = '<http://example.org/morgan> <http://www.w3.org/2000/01/rdf-schema#label> "De Morgan" .'


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        server.load(PEOPLE)
        yield server


def synced(make_client, endpoint, **options):
    client = make_client(
        run_worker=True, knowledge_bases={"kb": {"source": endpoint.source, **options}}
    )
    eventually(lambda: client.get("/health").json == {"status": "ok"})
    return client


def test_health_is_503_and_predict_says_why_until_the_first_sync(make_client, endpoint):
    client = make_client(kb=[endpoint.source], limits={"predict_seconds": 0.01})
    assert client.get("/health").status_code == 503
    assert "being indexed" in detail(client.post("/linker/link", json={"text": "Ada"}), 503)
    teach(client, ALICE)


def test_an_entity_that_one_annotator_links_is_known_to_all_at_once(make_client, endpoint):
    client = synced(make_client, endpoint, refresh_seconds=3600)
    endpoint.load(MORGAN)
    teach(client, ALICE, "http://example.org/morgan")
    assert first_links(client, BOB, "By [De Morgan].") == {"De Morgan": "http://example.org/morgan"}


def test_a_new_entity_arrives_on_schedule(make_client, endpoint):
    client = synced(make_client, endpoint, refresh_seconds=0.1)
    endpoint.load(MORGAN)
    eventually(lambda: client.get("/status").json["knowledge_bases"][0]["entities"] == 6)


def test_predictions_go_on_while_the_endpoint_fails(make_client, endpoint):
    client = synced(make_client, endpoint, refresh_seconds=3600)
    endpoint.fault = lambda query: (404, {}, b"")
    assert "404" in detail(client.post("/knowledge-bases/kb/refresh?wait=true"), 503)
    assert client.get("/health").json == {"status": "degraded"}
    assert "'kb'" in client.get("/status").json["problems"][0]
    teach(client, ALICE)
    assert taught(client, ALICE) == ADA

    endpoint.fault = lambda query: None
    assert client.post("/knowledge-bases/kb/refresh?wait=true").status_code == 200
    assert client.get("/health").json == {"status": "ok"}


@pytest.fixture
def model_arrives(monkeypatch):
    """Stands in for an embedding model whose loading ends when the event is set."""
    arrived, tries = threading.Event(), itertools.count()

    def encode(text):
        signs = np.random.default_rng(zlib.crc32(text.encode())).choice([-1, 1], 8)
        return (signs / 8**0.5).astype(np.float32)

    def load_model(name, folder):
        arrived.wait(60)
        if name == "absent" or (name == "late" and not next(tries)):
            raise OSError("no such model")
        return lambda texts: np.array([encode(text) for text in texts])

    monkeypatch.setattr(embeddings, "load_model", load_model)
    return arrived


def embedding_state(client):
    return client.get("/status").json["recommenders"][0]["embeddings"]


def vectors_of_the_model(client):
    with client.service.database.read() as connection:
        return [fit.vectors for fit in client.service.models.find(connection, true()).values()]


def test_nothing_waits_for_vectors_and_models_are_refitted_when_they_come(
    make_client, model_arrives
):
    client = make_client(run_worker=True, embeddings="some-model")
    teach(client, ALICE)
    assert taught(client, ALICE) == ADA
    assert embedding_state(client)["state"] == "encoding"
    assert eventually(lambda: vectors_of_the_model(client)) == [""]
    model_arrives.set()
    eventually(lambda: vectors_of_the_model(client) == ["some-model"])
    assert embedding_state(client)["state"] == "ready"


def test_wait_includes_the_vectors(make_client, model_arrives):
    client = make_client(run_worker=True, embeddings="some-model")
    threading.Timer(0.3, model_arrives.set).start()
    teach(client, ALICE, wait=True)
    assert vectors_of_the_model(client) == ["some-model"]


def test_without_the_model_it_serves_and_says_what_is_missing(make_client, model_arrives):
    model_arrives.set()
    client = make_client(run_worker=True, embeddings="absent")
    teach(client, ALICE, wait=True)
    assert (taught(client, ALICE), models(client)[0]["state"]) == (ADA, "fitted")
    assert "'absent' could not be loaded" in embedding_state(client)["error"]
    assert client.get("/health").json == {"status": "ok"}


def test_a_model_that_failed_to_load_is_tried_again(make_client, model_arrives):
    model_arrives.set()
    client = make_client(run_worker=True, embeddings="late")
    teach(client, ALICE)
    assert "no such model" in eventually(lambda: embedding_state(client)["error"])
    eventually(lambda: vectors_of_the_model(client) == ["late"])
    assert (embedding_state(client)["state"], embedding_state(client)["error"]) == ("ready", None)
