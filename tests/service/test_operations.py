import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event
from sqlalchemy.pool import Pool

from tests.conftest import eventually
from tests.requests import marked
from tests.service.support import (
    ADA,
    ALICE,
    BABBAGE,
    BOB,
    detail,
    first_links,
    models,
    taught,
    teach,
)


def execute(tmp_path, statement):
    with closing(sqlite3.connect(tmp_path / "data" / "linkwright.db")) as database, database:
        return database.execute(statement).fetchall()


def test_health_and_status(make_client):
    client = make_client()
    assert client.get("/health").json == {"status": "ok"}
    status = client.get("/status").json
    assert [(kb["name"], kb["entities"]) for kb in status["knowledge_bases"]] == [("people", 5)]
    form = status["recommenders"][0]["inception"]
    assert "http://localhost/linker" in form.values()


def test_a_recommenders_url_can_be_opened(make_client):
    client = make_client(token="s3cret")
    for end in ("", "/"):
        assert client.get(f"/t/s3cret/linker{end}").json["url"].endswith("/t/s3cret/linker")
    assert "linkr" in detail(client.get("/t/s3cret/linkr"), 404)


def test_unknown_addresses_are_problems_too(make_client):
    client = make_client()
    assert "linkr" in detail(client.post("/linkr/train"), 404)
    assert "GET" in detail(client.get("/linker/train"), 405)
    assert "wait" in detail(client.post("/linker/train?wait=maybe"), 400)
    assert detail(client.post("/linker//train"), 404)


def test_limits_are_named(make_client):
    client = make_client(limits={"request_bytes": "50 kB", "document_characters": 100})
    assert "request_bytes" in detail(client.post("/linker/train", data=b" " * 50_001), 413)
    long = marked(f"[Ada|{ADA}]" + " and" * 30)
    for verb, body in (("train", ALICE.train_body([long])), ("predict", ALICE.predict_body(long))):
        assert "document_characters" in detail(client.post(f"/linker/{verb}", data=body), 413)
    assert models(client) == []


def test_deletion_leaves_no_trace_of_the_user_and_spares_others(client, tmp_path):
    secretive = replace(ALICE, user="secretive")
    first_links(client, secretive, "Text of Xyzzyplugh.")
    body = secretive.train_body([marked(f"Text of [Xyzzyplugh|{ADA}].")])
    client.post("/linker/train?wait=true", data=body)
    teach(client, BOB)
    assert "Name" in detail(client.delete("/data"), 400)
    assert client.delete("/data?user=secretive").json == {"deleted": 1}
    stored = b"".join(file.read_bytes() for file in (tmp_path / "data").glob("linkwright.db*"))
    assert b"Zorblatt" in stored
    assert not re.search(b"(?i)xyzzyplugh|secretive", stored)


@pytest.mark.parametrize(
    ("query", "sent", "cause"),
    [
        ("project=0&usr=bob", {}, "'usr'"),
        ("project=0&User=bob", {}, "'User'"),
        ("user=alice&projectId=7", {}, "'projectId'"),
        ("user=alice&user=bob", {}, "several"),
        ("project=0", {"json": {"user": "bob"}}, "body"),
        ("project=0", {"data": {"user": "bob"}}, "body"),
    ],
)
def test_a_mistyped_deletion_deletes_nothing(make_client, query, sent, cause):
    client = make_client()
    teach(client, ALICE)
    for route in ("/data", "/linker/data"):
        assert cause in detail(client.delete(f"{route}?{query}", **sent), 400)
    assert taught(client, ALICE) == ADA


def test_deleting_a_project_reaches_other_processes(make_client):
    client, other = make_client(), make_client()
    for annotator in (ALICE, BOB, replace(ALICE, project=1)):
        teach(client, annotator)
    assert taught(other, ALICE) == ADA
    assert client.delete("/data?project=0").json == {"deleted": 2}
    assert taught(other, ALICE) is None
    assert taught(other, replace(ALICE, project=1)) == ADA


def test_a_full_disk_is_named_and_the_old_state_kept(make_client):
    client = make_client()
    teach(client, ALICE)

    def no_room(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    body = ALICE.train_body([marked(f"[Zorblatt Quix|{BABBAGE}]" + " and so on" * 10_000)])
    event.listen(Pool, "checkout", no_room)
    try:
        assert "full" in detail(client.post("/linker/train", data=body), 507)
        assert taught(client, ALICE) == ADA
    finally:
        event.remove(Pool, "checkout", no_room)


def test_a_damaged_model_is_fitted_again(client, make_client, tmp_path):
    teach(client, ALICE, wait=True)
    execute(tmp_path, "UPDATE models SET data = x'00'")
    assert taught(make_client(), ALICE) == ADA
    eventually(lambda: execute(tmp_path, "SELECT 1 FROM models WHERE length(data) > 1"))


def test_a_damaged_index_is_rebuilt_at_the_next_start(make_client, tmp_path):
    make_client()
    for file in (tmp_path / "data" / "indexes").glob("*/*/**/*"):
        if file.is_file():
            file.write_bytes(b"?")
    assert first_links(make_client(), ALICE, "By Ada Lovelace.") == {"Ada Lovelace": ADA}


def test_a_change_of_method_refits_without_a_train(make_client, tmp_path):
    teach(make_client(), ALICE)
    execute(tmp_path, "DELETE FROM jobs")
    client = make_client(recommenders={"linker": {"ranker": "most-frequent"}}, run_worker=True)
    eventually(lambda: models(client)[0]["state"] == "fitted")


def test_the_data_folder_is_private(make_service, tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    make_service()
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700


def test_a_refresh_makes_a_new_entity_known(client, people_kb):
    people_kb.write_text(people_kb.read_text() + ':new rdfs:label "Augustus De Morgan" .')
    assert client.post("/knowledge-bases/people/refresh?wait=true").json["entities"] == 6
    assert "http://example.org/new" in first_links(client, BOB, "By Augustus De Morgan.").values()
    assert "people" in detail(client.post("/knowledge-bases/nobody/refresh"), 404)


def test_metrics_count_requests_and_pending_refits(make_client):
    client = make_client()
    teach(client, ALICE)
    client.post("/made-up/train")
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert (
        samples["linkwright_requests_total", "/<recommender>/train", "204", "POST", "linker"] == 1
    )
    assert samples["linkwright_jobs_pending", "refit"] == 1
    assert samples["linkwright_kb_entities", "people"] == 5
    assert not any("made-up" in key for key in samples)


def test_openapi_describes_every_route(make_client):
    client = make_client()
    paths = client.get("/openapi.json").json["paths"]
    described = {(re.sub(r"{\w+}", "*", path), verb) for path in paths for verb in paths[path]}
    served = {
        (re.sub(r"<[\w:]+>", "*", rule.rule), method.lower())
        for rule in client.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if not rule.endpoint.startswith("console")
    }
    assert served <= described
