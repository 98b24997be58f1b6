"""The Dockerfile's own install and start steps."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from recommender.demo.letters import FOLDER, LETTERS
from recommender.linking.method import DEFAULT_EMBEDDING_MODEL
from tests.conftest import eventually
from tests.requests import Annotator, marked
from tests.servers.support import ROOT, free_port, require, running
from tests.ship.dockerfile import Replay, instructions
from tests.ship.support import UV, best_links, curl, run


def test_the_default_model_is_the_one_baked_in():
    assert ("ARG", f"EMBEDDINGS={DEFAULT_EMBEDDING_MODEL}") in instructions(ROOT / "Dockerfile")


def lend_torch(replay, step):
    """CI cannot reach the index of CPU builds, so the default build of that version stands in."""
    if "--torch-backend cpu" in step:
        pins, python = ROOT / "deploy/requirements.txt", replay.env["UV_PYTHON"]
        run(UV, "pip", "install", "--python", python, "--constraint", pins, "torch")
    return step.replace("--torch-backend cpu", "")


@pytest.fixture(scope="module")
def image():
    require(shutil.which("tini"), "tini")
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        replay = Replay(Path(folder), lend_torch)
        replay.build(ROOT / "Dockerfile")
        assert replay.skipped == ["apt-get", "useradd"]
        yield replay


@pytest.mark.servers
def test_it_serves_offline_backs_up_and_stops_cleanly(image, tmp_path):
    port, log = free_port(), tmp_path / "container.log"
    kb = shutil.copy(FOLDER / "letters.ttl", image.root)
    url = f"http://127.0.0.1:{port}"
    # The public URL asks for a token, as the image's 0.0.0.0 would.
    inside = image.options(
        LINKWRIGHT_KB=kb,
        LINKWRIGHT_HOST="127.0.0.1",
        LINKWRIGHT_PORT=str(port),
        LINKWRIGHT_PUBLIC_URL=url,
    )

    def healthy():
        check = subprocess.run(image.command("HEALTHCHECK"), capture_output=True, **inside)
        return check.returncode == 0

    assert image.user != 0
    assert not healthy()
    start = image.command("ENTRYPOINT") + image.command("CMD")
    with running(start, port, log, **inside) as container:
        eventually(healthy)
        report = run("linkwright", "doctor", **inside)
        assert re.search(rf"ok +Embeddings: {DEFAULT_EMBEDDING_MODEL}", report)
        linker, token = re.search(rf"({url}/t/(\w+)/linker) ", report).groups()

        def train(source):
            body = Annotator("alice").train_body([marked(source)]).decode()
            curl("--data-binary", body, f"{linker}/train?wait=true")

        train(f"The [Curator|{LETTERS}hooke] wrote.")
        run("linkwright", "backup", "backup.db", **inside)
        train(f"The [Curator|{LETTERS}papin] wrote.")
        run("linkwright", "restore", "backup.db", **inside)
        asked = json.dumps({"text": "The Curator is ill.", "user": "alice"})
        assert best_links(curl("--data", asked, f"{linker}/link"))["Curator"] == f"{LETTERS}hooke"

    assert container.returncode == 0
    assert not healthy()
    assert token not in log.read_text()
    assert "Traceback" not in log.read_text()
