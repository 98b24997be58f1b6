"""Follows a Dockerfile in a folder, without Docker and without root's rights."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from string import Template

from tests.servers.support import ROOT
from tests.ship.support import run

_BUILDER = 65534
NETWORK_SETTINGS = re.compile(r"(?i)(PIP|UV|HF_HUB|SSL)_.*|.*_(PROXY|CA_BUNDLE)|HF_ENDPOINT")


def instructions(dockerfile):
    text = re.sub(r"(?m)^#.*\n", "", dockerfile.read_text()).replace("\\\n", "")
    return [tuple(line.split(maxsplit=1)) for line in text.splitlines() if line]


def as_user(uid):
    """Options for subprocess. Only root can become another user, and only root needs to."""
    return {"user": uid, "group": uid, "extra_groups": []} if os.geteuid() == 0 else {}


def give(path, uid):
    """Folders only: files may be hard links into a package cache."""
    if os.geteuid() == 0:
        for folder, _, _ in os.walk(path):
            os.chown(folder, uid, uid)


class Replay:
    """Absolute paths move into `root`. One user builds, and the image's own user runs."""

    def __init__(self, root, before_step, **arguments):
        self.root, self._before_step, self._arguments = root, before_step, arguments
        self.skipped = []
        self.stated = {}
        (root / "bin").mkdir()
        (root / "bin/python").symlink_to("/usr/bin/python3")
        give(root, _BUILDER)
        self.env = {"PATH": f"{root}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.folder = root

    def build(self, dockerfile):
        stages = {}
        for word, rest in instructions(dockerfile):
            rest = re.sub(r"(?<![\w/.])/(?=(opt|src|data)\b)", f"{self.root}/", rest)
            if word == "FROM":
                parent, _, name = rest.partition(" AS ")
                self.env = stages[name] = dict(stages.get(parent, self.env))
            elif word in {"ENV", "ARG"}:
                pairs = (pair.split("=", 1) for pair in shlex.split(rest))
                self.env |= {name: Template(value).substitute(self.env) for name, value in pairs}
                self.env |= self._arguments
            elif word == "WORKDIR":
                self.folder = Path(rest)
                self.folder.mkdir(exist_ok=True)
                give(self.folder, _BUILDER)
            elif word == "COPY":
                self._copy(*rest.split())
            elif word == "RUN":
                self._run(rest)
            else:
                self.stated[word] = rest
        self.user = int(self.stated["USER"].partition(":")[0])
        give(self.stated["VOLUME"], self.user)

    def command(self, word):
        return json.loads(self.stated[word][self.stated[word].index("[") :])

    def inside(self, *command, **env):
        """The arguments and options for subprocess that run a command as in the container."""
        return command, {"cwd": self.folder, "env": self.env | env, **as_user(self.user)}

    def _copy(self, *paths):
        *sources, target = paths
        if sources[0].startswith("--from"):
            assert sources[1:] == [target]
            for left_behind in {*self.root.glob("opt/*"), self.root / "src"} - {Path(target)}:
                shutil.rmtree(left_behind)
            return
        for source in sources:
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, self.folder / target)
        give(self.folder, _BUILDER)

    def _run(self, step):
        if step.startswith(("apt-get", "useradd")):
            self.skipped.append(step.split()[0])
            return
        self._before_step(self, step)
        give(self.root, _BUILDER)
        network = {k: v for k, v in os.environ.items() if NETWORK_SETTINGS.fullmatch(k)}
        # Compiling all of torch takes a minute, and shows nothing.
        env = network | self.env | {"HOME": str(self.root), "UV_COMPILE_BYTECODE": "0"}
        run("sh", "-c", step, cwd=self.folder, env=env, umask=0o022, **as_user(_BUILDER))
