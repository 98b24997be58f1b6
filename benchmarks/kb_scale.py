"""Index, restart and predict with a million invented entities, and with ten thousand.

    python -m benchmarks.kb_scale [--entities 1000000]

Embeddings are off. Both sizes get the same 1,000-token documents, each for the first time.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from benchmarks.kb_support import LINKWRIGHT, serving
from tests.kb.support import PREFIXES
from tests.requests import Annotator, marked

SMALL = 10_000
DOCUMENTS = 30
SENTENCES = 62
ONSETS = "b c d f g h j k l m n p r s t v w br ch cl gr sh st th tr".split()  # noqa: SIM905
VOWELS = "a a e e i i o o u y ea ou".split()  # noqa: SIM905
CODAS = ["", "", "", "n", "r", "s", "l", "m", "t", "nd", "ck"]


class Vocabulary:
    """Words whose frequencies follow Zipf's law, so that names share words as real ones do."""

    def __init__(self, size: int, seed: int) -> None:
        self._rng = rng = random.Random(seed)
        self._words = [
            "".join(rng.choice(part) for part in (ONSETS, VOWELS, CODAS) * rng.randint(1, 3))
            for _ in range(size)
        ]
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(size)))

    def phrase(self, length: int) -> str:
        return " ".join(self._rng.choices(self._words, cum_weights=self._weights, k=length))


def names() -> Iterator[str]:
    vocabulary, rng = Vocabulary(400_000, seed=0), random.Random(0)
    while True:
        yield vocabulary.phrase(rng.choice([1, 2, 2, 2, 3, 3, 4])).title()


def write_kb(path: Path, count: int) -> None:
    """Each entity has a type, a label, an alias, a description and a parent."""
    prose, stream = Vocabulary(20_000, seed=1), names()
    with path.open("w") as file:
        file.write(PREFIXES)
        for number in range(count):
            file.write(
                f':e{number} a :Type{number % 20} ; skos:prefLabel "{next(stream)}"@en ;'
                f' skos:altLabel "{next(stream)}"@en ; rdfs:comment "{prose.phrase(10)}"@en ;'
                f" skos:broader :e{number // 50} .\n"
            )


def predict_bodies() -> list[bytes]:
    """A name in each sentence, and a letter missing from every third."""
    prose, rng = Vocabulary(20_000, seed=1), random.Random(2)
    known = list(islice(names(), 2 * SMALL))

    def sentence(number: int) -> str:
        name = rng.choice(known)
        cut = rng.randrange(1, len(name)) if number % 3 == 0 else len(name)
        return f"{prose.phrase(7).capitalize()} {name[:cut]}{name[cut + 1 :]} {prose.phrase(6)}."

    texts = [" ".join(map(sentence, range(SENTENCES))) for _ in range(DOCUMENTS)]
    return [Annotator("reader").predict_body(marked(text)) for text in texts]


def measure(folder: Path, count: int, bodies: list[bytes]) -> dict[str, float]:
    write_kb(source := folder / "kb.ttl", count)
    command = [*LINKWRIGHT, "index", f"--kb={source}", f"--data-dir={folder / 'data'}"]
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen([*command, "--no-embeddings"]).pid, 0)
    if status:
        sys.exit("indexing failed")
    indexed = time.monotonic()
    answered = []
    with serving(folder, "--kb", source) as url:
        for body in bodies:
            urlopen(f"{url}/linker/predict", body).read()
            answered.append(time.monotonic())
    return {
        "entities": count,
        "index_seconds": indexed - started,
        "index_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "index_peak_megabytes": usage.ru_maxrss / 1024,
        "restart_to_first_prediction_seconds": answered[0] - indexed,
        "predict_milliseconds": 1000 * median(map(float.__sub__, answered[1:], answered)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--entities", type=int, default=1_000_000)
    sizes = SMALL, parser.parse_args().entities
    bodies, times = predict_bodies(), []
    for count in sizes:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(Path(folder), count, bodies)
        times.append(figures["predict_milliseconds"])
        print(json.dumps({name: round(value, 1) for name, value in figures.items()}), flush=True)
    print(json.dumps({"predict_ratio": round(times[1] / times[0], 2)}))


if __name__ == "__main__":
    main()
