"""Runs the service and the commands, and measures their time and memory."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.kb_scale import write_kb
from benchmarks.kb_support import LINKWRIGHT
from benchmarks.soak import Server
from benchmarks.speed.inputs import ENTITIES, Annotator, Author

READER = Annotator("reader")
"""Has a fitted model of 50 abstracts once `Rig.trained` has returned."""

_CONFIG = """
[recommenders.linker]
reconcile = true
[recommenders.linker-best]
[recommenders.matcher]
"""
# A child's peak memory starts at its parent's, so a small process stands in between.
_STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Figure(NamedTuple):
    seconds: float
    megabytes: float


class Case(NamedTuple):
    name: str
    unit: str
    sizes: tuple[int, ...]
    """Small, usual, and ten times the usual."""
    measure: Callable[["Rig", int], Figure]


class Rig:
    def __init__(self, folder: Path, embeddings: str, cpu: bool) -> None:
        self.folder, self.embeddings, self.cpu = folder, embeddings, cpu
        self.author = Author("speed")
        self._server: Server | None = None
        self._serving: tuple[int, str] | None = None
        self._ready: set[tuple[int, str]] = set()
        self._trained: set[tuple[tuple[int, str] | None, str]] = set()
        (folder / "linkwright.toml").write_text(_CONFIG)

    def kb(self, entities: int = ENTITIES) -> Path:
        if not (path := self.folder / f"names-{entities}.ttl").exists():
            write_kb(path, entities)
        return path

    def indexed(self, entities: int = ENTITIES, embeddings: str = "off") -> Path:
        """A folder whose `data` holds the index, and the vectors if they are used."""
        home = self.folder / f"home-{entities}-{'off' if embeddings == 'off' else 'on'}"
        if (entities, embeddings) not in self._ready:
            self.command("index", *self.flags(entities, embeddings), "--data-dir", home / "data")
            self._ready.add((entities, embeddings))
        return home

    def flags(self, entities: int = ENTITIES, embeddings: str = "off") -> list[str]:
        config = self.folder / "linkwright.toml"
        return [f"--kb={self.kb(entities)}", f"--embeddings={embeddings}", f"--config={config}"]

    def command(self, *arguments: object, program: list[str] = LINKWRIGHT) -> Figure:
        self.stop()
        command = [sys.executable, "-c", _STOPWATCH, *program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        wall, cpu, megabytes = map(float, done.stdout.split())
        return Figure(cpu if self.cpu else wall, megabytes)

    def server(self, entities: int = ENTITIES, embeddings: str | None = None) -> Server:
        """One at a time, so that none shares its pages or the cores with another."""
        wanted = entities, embeddings or self.embeddings
        if self._server is None or wanted != self._serving:
            self.stop()
            self._server = Server(self.indexed(*wanted), self.flags(*wanted))
            self._serving = wanted
            self._server.start()
            while (state := self._status()["recommenders"][0]["embeddings"])["state"] not in (
                "off",
                "ready",
            ):
                if state.get("error"):
                    sys.exit(f"{state['error']}\nWithout a model, pass --embeddings off.")
                time.sleep(0.2)
        return self._server

    def trained(self, recommender: str = "linker", embeddings: str | None = None) -> Server:
        server = self.server(embeddings=embeddings)
        if (key := (self._serving, recommender.removesuffix("-best"))) not in self._trained:
            body = READER.train_body(self.author.abstracts(50))
            self.call("POST", f"/{recommender}/train?wait=true", body)
            self._trained.add(key)
        self.call("POST", f"/{recommender}/predict", READER.predict_body(self.author.unread(100)))
        return server

    def stop(self) -> None:
        if self._server:
            self._server.kill()
        self._server = None

    def call(
        self, method: str, path: str, body: bytes | dict | None = None, **headers: str
    ) -> bytes:
        assert self._server
        encoded = json.dumps(body).encode() if isinstance(body, dict) else body
        if (answer := self._server.call(method, path, encoded, **headers)) is None:
            sys.exit(f"The service went away.\n{self._server.log.read_text()[-2000:]}")
        return answer

    def forget(self, user: str) -> None:
        """Also calls off the user's refit, which would disturb the next measurement."""
        self.call("DELETE", f"/data?user={user}")

    def timed(self, request: Callable[[Any], object], inputs: Iterable[Any]) -> Figure:
        """The median time, and the service's PSS plus the most that each process grew by."""
        assert self._server
        processes, megabytes = self._server.processes(), self._server.megabytes()
        for process in processes:
            Path(f"/proc/{process}/clear_refs").write_text("5")  # resets the peak
        megabytes -= _peaks(processes)
        clock = (lambda: _cpu_seconds(processes)) if self.cpu else time.perf_counter
        seconds = []
        for item in inputs:
            started = clock()
            request(item)
            seconds.append(clock() - started)
        return Figure(median(seconds), megabytes + _peaks(processes))

    def _status(self) -> dict[str, Any]:
        return json.loads(self.call("GET", "/status"))


def _peaks(processes: list[int]) -> float:
    states = "".join(Path(f"/proc/{process}/status").read_text() for process in processes)
    return sum(map(int, re.findall(r"VmHWM:\s+(\d+)", states))) / 1024


def _cpu_seconds(processes: list[int]) -> float:
    ticks = 0
    for process in processes:
        with suppress(FileNotFoundError):
            fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")
