"""Times what the labelling page asks of the service, on a small task and a large one.

    python -m benchmarks.labelling [--nodes 100000]

Both are generated registers with many namesakes, in which half the nodes are labelled already.
The worker stops after the first fit, so the times are those of a web process alone.
"""

import argparse
import io
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000, help="on each side")
    nodes = parser.parse_args().nodes
    small, large = measure(_SMALL), measure(nodes)
    print(f"| Request | {_SMALL:,} nodes | {nodes:,} nodes | Ratio | First call |")
    print("|---|---|---|---|---|")
    for what, (first, median) in large.items():
        base = small[what][1]
        cells = f"{base * 1e3:.0f} ms", f"{median * 1e3:.0f} ms", f"{median / base:.1f}"
        print(f"| {what} | {' | '.join(cells)} | {first * 1e3:.0f} ms |")


if __name__ == "__main__":
    main()
