"""Running what the project ships as its user would."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import eventually
from tests.servers.support import CACHE, free_port, require, running

TOOLS = CACHE / "ship"
UV = Path(sys.executable).with_name("uv")


def run(*command, timeout=900, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def tool(path):
    require((TOOLS / path).exists(), path)
    return TOOLS / path


def curl(*arguments):
    return run("curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", *arguments)


@contextmanager
def demo(linkwright, folder, *arguments, env=None):
    """The demo's URL and the curl calls that it prints."""
    port, log = free_port(), folder / "demo.log"
    command = [*linkwright, "demo", "--port", str(port), *arguments]
    with running(command, port, log, cwd=folder, env=os.environ | (env or {})):
        eventually(lambda: "Ctrl+C" in log.read_text())
        yield f"http://127.0.0.1:{port}", re.findall(r"(?m)^  (curl .*)", log.read_text())


def paste(call):
    return run("sh", "-c", call, env=os.environ | {"no_proxy": "*"})


def best_links(reply):
    return {m["text"]: m["candidates"][0]["id"] for m in json.loads(reply)["mentions"]}
