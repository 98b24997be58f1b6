"""Times what an annotator waits for, against a recommender that does nothing.

    python -m benchmarks.latency CORPUS [--data-dir DIR]

The baseline only loads each CAS with dkpro-cassis and writes it back, as every recommender on the
usual Python framework must. Both get the same requests in turn, after 50 documents of 2,000 tokens
are learnt. The type systems are those that INCEpTION sent in the recorded requests of the tests.
"""

import argparse
import json
import lzma
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import Request, urlopen

import flask
import numpy as np
from cassis import load_cas_from_xmi, load_typesystem

from benchmarks.kb_support import serving
from benchmarks.linking_corpora import LinkingCorpus
from recommender.corpora.corpus import blank
from recommender.documents import Document
from recommender.evaluation.tables import table
from recommender.inception.client import Annotator
from recommender.linking.method import DEFAULT_EMBEDDING_MODEL
from tests.servers.support import ROOT, free_port, running

RUNS = 5
RECORDED = ROOT / "tests/inception/recorded"
baseline = flask.Flask(__name__)


@baseline.post("/<verb>")
def load_and_write_back(verb: str) -> dict[str, Any]:
    sent = flask.request.get_json()
    types = load_typesystem(sent["typeSystem"])
    documents = sent["documents"] if verb == "train" else [sent["document"]]
    for document in documents:
        cas = load_cas_from_xmi(document["xmi"], types)
    return {} if verb == "train" else {"document": cas.to_xmi()}


def joined(source: Iterator[Document], size: int) -> Document:
    """The next documents as one, of at least that many tokens."""
    text, marks, tokens, sentences = "", [], [], []
    while sum(map(len, tokens)) < size:
        part, shift = next(source), len(text)
        text += part.text + "\n"
        marks += [a._replace(begin=a.begin + shift, end=a.end + shift) for a in part.annotations]
        tokens.append(part.tokens + shift)
        sentences.append(part.sentences + shift)
    return Document(text, tuple(marks), np.concatenate(tokens), np.concatenate(sentences))


def measure(urls: list[str], source: Iterator[Document]) -> list[list[str]]:
    annotator, seconds = Annotator(f"user{time.time_ns()}"), defaultdict[str, list](list)

    types = {
        verb: json.loads(lzma.decompress((RECORDED / f"{verb}-opened.json.xz").read_bytes()))[
            "typeSystem"
        ]
        for verb in ("train", "predict")
    }

    def timed(*calls: tuple[str, bytes]) -> list[float]:
        bodies = {
            verb: json.dumps(
                json.loads(body) | {"typeSystem": types[verb.partition("?")[0]]}
            ).encode()
            for verb, body in calls
        }
        times = []
        for url in urls:
            started = time.perf_counter()
            for verb, body in bodies.items():
                urlopen(Request(f"{url}/{verb}", body, {"Content-Type": "application/json"})).read()
            times.append(time.perf_counter() - started)
        return times

    learnt = [joined(source, 2_000) for _ in range(50)]
    timed(("train?wait=true", annotator.train_body(learnt)))
    timed(("predict", annotator.predict_body(learnt[0])))
    for _ in range(RUNS):
        for size in (1_000, 10_000):
            body = annotator.predict_body(blank(joined(source, size)))
            seconds[f"Open {size:,} unseen tokens"].append(timed(("predict", body)))
    current = joined(source, 2_000)
    for count in range(1, RUNS + 1):
        edited = replace(current, annotations=current.annotations[:count])
        train, predict = annotator.train_body([*learnt, edited]), annotator.predict_body(edited)
        seconds["Edit: train, then predict"].append(timed(("train", train), ("predict", predict)))
    medians = {name: list(map(median, zip(*runs, strict=True))) for name, runs in seconds.items()}
    return [
        [name, f"{1000 * ours:.0f} ms", f"{theirs / ours:.1f}x"]
        for name, (ours, theirs) in medians.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data-dir", type=Path, help="for the index and the vectors")
    arguments = parser.parse_args()
    corpus, port = LinkingCorpus.read(arguments.corpus), free_port()
    command = [sys.executable, "-m", "gunicorn", f"--bind=127.0.0.1:{port}", "--timeout=300"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = arguments.data_dir or folder / "data"
        corpus.linker(data)
        options = "--kb", arguments.corpus / "kb.ttl.gz", "--data-dir", data
        with (
            serving(folder, *options, embeddings=DEFAULT_EMBEDDING_MODEL) as url,
            running([*command, "benchmarks.latency:baseline"], port, folder / "baseline.log"),
        ):
            urls = [f"{url}/linker", f"http://127.0.0.1:{port}"]
            rows = measure(urls, iter(corpus.documents))
    print(table(["", "Linkwright", "Faster by"], rows))


if __name__ == "__main__":
    main()
