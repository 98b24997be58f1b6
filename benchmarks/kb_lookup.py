"""Compare /lookup with a fuzzy text:query on Fuseki, over the linked mentions of a corpus.

    python -m benchmarks.kb_lookup CORPUS [--split test] [--queries 500]

CORPUS holds kb.ttl.gz and documents.jsonl.gz. Each distinct mention is asked once of each side,
in turn, on a kept-alive connection, after as many other queries to warm both up. Fuseki gets the
query that INCEpTION words, each word with `~`, and returns labels and descriptions as /lookup does.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean, median
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks.kb_support import serving, turtle
from tests.servers.fuseki import fuseki

LIMIT = 20


class Side:
    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._connection = HTTPConnection(self._url.netloc)

    def get(self, **parameters: object) -> Any:
        path = f"{self._url.path}?{urlencode(parameters)}"
        self._connection.request("GET", path, headers={"Accept": "application/json"})
        return json.load(self._connection.getresponse())


def ask_linkwright(side: Side, mention: str) -> list[str]:
    return [entry["id"] for entry in side.get(q=mention, qc=mention, l=LIMIT)]


def ask_fuseki(side: Side, mention: str) -> list[str]:
    terms = " ".join(f"{word}~" for word in re.findall(r"[^\W_]+", mention.lower()))
    query = (
        f'SELECT * {{ (?s ?score ?name) <http://jena.apache.org/text#query> ("{terms}" {2 * LIMIT})'
        " OPTIONAL { ?s <http://www.w3.org/2000/01/rdf-schema#comment> ?description } }"
        " ORDER BY DESC(?score)"
    )
    rows = side.get(query=query)["results"]["bindings"]
    return list(dict.fromkeys(row["s"]["value"] for row in rows))[:LIMIT]


def mentions(corpus: Path, split: str, count: int) -> list[tuple[str, str]]:
    with gzip.open(corpus / "documents.jsonl.gz") as lines:
        linked = {
            (document["text"][mention["begin"] : mention["end"]], mention["iri"])
            for document in map(json.loads, lines)
            if document["split"] in (split, "all")
            for mention in document["mentions"]
            if mention["iri"]
        }
    return random.Random(0).sample(sorted(linked), min(count, len(linked)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="test", help="tune on dev")
    parser.add_argument("--queries", type=int, default=500)
    arguments = parser.parse_args()
    asked = mentions(arguments.corpus, arguments.split, arguments.queries)

    with (
        tempfile.TemporaryDirectory() as folder,
        fuseki(Path(folder)) as store,
        serving(Path(folder), "--kb", arguments.corpus / "kb.ttl.gz") as url,
    ):
        store.load(turtle(arguments.corpus))
        sides = {ask_linkwright: Side(f"{url}/linker/lookup"), ask_fuseki: Side(store.source)}
        results: dict[Any, list[tuple[float, bool]]] = {ask: [] for ask in sides}
        for mention, gold in [(mention[::-1], None) for mention, _ in asked] + asked:
            for ask, side in sides.items():
                started = time.perf_counter()
                found = ask(side, mention)
                if gold:
                    results[ask].append((time.perf_counter() - started, gold in found[:5]))

    figures: dict[str, object] = {"corpus": arguments.corpus.name, "queries": len(asked)}
    medians = []
    for ask, rows in results.items():
        name = ask.__name__.removeprefix("ask_")
        medians.append(median(seconds for seconds, _ in rows))
        figures[f"{name}_milliseconds"] = round(1000 * medians[-1], 2)
        figures[f"{name}_gold_in_five"] = round(mean(hit for _, hit in rows), 3)
    print(json.dumps(figures | {"speed_ratio": round(medians[1] / medians[0], 2)}))


if __name__ == "__main__":
    main()
