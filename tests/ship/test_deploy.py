"""The files in deploy/, each before the program that reads it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recommender.settings import load_settings
from tests.servers.support import ROOT, require
from tests.ship.dockerfile import instructions
from tests.ship.support import run, tool

pytestmark = pytest.mark.servers

DEPLOY = ROOT / "deploy"
REQUIRED = {
    "compose.yaml": {},
    "compose.inception.yaml": {"DATABASE_PASSWORD": "chosen", "INCEPTION_IMAGE": "inception:1"},
    "compose.replicas.yaml": {"DATABASE_PASSWORD": "chosen", "LINKWRIGHT_DOMAIN": "example.org"},
}


def compose(file, variables):
    program = [tool("bin/docker-compose"), "--env-file", os.devnull, "--file", DEPLOY / file]
    return subprocess.run(
        [*program, "config", "--format", "json"],
        env=variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("file", [path.name for path in DEPLOY.glob("compose*.yaml")])
def test_compose_files_are_valid_and_give_the_service_valid_settings(file, tmp_path, monkeypatch):
    done = compose(file, REQUIRED[file])
    assert (done.returncode, done.stderr) == (0, "")
    (tmp_path / "empty.toml").touch()
    for name, service in json.loads(done.stdout)["services"].items():
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()
        for port in service.get("ports", []):
            assert port.get("host_ip") == "127.0.0.1" or name == "proxy"
        if build and build["context"] == str(ROOT):
            with monkeypatch.context() as container:
                for variable, value in service["environment"].items():
                    container.setenv(variable, value)
                settings = load_settings(tmp_path / "empty.toml")
            assert settings.token is None
            assert settings.worker == (settings.database_url is None) == ("ports" in service)


@pytest.mark.parametrize(
    ("file", "missing"), [(file, name) for file in REQUIRED for name in REQUIRED[file]]
)
def test_no_password_or_address_has_a_default(file, missing):
    done = compose(file, REQUIRED[file] | {missing: ""})
    assert done.returncode != 0
    assert f"{missing} is missing a value: set it in .env" in done.stderr


@pytest.mark.parametrize("dockerfile", ["Dockerfile", "deploy/fuseki.Dockerfile"])
def test_dockerfiles_pass_the_linters(dockerfile):
    assert not run(tool("node_modules/.bin/dockerfile-utils"), "lint", ROOT / dockerfile).strip()
    steps = [rest for word, rest in instructions(ROOT / dockerfile) if word == "RUN"]
    run("shellcheck", "--shell", "sh", "-", input="\n".join(steps))


def test_the_ci_scripts_pass_shellcheck():
    require(shutil.which("shellcheck"), "shellcheck")
    run("shellcheck", "--severity", "warning", ROOT / ".ci/run", *ROOT.glob(".ci/steps/*.sh"))


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    unit, stated = tmp_path / "linkwright.service", (DEPLOY / "linkwright.service").read_text()
    unit.write_text(stated.replace("/opt/linkwright/.venv", sys.prefix))
    # A mistyped key is only a warning, with exit status 0.
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    assert unit.name not in done.stderr
