"""Annotators edit against a real server while its processes are killed at random.

    python -m benchmarks.soak [--minutes 10] [--annotators 20] [--embeddings off]

Each annotator links invented names to IRIs that only they use. Before every edit they check that
their last acknowledged annotation is still known, and that no reply holds another's IRI. One more
client labels an alignment. Nothing is killed in the second half, where memory is measured.
Needs Linux. It prints JSON, and exits with 1 if anything was lost or leaked, or memory grew.
"""

import argparse
import http.client
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from recommender.documents import Annotation, Document
from recommender.inception.client import Annotator

DOCUMENTS = 10
SENTENCES = 20
ENTITIES = 2_000
NODES = 300
MOST_GROWTH = 1.1
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def word(rng: random.Random, syllables: int) -> str:
    return "".join(rng.choices(SYLLABLES, k=syllables))


def name(rng: random.Random) -> str:
    return f"{word(rng, 3)} {word(rng, 4)}".title()


def compose(rng: random.Random, links: list[tuple[str, str]]) -> Document:
    """One sentence for each name and its IRI."""
    text, annotations, tokens, sentences = "", [], [], []
    for mention, iri in links:
        start = len(text)
        before, after = ([word(rng, 1) for _ in range(7)] for _ in range(2))
        for piece in [*before, *mention.split(), *after, "."]:
            tokens.append((len(text), len(text) + len(piece)))
            text += f"{piece} "
        begin = text.index(mention, start)
        annotations.append(Annotation(begin, begin + len(mention), (iri,) if iri else ()))
        sentences.append((start, len(text) - 1))
    spans = np.array(tokens, np.int32), np.array(sentences, np.int32)
    return Document(text, tuple(annotations), *spans)


class Server:
    def __init__(self, folder: Path, flags: list[str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._command = [sys.executable, "-m", "recommender.cli", "serve", *flags]
        self._command += ["--port", str(self._port), "--data-dir", str(folder / "data")]
        self.log = folder / "server.log"

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.master = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True
            )
        while self.call("GET", "/health") is None:
            if self.master.poll() is not None:
                sys.exit(self.log.read_text()[-2000:])
            time.sleep(0.2)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.master.pid, signal.SIGKILL)
        self.master.wait()

    def processes(self) -> list[int]:
        command = ["ps", "-o", "pid=", "-s", str(self.master.pid)]
        return sorted(map(int, subprocess.run(command, capture_output=True).stdout.split()))

    def megabytes(self) -> float:
        """Proportional set size, which counts shared pages once."""
        maps = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.processes())
        return sum(map(int, re.findall(r"\nPss: +(\d+)", maps))) / 1024

    def call(
        self, method: str, path: str, body: bytes | None = None, **headers: str
    ) -> bytes | None:
        """None if the server went away. Any refusal is a failure of the soak."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)) as link:
            try:
                link.request(method, path, body, headers)
                response = link.getresponse()
                answer = response.read()
            except (ConnectionError, http.client.HTTPException):
                return None
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.status} {answer[:300]!r}")
        return answer

    def insist(self, method: str, path: str, body: bytes | None = None) -> bytes:
        for _ in range(600):
            if (answer := self.call(method, path, body)) is not None:
                return answer
            time.sleep(0.2)
        raise RuntimeError("the server did not come back")


class Editor:
    def __init__(self, server: Server, number: int, known: list[tuple[str, str]]) -> None:
        self.counts: Counter[str] = Counter()
        self.seconds: list[float] = []
        self.secret: tuple[str, str] | None = None
        """The newest acknowledged name and its IRI."""
        self._server, self._known = server, known
        self._rng = random.Random(number)
        self._annotator = Annotator(f"user{number // 2}", project=number % 2)
        self._prefix = f"urn:soak:{number}:"
        self._documents: deque[Document] = deque(maxlen=DOCUMENTS)

    def edit(self, neighbour: "Editor") -> None:
        secret = name(self._rng), f"{self._prefix}{word(self._rng, 5)}"
        links = [secret, *self._rng.sample(self._known, SENTENCES)]
        # An unacknowledged train may or may not be stored, so it must keep the last secret too.
        documents = deque([*self._documents, compose(self._rng, links)], DOCUMENTS)
        body = self._annotator.train_body(list(documents))
        started = time.perf_counter()
        if self._server.call("POST", "/linker/train", body) is None:
            self.counts["unacknowledged"] += 1
            return
        self._documents, self.secret = documents, secret
        self.counts["edits"] += 1
        self.check(neighbour)
        self.seconds.append(time.perf_counter() - started)

    def check(self, neighbour: "Editor") -> None:
        if not self.secret:
            return
        names = [self.secret, neighbour.secret or self.secret, *self._rng.sample(self._known, 10)]
        document = compose(self._rng, [(mention, "") for mention, _ in names])
        document = replace(document, annotations=document.annotations[:2])
        reply = self._server.insist(
            "POST", "/linker/predict", self._annotator.predict_body(document)
        )
        offered = {(s.text, s.label or "") for s in self._annotator.suggestions(reply)}
        private = {iri for _, iri in offered if iri.startswith("urn:soak:")}
        self.counts["checks"] += 1
        self.counts["lost"] += self.secret not in offered
        self.counts["leaked"] += any(not iri.startswith(self._prefix) for iri in private)

    def run(self, neighbour: "Editor", stop: threading.Event, pause: float) -> None:
        while not stop.wait(self._rng.uniform(0.5, 1.5) * pause):
            self.check(neighbour)
            self.edit(neighbour)


def create_alignment(server: Server) -> None:
    rng = random.Random(0)
    edges = [(rng.randrange(NODES), "r", node) for node in range(NODES) for _ in range(3)]
    graph = {"triples": [(f"n{head}", r, f"n{tail}") for head, r, tail in edges]}
    server.insist(
        "PUT", "/alignments/soak?wait=true", json.dumps({"left": graph, "right": graph}).encode()
    )


def label(server: Server, stop: threading.Event, pause: float) -> int:
    """Matches nodes of two equal graphs, and returns how many labels were acknowledged."""
    done = 0
    while done < NODES and not stop.wait(pause):
        match = json.dumps({"matches": [[f"n{done}", f"n{done}"]]}).encode()
        done += server.call("POST", "/alignments/soak/labels", match) is not None
    return done


def kill_at_random(server: Server, until: float) -> Counter[str]:
    rng, kills = random.Random(0), Counter[str]()
    while time.monotonic() + (pause := rng.uniform(3, 15)) < until:
        time.sleep(pause)
        victim = rng.choice(server.processes())
        with suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        kills["master" if victim == server.master.pid else "child"] += 1
        if victim == server.master.pid:
            server.kill()
            server.start()
    return kills


def soak(server: Server, known: list[tuple[str, str]], options: argparse.Namespace) -> dict:
    editors = [Editor(server, number, known) for number in range(options.annotators)]
    pairs = list(zip(editors, editors[1:] + editors[:1], strict=True))
    create_alignment(server)
    stop, memory = threading.Event(), []
    started, seconds = time.monotonic(), options.minutes * 60
    with ThreadPoolExecutor(len(editors) + 1) as pool:
        try:
            runs = [pool.submit(editor.run, other, stop, options.pause) for editor, other in pairs]
            labels = pool.submit(label, server, stop, options.pause)
            kills = kill_at_random(server, started + seconds / 2)
            time.sleep(max(started + seconds * 0.7 - time.monotonic(), 0))
            for editor in editors:
                editor.seconds.clear()
            while time.monotonic() < started + seconds:
                memory.append(server.megabytes())
                time.sleep(1)
        finally:
            stop.set()
    for run in [*runs, labels]:
        run.result()

    server.kill()
    server.start()
    for editor, other in pairs:
        editor.check(other)
    stored = json.loads(server.insist("GET", "/alignments/soak"))["labels"]["matches"]
    deadline = time.monotonic() + 300
    while True:
        models = json.loads(server.insist("GET", "/status"))["models"]
        unfitted = sum(model["state"] != "fitted" for model in models)
        if not unfitted or time.monotonic() > deadline:
            break
        time.sleep(1)

    counts = {
        key: sum(e.counts[key] for e in editors)
        for key in ("edits", "unacknowledged", "checks", "lost", "leaked")
    }
    third = len(memory) // 3
    return counts | {
        "labels": labels.result(),
        "labels_lost": max(labels.result() - stored, 0),
        "kills": kills,
        "unfitted_models": unfitted,
        "megabytes": [round(median(memory[:third])), round(median(memory[-third:]))],
        "edit_ms_95": round(quantiles([s for e in editors for s in e.seconds], n=20)[-1] * 1000),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--annotators", type=int, default=20)
    parser.add_argument("--pause", type=float, default=4, help="mean seconds between edits")
    parser.add_argument("--embeddings", default="on", help="on, off or a model")
    options = parser.parse_args()

    rng = random.Random("knowledge base")
    known = [(name(rng), f"http://example.org/{number}") for number in range(ENTITIES)]
    with tempfile.TemporaryDirectory() as folder:
        kb = Path(folder, "names.nt")
        predicate = "<http://www.w3.org/2000/01/rdf-schema#label>"
        kb.write_text("".join(f'<{iri}> {predicate} "{text}" .\n' for text, iri in known))
        server = Server(Path(folder), ["--kb", str(kb), "--embeddings", options.embeddings])
        try:
            server.start()
            result = soak(server, known, options)
        finally:
            server.kill()
            log = server.log.read_text()
            if (fault := log.find("Traceback")) >= 0:
                print(log[fault : fault + 4000], file=sys.stderr)
    result["tracebacks"] = log.count("Traceback")
    print(json.dumps(result))
    earlier, later = result["megabytes"]
    faults = ("lost", "leaked", "labels_lost", "unfitted_models", "tracebacks")
    sys.exit(any(result[key] for key in faults) or later > earlier * MOST_GROWTH)


if __name__ == "__main__":
    main()
