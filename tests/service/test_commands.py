import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from recommender.cli import main
from tests.service.support import ADA, ALICE, BABBAGE, BOB, taught, teach


@pytest.fixture
def run(tmp_path):
    def invoke(*arguments, data="data", fails=False):
        flags = ["--data-dir", tmp_path / data, "--no-embeddings"]
        words = list(map(str, [*arguments, *flags]))
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return invoke


def test_help_loads_no_heavy_package():
    command = [sys.executable, "-X", "importtime", "-m", "recommender.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "serve" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"numpy", "pydantic", "flask", "sqlalchemy", "torch"}


def test_index_counts_entities_and_names_a_missing_file(run, people_kb):
    assert "people: 5 entities" in run("index", "--kb", people_kb)
    assert "absent.ttl" in run("index", "--kb", people_kb.with_name("absent.ttl"), fails=True)


def test_a_log_gets_lines_and_no_progress_bar(run, tmp_path, monkeypatch):
    embeddings = Mock(**{"covers.return_value": False})
    monkeypatch.setattr("recommender.cli.progress.open_embeddings", lambda _: embeddings)
    (tmp_path / "one.csv").write_text("id,label\np1,Ada")
    assert run("index", "--kb", tmp_path / "one.csv") == "one: 1 entity\nEncoding names...\n"


def test_doctor_prints_the_urls_with_their_token(run, people_kb, monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_TOKEN", "s3cret-of-the-lab")
    output = run("doctor", "--kb", people_kb, "--port", 5401)
    assert "http://127.0.0.1:5401/t/s3cret-of-the-lab/linker" in output
    assert "5 entities" in output


def test_doctor_reports_every_fault(run, people_kb, tmp_path):
    people_kb.write_text("not Turtle")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "linkwright.db").write_text("not a database" * 100)
    output = run("doctor", "--kb", people_kb, fails=True)
    assert "FAILED  Database" in output
    assert "FAILED  Knowledge base 'people'" in output


def test_backup_and_restore_while_serving(run, client, tmp_path):
    teach(client, ALICE, wait=True)
    run("backup", tmp_path / "monday")
    teach(client, ALICE, BABBAGE)
    teach(client, BOB)
    assert taught(client, ALICE) == BABBAGE
    earlier = run("restore", tmp_path / "monday").split()[-1].removesuffix(".")
    assert (taught(client, ALICE), taught(client, BOB)) == (ADA, None)
    run("restore", earlier)
    assert (taught(client, ALICE), taught(client, BOB)) == (BABBAGE, ADA)


def test_a_backup_replaces_a_damaged_database(run, make_client, tmp_path):
    teach(make_client(), ALICE)
    run("backup", tmp_path / "backup")
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "linkwright.db").write_text("not a database" * 100)
    run("restore", tmp_path / "backup", data="new")
    assert taught(make_client(data_dir=tmp_path / "new"), ALICE) == ADA


@pytest.mark.parametrize("kept", [0, 100, 20_000])
def test_a_cut_backup_is_refused_and_nothing_changes(run, make_client, tmp_path, kept):
    client, backup = make_client(), tmp_path / "backup"
    teach(client, ALICE)
    run("backup", backup)
    backup.write_bytes(backup.read_bytes()[:kept])
    assert "damaged" in run("restore", backup, fails=True)
    assert taught(client, ALICE) == ADA


def test_a_backup_replaces_nothing_but_a_backup(run, make_service, tmp_path):
    assert "nothing to back up" in run("backup", tmp_path / "backup", fails=True)
    make_service()
    make_service(data_dir=tmp_path / "other").close()
    shutil.copy(tmp_path / "other" / "linkwright.db", tmp_path / "moved.db")
    with closing(sqlite3.connect(tmp_path / "mine.sqlite")) as mine:
        mine.execute("CREATE TABLE facts (what)")
    for name in ("people.ttl", "mine.sqlite", "moved.db", "other/linkwright.db"):
        before = (tmp_path / name).read_bytes()
        assert "no earlier output" in run("backup", tmp_path / name, fails=True)
        assert (tmp_path / name).read_bytes() == before
    for name in ("linkwright.db", "linkwright.db-wal"):
        assert "itself" in run("backup", tmp_path / "data" / name, fails=True)
    for _ in range(2):
        run("backup", tmp_path / "data" / "nightly.db")
    assert (tmp_path / "data" / "nightly.db").stat().st_mode & 0o077 == 0


def test_scope_narrows_the_knowledge_base(run, people_kb):
    people_kb.write_text(people_kb.read_text() + ":london a :City . :london-ontario a :City .")
    assert "2 entities" in run("index", "--kb", people_kb, "--scope", "http://example.org/City")


def test_doctor_counts_one_entity_in_the_singular(run, tmp_path):
    (tmp_path / "one.csv").write_text("id,label\np1,Ada")
    assert " 1 entity, " in run("doctor", "--kb", tmp_path / "one.csv")
