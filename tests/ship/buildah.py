"""Builds the Dockerfile with buildah, which needs root's rights but no container engine."""

import json
import os
import shutil
import ssl
from pathlib import Path

from tests.servers.support import CACHE, ROOT
from tests.ship.dockerfile import NETWORK_SETTINGS
from tests.ship.support import run

_PYTHON = "python3,python3-venv,python3-pip,python-is-python3,ca-certificates"
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


class Container:
    """A container of the built image. It shares this machine's network."""

    def __init__(self, folder, **arguments):
        self._buildah = ["buildah", "--storage-driver", "vfs", "--root", folder / "storage"]
        self._buildah += ["--runroot", folder / "run"]
        arguments["BASE"] = self._stand_in()
        flags = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        self._call(
            "build", "--isolation=chroot", "--format=docker", "--tag=linkwright", *flags, ROOT
        )
        self._config = json.loads(self._call("inspect", "--type=image", "linkwright"))["Docker"]
        self._name = self._call("from", "--pull-never", "linkwright")
        self.user = int(self._config["config"]["User"].partition(":")[0])

    def command(self, word):
        config = self._config["config"]
        return config["Healthcheck"]["Test"][1:] if word == "HEALTHCHECK" else config[word.title()]

    def inside(self, *command, **env):
        """The arguments and options for subprocess that run a command in the container."""
        flags = [f"--env={name}={value}" for name, value in env.items()]
        return [*self._buildah, "run", "--isolation=chroot", *flags, self._name, *command], {}

    def _stand_in(self):
        """Debian with its own Python, in place of the base image, which only a registry has."""
        debian = CACHE / "debootstrap"
        if not debian.exists():
            draft = debian.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            run("debootstrap", "--variant=minbase", f"--include={_PYTHON}", "bookworm", draft)
            draft.rename(debian)
        base = self._call("from", "scratch")
        self._call("copy", base, debian, "/")
        # So that the build reaches the package registries as this machine does.
        self._call("copy", base, Path(ssl.get_default_verify_paths().cafile or _TRUSTED), _TRUSTED)
        network = [f"--env={k}={v}" for k, v in os.environ.items() if NETWORK_SETTINGS.fullmatch(k)]
        self._call("config", "--env=PATH=/usr/sbin:/usr/bin", "--env=LANG=C.UTF-8", *network, base)
        self._call("commit", "--rm", base, "stand-in")
        return "localhost/stand-in"

    def _call(self, *arguments):
        return run(*self._buildah, *arguments, timeout=3600).strip()
