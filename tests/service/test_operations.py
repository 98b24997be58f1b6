import re
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from flask import request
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
from tests.service.test_releases import taught_in, train_in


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
    client = make_client(token="s3cret-of-the-lab")
    for end in ("", "/"):
        assert (
            client.get(f"/t/s3cret-of-the-lab/linker{end}")
            .json["url"]
            .endswith("/t/s3cret-of-the-lab/linker")
        )
    assert "linkr" in detail(client.get("/t/s3cret-of-the-lab/linkr"), 404)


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


def test_a_deletion_spares_another_installations_project_with_that_id(make_client):
    client = make_client()
    train_in(client, "Letters", f"A letter from [Zorblatt Quix|{ADA}] came.")
    train_in(client, "Trials", f"We tested [Zorblatt Quix|{BABBAGE}].")
    assert "'Letters', 'Trials'" in detail(client.delete("/data?project=0"), 400)
    assert client.delete("/data?project=0&project_name=Other").json == {"deleted": 0}
    assert client.delete("/data?project=0&project_name=Letters").json == {"deleted": 1}
    assert (taught_in(client, "Letters"), taught_in(client, "Trials")) == (None, BABBAGE)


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


def test_only_what_the_service_creates_is_closed(make_client, tmp_path):
    team = tmp_path / "team"
    team.mkdir()
    team.chmod(0o2775)
    teach(make_client(data_dir=team), ALICE)
    assert team.stat().st_mode & 0o7777 == 0o2775
    open_to_others = {path.name for path in team.iterdir() if path.stat().st_mode & 0o077}
    assert open_to_others <= {"linkwright.db.lock"}
    make_client()
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700


def stored_bytes(tmp_path):
    files = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in files if not path.name.endswith("-shm"))


def test_deletion_during_a_backup_holds_up_nobody_and_is_completed_after_it(make_client, tmp_path):
    client = make_client()
    teach(client, replace(ALICE, user="secretive"))
    with client.service.database.read() as backup:
        backup.exec_driver_sql("SELECT * FROM owners").all()
        assert client.delete("/data?user=secretive").json == {"deleted": 1}
        teach(client, BOB)
        assert b"secretive" in stored_bytes(tmp_path)
    make_client(run_worker=True)
    eventually(lambda: b"secretive" not in stored_bytes(tmp_path))


@pytest.mark.parametrize("left", [".restore-x/backup", ".draft-x/before-restore-1.db"])
def test_deletion_removes_what_a_killed_restore_left(make_client, tmp_path, left):
    client, draft = make_client(), tmp_path / "data" / left
    draft.parent.mkdir()
    draft.write_text("secretive")
    client.delete("/data?user=secretive")
    assert not draft.parent.exists()


def test_huge_texts_are_linked_one_at_a_time_and_small_ones_pass(make_client, monkeypatch):
    client, linking, go = make_client(), [], threading.Event()

    def slow_link(recommender):
        if request.content_length > 100:
            linking.append(request.content_length)
            go.wait(60)
        return {}

    def link(text):
        return client.application.test_client().post("/linker/link", json={"text": text})

    monkeypatch.setitem(client.application.view_functions, "recommending.link", slow_link)
    with ThreadPoolExecutor() as pool:
        answers = pool.map(link, ["字" * 2_000_000] * 3)
        try:
            eventually(lambda: linking)
            assert link("Ada").status_code == 200
            time.sleep(0.3)
            assert len(linking) == 1
        finally:
            go.set()
        assert [answer.status_code for answer in answers] == [200] * 3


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
