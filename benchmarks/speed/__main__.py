"""Times every feature at a small size, the usual size and ten times that, then the speed guides.

    python -m benchmarks.speed [--only NAME] [--embeddings off]

It prints two Markdown tables. All input is generated from seeds, and no text is sent twice. The
knowledge base has 5,000 entities, an abstract 250 tokens and an article 1,000. Needs Linux.

Growth is the time at ten times the usual size over that at the usual size, so 10x is linear. Peak
memory is that at the largest size: a command's resident size, or the PSS of all the service's
processes, with whatever the rows above left in its caches. Commands include their start-up. Rows
with a * run without embeddings.

The floor of a train decodes the JSON and hashes each XMI; that of a predict decodes it and parses
the XMI once.
"""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import commands, service
from benchmarks.speed.guides import GUIDES, duration
from benchmarks.speed.rig import Case, Rig

CASES = [*service.CASES, *commands.CASES]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_case(rig: Rig, case: Case) -> None:
    figures = _, usual, large = [case.measure(rig, size) for size in case.sizes]
    print_row(
        case.name.replace("*", r"\*"),
        f"{case.sizes[1]:,} {case.unit}",
        *(duration(figure.seconds) for figure in figures),
        f"{large.seconds / usual.seconds:.1f}x" if usual.seconds else "",
        f"{large.megabytes:,.0f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", action="append", metavar="NAME", help="part of a row's name")
    parser.add_argument("--embeddings", default="on", help="on, off or a model")
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="count CPU time, for a busy machine; restart and annotators stay on the clock",
    )
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return any(part.lower() in name.lower() for part in options.only or [""])

    cases = [case for case in CASES if wanted(case.name)]
    guides = [guide for name, guide in GUIDES.items() if wanted(name)]
    if not cases and not guides:
        parser.error(f"no such row. There are: {'; '.join([*(c.name for c in CASES), *GUIDES])}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the service is stopped too
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), options.embeddings, options.cpu)
        try:
            if cases:
                print_header("Feature", "Usual size", "Tenth", "Usual", "10x", "Growth", "Peak MB")
                for case in cases:
                    print_case(rig, case)
            if guides:
                print()
                print_header("Guide", "Measured", "Target")
                for guide in guides:
                    for line in guide(rig):
                        print_row(*line)
        finally:
            rig.stop()


if __name__ == "__main__":
    main()
