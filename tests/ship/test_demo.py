import json
import socket
import sys

import pytest
from click.testing import CliRunner

from recommender.cli import main
from recommender.demo.letters import FOLDER, LETTERS, read_letters
from recommender.inception.client import Annotator
from tests.conftest import eventually
from tests.ship.support import best_links, curl, demo, paste

LINKWRIGHT = [sys.executable, "-m", "recommender.cli"]


def test_the_printed_calls_do_what_they_say(tmp_path):
    scratch = tmp_path / "it's temporary"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch), "LINKWRIGHT_DATA_DIR": "real", "LINKWRIGHT_TOKEN": "real"}
    with demo(LINKWRIGHT, tmp_path, env=env) as (url, (health, train, predict, link)):
        eventually(lambda: json.loads(paste(health))["status"] == "ok")
        assert "Curatour" not in best_links(paste(link))

        assert paste(train) == "204\n"

        suggested = Annotator().suggestions(paste(predict).encode())
        assert ("Curatour", f"{LETTERS}hooke") in [(s.text, s.label) for s in suggested]
        assert best_links(paste(link)) == {
            "Curatour": f"{LETTERS}hooke",
            "Oxon": f"{LETTERS}oxford",
        }

        status = json.loads(curl(f"{url}/status"))
        assert status["models"][0]["history"]
        example = json.dumps({"text": status["recommenders"][0]["example"], "user": "demo"})
        found = best_links(curl("--data", example, f"{url}/linker/link"))
        assert found["Boston"] == f"{LETTERS}boston-ma"
        [task] = eventually(lambda: json.loads(curl(f"{url}/alignments"))["alignments"])
        labels = json.loads(curl(f"{url}/alignments/{task['name']}/labels"))
        assert len(labels["matches"]) == 8
    assert not any(scratch.iterdir())
    assert not (tmp_path / "real").exists()


def test_a_data_folder_keeps_what_the_user_did(tmp_path):
    with demo(LINKWRIGHT, tmp_path, "--data-dir", "kept") as (_, (_, train, _, _)):
        paste(train)
    with demo(LINKWRIGHT, tmp_path, "--data-dir", "kept") as (_, (_, _, _, link)):
        assert best_links(paste(link))["Curatour"] == f"{LETTERS}hooke"


def test_a_folder_with_other_data_is_left_alone(tmp_path):
    (tmp_path / "linkwright.db").write_text("someone's work")
    result = CliRunner().invoke(main, ["demo", "--port", "0", "--data-dir", str(tmp_path)])
    assert result.exit_code == 1
    assert "new or empty folder" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["linkwright.db"]


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_a_named_port_that_is_taken_is_refused_with_advice(taken_port):
    result = CliRunner().invoke(main, ["demo", "--port", str(taken_port)])
    assert result.exit_code == 1
    assert f"port {taken_port}" in result.output
    assert "--port" in result.output


def test_the_usual_port_gives_way_to_a_free_one(taken_port, monkeypatch):
    served = []
    monkeypatch.setattr("recommender.demo.launch.USUAL_PORT", taken_port)
    monkeypatch.setattr("recommender.demo.launch._set_up_and_serve", served.append)
    result = CliRunner().invoke(main, ["demo"])
    assert served[0].port != taken_port
    assert f"Port {taken_port} is taken, so the demo uses {served[0].port}." in result.output


def test_every_label_is_in_the_knowledge_base(make_service):
    catalog = make_service(config=FOLDER / "linkwright.toml").catalog
    labels = {iri for letter in read_letters() for a in letter.annotations for iri in a.labels}
    assert labels <= catalog.graph("letters").names.keys()
    for name in ("letters", "catalogue"):
        triples = catalog.graph(name).triples
        assert len({node for head, _, tail in triples for node in (head, tail)}) >= 60
