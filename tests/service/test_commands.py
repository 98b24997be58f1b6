import subprocess
import sys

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


def test_doctor_prints_the_urls_with_their_token(run, people_kb, monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_TOKEN", "s3cret")
    output = run("doctor", "--kb", people_kb, "--port", 5401)
    assert "http://127.0.0.1:5401/t/s3cret/linker" in output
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


def test_backup_refuses_the_wrong_folder_and_overwriting_the_database(run, make_service, tmp_path):
    assert "nothing to back up" in run("backup", tmp_path / "backup", fails=True)
    make_service()
    assert "no backup" in run("backup", tmp_path / "people.ttl", fails=True)
    assert "itself" in run("backup", tmp_path / "data" / "linkwright.db", fails=True)
