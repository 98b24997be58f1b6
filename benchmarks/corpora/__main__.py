"""Convert a public data set into the form that the benchmarks read.

    python -m benchmarks.corpora NAME SOURCES OUTPUT

SOURCES holds the clones that docs/benchmarks.md lists.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.corpora import depositions, lgl, ncbi
from benchmarks.corpora.linking import convert

CONVERTERS: dict[str, Callable[[Path, Path], str]] = {
    "depositions-1641": partial(convert, depositions.read),
    "ncbi-disease": partial(convert, ncbi.read),
    "lgl-toponyms": partial(convert, lgl.read),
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
