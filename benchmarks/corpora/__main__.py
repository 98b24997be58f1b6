"""Convert a public data set into the form that the benchmarks read.

    python -m benchmarks.corpora NAME SOURCES OUTPUT

SOURCES holds the clones that docs/benchmarks.md lists.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.corpora import (
    bahr_schnitzler,
    craft,
    depositions,
    ehri,
    graph_pairs,
    jean_paul,
    lgl,
    matching,
    ncbi,
)
from benchmarks.corpora.linking import AFTER_WORDS, convert

CONVERTERS: dict[str, Callable[[Path, Path], str]] = {
    "depositions-1641": partial(convert, depositions.read),
    "ncbi-disease": partial(convert, ncbi.read),
    "lgl-toponyms": partial(convert, lgl.read),
    "bahr-schnitzler": partial(convert, bahr_schnitzler.read, sentence_end=AFTER_WORDS),
    "craft-uberon": partial(convert, craft.read, sentence_end=AFTER_WORDS),
    "ehri-czech": partial(convert, ehri.read),
    "jean-paul": partial(convert, jean_paul.read),
    "anatomy": matching.anatomy,
    "gnd-persons": matching.gnd_persons,
    "dh": matching.dh,
    "restaurants": matching.restaurants,
    "dblp-acm": partial(matching.leipzig, "DBLP-ACM", ("DBLP2.csv", "ACM.csv")),
    "abt-buy": partial(matching.leipzig, "Abt-Buy", ("Abt.csv", "Buy.csv")),
    "wk3l-en-de": graph_pairs.wk3l,
    "dbp15k-fr-en": graph_pairs.dbp15k,
    "srprs-en-de-x": graph_pairs.srprs,
}
"""Each takes the sources and the output folder, and returns its counts in words."""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.corpora",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=CONVERTERS, metavar="NAME", help=", ".join(CONVERTERS))
    parser.add_argument("sources", type=Path, metavar="SOURCES")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    arguments = parser.parse_args()
    try:
        print(CONVERTERS[arguments.name](arguments.sources, arguments.output))
    except OSError as error:
        parser.exit(1, f"{error}\ndocs/benchmarks.md says which sources are needed.\n")


if __name__ == "__main__":
    main()
