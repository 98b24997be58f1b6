"""Two replicas and a worker, each with a folder of its own, on real PostgreSQL."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner
from sqlalchemy import MetaData, create_engine, event

from recommender.cli import main
from recommender.services.operations.backups import restore
from tests.alignment.support import family
from tests.conftest import Process, eventually
from tests.requests import Annotator, marked
from tests.servers.support import free_port, require, running
from tests.service.support import (
    ADA,
    ALICE,
    BABBAGE,
    BOB,
    QUESTION,
    learnt_link,
    models,
    taught,
    teach,
)
from tests.service.test_migrations import FORMAT_1, check_format_1, unpack
from tests.shared import needs_shared_data

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def postgresql(tmp_path_factory):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    require(found, "PostgreSQL")
    # It refuses to run as root, and another user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    port, log = free_port(), tmp_path_factory.mktemp("postgresql") / "log"
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        create = [found[-1], "-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, user=user, cwd=folder, check=True, capture_output=True)
        serve = [found[-1].with_name("postgres"), "-D", folder, "-k", folder, "-p", str(port)]
        with running([*serve, "-h", "127.0.0.1"], port, log, user=user, cwd=folder):
            eventually(lambda: "ready to accept" in log.read_text())
            yield f"postgresql://test@127.0.0.1:{port}"


@pytest.fixture
def database_url(postgresql):
    with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE linkwright")
        yield f"{postgresql}/linkwright"
        connection.execute("DROP DATABASE linkwright WITH (FORCE)")


def train(server, annotator, iri, wait=False):
    body = annotator.train_body([marked(f"A letter from [Zorblatt Quix|{iri}] came.")])
    assert server.call(f"/linker/train?wait={wait}", body)[0] == 204


def link(server, annotator):
    body = annotator.predict_body(QUESTION)
    status, reply = server.call("/linker/predict", body)
    assert status == 200, reply
    return learnt_link(annotator, reply)


def test_two_replicas_and_a_worker(database_url, start_server, people_kb, tmp_path):
    def machine(name):
        return {
            "LINKWRIGHT_DATA_DIR": str(tmp_path / name),
            "LINKWRIGHT_KB": str(people_kb),
            "LINKWRIGHT_DATABASE_URL": database_url,
            "LINKWRIGHT_WORKER": "false",
        }

    def states():
        return {model["state"] for model in other.json("/status")["models"]}

    with ExitStack() as workers:

        def start_worker():
            worker = Process(["worker"], tmp_path / "worker.log", machine("worker"))
            workers.callback(worker.kill)
            return worker

        # Started together, so that they also race to create the tables.
        with ThreadPoolExecutor() as pool:
            one, other = pool.map(lambda name: start_server(env=machine(name)), "ab")
        eventually(lambda: "worker is running" in one.log.read_text())
        differing = machine("c") | {"LINKWRIGHT_KB": str(tmp_path / "places.ttl")}
        stranger = Process(["worker"], tmp_path / "stranger.log", differing)
        workers.callback(stranger.kill)
        train(one, ALICE, ADA)
        assert (link(other, ALICE), link(other, BOB)) == (ADA, None)
        train(other, ALICE, BABBAGE)
        assert link(one, ALICE) == BABBAGE
        assert states() == {"waiting"}

        worker = start_worker()
        eventually(lambda: states() == {"fitting"})
        worker.process.send_signal(signal.SIGKILL)
        assert one.json("/status")["models"][0]["last_fit"] is None
        start_worker()
        eventually(lambda: states() == {"fitted"})

        graphs = json.dumps({"left": family("l:"), "right": family("r:")}).encode()
        assert one.call("/alignments/kin?wait=true", graphs, "PUT")[0] < 300
        head = family("")["triples"][0][0]
        match = json.dumps({"matches": [[f"l:{head}", f"r:{head}"]]}).encode()
        assert other.call("/alignments/kin/labels", match)[0] == 200
        _, reply = one.call("/alignments/kin/candidates?wait=true", b'{"side": "left"}')
        candidates = json.loads(reply)["candidates"]
        assert candidates
        assert f"l:{head}" not in candidates

        people_kb.write_text(people_kb.read_text() + ':new rdfs:label "De Morgan" .')
        assert one.call("/knowledge-bases/people/refresh?wait=true", b"")[0] == 200
        assert other.json("/status")["knowledge_bases"][0]["entities"] == 6

        assert stranger.process.wait(60) == 1
        assert "other settings for the knowledge base 'people'" in stranger.log.read_text()


def test_a_commit_wakes_listeners_and_each_job_is_claimed_once(database_url, make_service):
    service, other = (make_service(database_url=database_url, kb=[]) for _ in range(2))
    woken, stop = threading.Event(), threading.Event()

    def enqueue(key):
        with service.database.write() as connection:
            service.jobs.enqueue(connection, "lane", key)

    def claim_all(jobs):
        return [job.key for job in iter(lambda: jobs.claim("lane"), None)]

    with ThreadPoolExecutor(5) as pool:
        listening = pool.submit(other.database.listen, woken.set, stop)
        try:
            eventually(lambda: enqueue("0") or woken.is_set())
        finally:
            stop.set()
        listening.result()
        for number in range(40):
            enqueue(str(number))
        claimed = [k for keys in pool.map(claim_all, [service.jobs, other.jobs] * 2) for k in keys]
    assert sorted(map(int, claimed)) == list(range(40))


@needs_shared_data
@pytest.mark.parametrize("name", ["linkwright.db", "backup.db"])
def test_format_1_is_restored_into_postgresql(database_url, make_client, tmp_path, name):
    client = make_client(database_url=database_url, kb=[FORMAT_1 / "people.csv"], run_worker=True)
    restore(client.service.settings, unpack(name, tmp_path / name))
    check_format_1(client)


@needs_shared_data
def test_format_1_opens_in_place_on_postgresql(database_url, make_client, tmp_path):
    """The sample's tables and rows, with the types that PostgreSQL got for them."""
    sample = create_engine(f"sqlite:///{unpack('linkwright.db', tmp_path / 'sample.db')}")
    server = create_engine(database_url.replace("postgresql", "postgresql+psycopg"))
    tables = MetaData()

    @event.listens_for(tables, "column_reflect")
    def generic(inspector, table, column):
        column["type"] = column["type"].as_generic()

    tables.reflect(sample)
    with sample.connect() as source, server.begin() as target:
        tables.create_all(target)
        for table in tables.sorted_tables:
            for row in source.execute(table.select()).mappings():
                target.execute(table.insert(), dict(row))
    server.dispose()
    kb = [FORMAT_1 / "people.csv"]
    check_format_1(make_client(database_url=database_url, kb=kb, run_worker=True))


def test_simultaneous_trains_of_one_user_leave_one_whole_snapshot(database_url, make_client):
    def edit(iri):
        client = make_client(database_url=database_url)
        for _ in range(10):
            teach(client, user, iri)
            assert taught(client, user) in {ADA, BABBAGE}
        return client

    user = Annotator("nul\x00 🦊")
    with ThreadPoolExecutor() as pool:
        client, _ = pool.map(edit, [ADA, BABBAGE])
    assert [(m["user"], m["documents"]) for m in models(client)] == [(user.user, 1)]
    assert client.delete("/data?project=0").json == {"deleted": 1}
    assert taught(client, user) is None


def test_a_backup_moves_between_sqlite_and_postgresql(database_url, make_client, tmp_path):
    def run(verb, folder, **env):
        arguments = [verb, str(tmp_path / "backup"), "--data-dir", str(tmp_path / folder)]
        result = CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    teach(make_client(run_worker=True), ALICE, wait=True)
    run("backup", "data")
    shared = make_client(database_url=database_url)
    run("restore", "data", LINKWRIGHT_DATABASE_URL=database_url)
    assert (taught(shared, ALICE), models(shared)[0]["state"]) == (ADA, "fitted")

    teach(shared, BOB, BABBAGE)
    run("backup", "data", LINKWRIGHT_DATABASE_URL=database_url)
    run("restore", "laptop")
    assert taught(make_client(data_dir=tmp_path / "laptop"), BOB) == BABBAGE


def test_a_lost_database_is_a_503_until_it_returns(postgresql, database_url, make_client):
    client = make_client(database_url=database_url.replace("test@", "test:hunter2@"))
    teach(client, ALICE)
    with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
        connection.execute("ALTER DATABASE linkwright ALLOW_CONNECTIONS false")
        connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = 'linkwright'"
        )
        assert client.get("/health").status_code == 503
        refusal = client.post("/linker/train", data=ALICE.train_body([marked("[Ada]")]))
        assert refusal.status_code == 503
        assert "hunter2" not in refusal.text
        connection.execute("ALTER DATABASE linkwright ALLOW_CONNECTIONS true")
    assert taught(client, ALICE) == ADA
