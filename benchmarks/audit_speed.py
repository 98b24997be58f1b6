"""Times an audit against one refit on the same documents.

python benchmarks/audit_speed.py letters/ indices/
"""

import argparse
from pathlib import Path
from time import perf_counter, process_time

from recommender.api import Linkwright


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("kb", type=Path)
    parser.add_argument("--data-dir", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--embeddings", default="off")
    arguments = parser.parse_args()
    times = {}
    for job in ("train", "audit"):
        # Each gets its own linker, so that neither profits from the other's caches.
        linkwright = Linkwright(
            arguments.kb, data_dir=arguments.data_dir, embeddings=arguments.embeddings
        )
        corpus = linkwright.read(arguments.documents)
        linkwright.knowledge_base()
        started = perf_counter(), process_time()
        getattr(linkwright, job)(corpus)
        times[job] = perf_counter() - started[0], process_time() - started[1]
    for clock, refit, audit in zip(("wall", "processor"), *times.values(), strict=True):
        print(f"{clock}: refit {refit:.1f} s, audit {audit:.1f} s, {audit / refit:.1f} refits")


if __name__ == "__main__":
    main()
