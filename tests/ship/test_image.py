"""The Dockerfile: really built by `make image`, and followed step by step in a folder by CI."""

import json
import os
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
from tests.ship.buildah import Container
from tests.ship.dockerfile import Replay, instructions
from tests.ship.support import UV, best_links, curl, run

HEART_ATTACK = "http://example.org/infarction"
MORE_ENTITIES = f"""
<{HEART_ATTACK}> <http://www.w3.org/2000/01/rdf-schema#label> "myocardial infarction" .
"""


def test_the_default_model_is_the_one_baked_in():
    assert ("ARG", f"EMBEDDINGS={DEFAULT_EMBEDDING_MODEL}") in instructions(ROOT / "Dockerfile")


def lend_torch(replay, step):
    """From this machine's cache. CI cannot reach the index of CPU builds."""
    if "--torch-backend" in step:
        pins, python = ROOT / "deploy/requirements.txt", replay.env["UV_PYTHON"]
        run(UV, "pip", "install", "--python", python, "--constraint", pins, "torch")


@pytest.fixture(
    params=[
        pytest.param("replayed", marks=pytest.mark.servers),
        pytest.param("built", marks=pytest.mark.image),
    ]
)
def image(request):
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        if request.param == "built":
            yield Container(Path(folder), TORCH=os.environ.get("TORCH", ""))
            return
        require(shutil.which("tini"), "tini")
        replay = Replay(Path(folder), lend_torch, TORCH="")
        replay.build(ROOT / "Dockerfile")
        assert replay.skipped == ["apt-get", "useradd"]
        yield replay


def test_it_serves_offline_backs_up_and_stops_cleanly(image, tmp_path):
    port, log = free_port(), tmp_path / "container.log"
    url = f"http://127.0.0.1:{port}"
    # The public URL asks for a token, as the image's 0.0.0.0 would.
    env = {"KB": "letters.ttl", "HOST": "127.0.0.1", "PORT": str(port), "PUBLIC_URL": url}
    env = {f"LINKWRIGHT_{name}": value for name, value in env.items()}

    def call(*command, **given):
        arguments, options = image.inside(*command, **env)
        return run(*arguments, **options, **given)

    def healthy():
        arguments, options = image.inside(*image.command("HEALTHCHECK"), **env)
        return subprocess.run(arguments, capture_output=True, **options).returncode == 0

    def link(**asked):
        return best_links(curl("--data", json.dumps(asked), f"{linker}/link"))

    def train(source):
        body = Annotator("alice").train_body([marked(source)]).decode()
        curl("--data-binary", body, f"{linker}/train?wait=true")

    def suggested(mention):
        alice = Annotator("alice")
        body = alice.predict_body(marked(f"He had a [{mention}].")).decode()
        reply = curl("--data-binary", body, f"{linker}/predict").encode()
        return [suggestion.label for suggestion in alice.suggestions(reply)]

    assert image.user != 0
    assert int(call("id", "-u")) == image.user or os.geteuid() != 0
    call("tee", "letters.ttl", input=(FOLDER / "letters.ttl").read_text() + MORE_ENTITIES)
    assert not healthy()
    start = *image.command("ENTRYPOINT"), *image.command("CMD")
    arguments, options = image.inside("sh", "-c", 'echo $$ > pid && exec "$@"', "-", *start, **env)
    with running(arguments, port, log, **options) as container:
        eventually(healthy)
        report = call("linkwright", "doctor")
        assert re.search(rf"ok +Embeddings: {DEFAULT_EMBEDDING_MODEL}", report)
        linker, token = re.search(rf"({url}/t/(\w+)/linker) ", report).groups()
        eventually(lambda: HEART_ATTACK in suggested("heart attack"))
        assert not call("find", ".", "-name", "*.onnx")

        train(f"The [Curator|{LETTERS}hooke] wrote.")
        call("linkwright", "backup", "backup.db")
        train(f"The [Curator|{LETTERS}papin] wrote.")
        call("linkwright", "restore", "backup.db")
        assert link(text="The Curator is ill.", user="alice")["Curator"] == f"{LETTERS}hooke"

        call("sh", "-c", 'kill -TERM "$(cat pid)"')
        assert container.wait(30) == 0
    assert not healthy()
    assert token not in log.read_text()
    assert "Traceback" not in log.read_text()
