"""The oldest versions that setup.cfg allows."""

import json
import sys
from importlib.metadata import version

import pytest

from recommender.demo.letters import FOLDER
from tests.conftest import eventually
from tests.servers.support import ROOT
from tests.ship.support import UV, best_links, curl, demo, paste, run

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def linkwright(tmp_path_factory):
    python = tmp_path_factory.mktemp("least") / "bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", python.parents[1])
    install = [UV, "pip", "install", "--python", python, "--resolution", "lowest-direct"]
    # The installed torch comes from uv's cache, where another would be gigabytes more.
    backend = version("torch").partition("+")[2]
    torch = [f"torch=={version('torch')}", *(["--torch-backend", backend] if backend else [])]
    run(*install, *torch, "--editable", f"{ROOT}[cluster]")
    return python.with_name("linkwright")


def test_the_service_starts_learns_links_and_aligns(linkwright, tmp_path):
    with demo([linkwright], tmp_path) as (url, (_, train, _, link)):
        assert paste(train) == "204\n"
        assert best_links(paste(link))["Curatour"].endswith("hooke")
        assert "linkwright_healthy 1.0" in curl(f"{url}/metrics")
        tasks = eventually(lambda: json.loads(curl(f"{url}/alignments"))["alignments"])
        assert json.loads(curl(f"{url}/alignments/{tasks[0]['name']}/rank?wait=true"))["nodes"]
    assert "Traceback" not in (tmp_path / "demo.log").read_text()


def test_the_embedding_model_is_converted(linkwright, tmp_path):
    report = run(linkwright, "doctor", "--kb", FOLDER / "letters.ttl", cwd=tmp_path)
    assert "ok      Embeddings" in report
