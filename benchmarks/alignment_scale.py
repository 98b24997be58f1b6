"""How a ranked batch scales from 15,000 to 150,000 nodes a side, in time and in memory.

    python benchmarks/alignment_scale.py

Each size runs in a process of its own, on one thread, on generated graphs. One node in twenty is
labelled. Exits with 1 if the large task takes over 4 GB, or over 15 times the small one's time.
"""

import argparse
import json
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

MOST_MEGABYTES, MOST_RATIO = 4096, 15


def measure(size):
    from alignment_graphs import generate

    from recommender.alignment.labels import Labels
    from recommender.alignment.task import Task
    from recommender.evaluation.alignment import hits_at_1

    toy, matches = generate(500)
    Task(toy).rank(Labels(matches[:50]))  # Imports and compiles, which no size should pay for.
    graphs, matches = generate(size)
    labels, steps = Labels(matches[: size // 20]), []
    start = time.process_time()
    task = Task(graphs)
    matching = task.fit(labels, steps.append)
    fitted = time.process_time()
    task.rank(labels, limit=200)
    ranked = time.process_time()
    return {
        "nodes": [len(graph) for graph in graphs],
        "triples": [len(graph.triples) for graph in graphs],
        "rounds": len(steps),
        "fit_s": round(fitted - start, 2),
        "fit_and_rank_s": round(ranked - start, 2),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "hits_at_1_all": round(hits_at_1(matching, Labels(matches[size // 20 :])).among_all, 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=150_000, help="the larger size")
    nodes = parser.parse_args().nodes
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    results = []
    for size in (nodes // 10, nodes):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results.append(pool.submit(measure, size).result())
        print(json.dumps(results[-1]), flush=True)
    ratio = results[1]["fit_and_rank_s"] / results[0]["fit_and_rank_s"]
    print(json.dumps({"time_ratio": round(ratio, 1), "peak_mb": results[1]["peak_mb"]}))
    sys.exit(ratio > MOST_RATIO or results[1]["peak_mb"] > MOST_MEGABYTES)


if __name__ == "__main__":
    main()
