"""Times what the labelling page asks of the service, on a small task and a large one.

    python -m benchmarks.labelling [--nodes 100000] [--upload]

Both are generated registers with many namesakes, in which half the nodes are labelled already.
The worker stops after the first fit, so the times are those of a web process alone.
With --upload, it times a real server's trains while a task of 100 MB is created instead.
"""

import argparse
import io
import json
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.speed.rig import READER, Rig
from recommender.services.service import Service
from recommender.services.worker.loop import Worker
from recommender.settings import load_settings
from recommender.web.app import create_app

_URL = "/alignments/registers"
_SMALL, _ROUNDS = 1_000, 20


def registers(size: int) -> list[bytes]:
    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choice("bcdfghklmnprstvw") + rng.choice("aeiou") for _ in range(3))

    given, family = ([word().title() for _ in range(count)] for count in (60, size // 20))
    people = [(rng.choice(given), rng.choice(family), rng.randint(1500, 1900)) for _ in range(size)]
    tables = []
    for side, name in ("l", "{0} {1}"), ("r", '"{1}, {0}"'):
        rows = (
            f"{side}{n},{name.format(*person)},{word()} {person[1]},{person[2]},of {word()}"
            for n, person in enumerate(people)
        )
        tables.append("\n".join(["id,name,aliases,born,note", *rows]).encode())
    return tables


def measure(size: int) -> dict[str, tuple[float, float]]:
    """Seconds of the first call, and the median of all."""
    with tempfile.TemporaryDirectory() as folder:
        settings = load_settings(data_dir=Path(folder), embeddings="off")
        with closing(Service(settings)) as service:
            client = create_app(service).test_client()

            def call(method: str, route: str, **request: Any) -> Any:
                response = client.open(_URL + route, method=method, **request)
                assert response.status_code == 200, response.text
                return response.json

            left, right = map(io.BytesIO, registers(size))
            with Worker(service):
                call("PUT", "?wait=true", data={"left": (left, "l.csv"), "right": (right, "r.csv")})
                matches = [[f"l{n}", f"r{n}"] for n in range(size // 2)]
                call("POST", "/labels", json={"matches": matches})
                while not all(
                    call("GET", "?wait=true")["fit"][key] for key in ("current", "ready")
                ):
                    time.sleep(1)
            return _time_calls(call, size)


def _time_calls(call: Callable[..., Any], size: int) -> dict[str, tuple[float, float]]:
    times: dict[str, list[float]] = {}

    def timed(what: str, method: str, route: str, **request: Any) -> Any:
        started = time.perf_counter()
        answer = call(method, route, **request)
        times.setdefault(what, []).append(time.perf_counter() - started)
        return answer

    for _ in range(_ROUNDS):
        turn = timed("next node", "POST", "/next", json={"annotator": "ann"})
        side, name = turn["next"]["side"], turn["next"]["name"]
        timed("search", "GET", "/search", query_string={"side": side, "q": name})
        decision = {"relation": "exclusive", side: turn["next"]["node"]}
        body = {"annotator": "ann", "seen": turn["generation"], "decisions": [decision]}
        timed("decision", "POST", "/decisions", json=body)
        timed("progress", "GET", "")
        timed("review: labels", "GET", "/decisions", query_string={"offset": size // 4})
        timed("review: inferred", "GET", "/decisions", query_string={"status": "inferred"})
        timed("review: search", "GET", "/decisions", query_string={"q": name})
    return {what: (each[0], statistics.median(each)) for what, each in times.items()}


def time_trains_during_an_upload() -> None:
    ids = [f"http://example.org/register/person/{n:012}" for n in range(470_000)]
    side = {"triples": [[node, "knows", ids[n // 2]] for n, node in enumerate(ids)]}
    body = json.dumps({"left": side, "right": side, "seed_labels": False}).encode()
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), "off", cpu=False)

        def train() -> float:
            snapshot = READER.train_body(rig.author.abstracts(3))
            time.sleep(0.1)
            started = time.perf_counter()
            rig.call("POST", "/linker/train", snapshot)
            return time.perf_counter() - started

        try:
            rig.server(1_000)
            times = {"Alone": [train() for _ in range(30)][5:], "During the upload": []}
            upload = threading.Thread(target=rig.call, args=("PUT", f"{_URL}?wait=true", body))
            upload.start()
            while upload.is_alive():
                times["During the upload"].append(train())
        finally:
            rig.stop()
    print(f"The upload has {len(body) / 1e6:.0f} MB.")
    for when, each in times.items():
        median, longest = statistics.median(each) * 1e3, max(each) * 1e3
        print(f"{when}: {len(each)} trains, median {median:.0f} ms, longest {longest:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000, help="on each side")
    parser.add_argument("--upload", action="store_true")
    options = parser.parse_args()
    if options.upload:
        time_trains_during_an_upload()
        return
    nodes = options.nodes
    small, large = measure(_SMALL), measure(nodes)
    print(f"| Request | {_SMALL:,} nodes | {nodes:,} nodes | Ratio | First call |")
    print("|---|---|---|---|---|")
    for what, (first, median) in large.items():
        base = small[what][1]
        cells = f"{base * 1e3:.0f} ms", f"{median * 1e3:.0f} ms", f"{median / base:.1f}"
        print(f"| {what} | {' | '.join(cells)} | {first * 1e3:.0f} ms |")


if __name__ == "__main__":
    main()
