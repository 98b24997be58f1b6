"""Timings of alignment. Run each on a quiet machine.

    python -m benchmarks.alignment_speed entropy GRAPHS/srprs-en-de-x
    python -m benchmarks.alignment_speed records

`entropy` times the GCN's ranking against an `auto` ranking, at first and after ten more labels.
`records` times two tables of 100,000 generated persons from file to export, and how soon a label
is reflected at 5,000 a side.
"""

import argparse
import csv
import json
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.alignment_graphs import generate, read_training_data
from benchmarks.alignment_sets import persons
from recommender.alignment.labels import Labels
from recommender.alignment.task import Task
from recommender.services.alignment.offline import Alignment


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def entropy(folder):
    graphs, matches = read_training_data(folder)
    toy, known = generate(100)
    times = {}
    for strategy in ("auto", "entropy"):
        Task(toy).rank(Labels(known[:30]), strategy)  # Imports and compiles.
        task = Task(graphs)
        task.prepare()
        times[strategy] = [
            seconds(task.rank, Labels(part), strategy) for part in (matches[:-10], matches)
        ]
    ratios = [slow / quick for quick, slow in zip(*times.values(), strict=True)]
    rounded = {
        name: [round(x, 1) for x in row] for name, row in (times | {"ratio": ratios}).items()
    }
    return {"columns": ["first", "after ten more labels"]} | rounded


def save(size, folder):
    case, paths = persons(size), [Path(folder, f"{side}{size}.csv") for side in "ab"]
    for graph, path in zip(case.graphs, paths, strict=True):
        fields = sorted({field for record in graph.records for field, _ in record.literals})
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, ["id", "name", *fields])
            writer.writeheader()
            for node, record in zip(graph.nodes, graph.records, strict=True):
                writer.writerow({"id": node, "name": record.labels[0], **dict(record.literals)})
    return paths, case.links


def align_large(paths, gold):
    start = time.perf_counter()
    links = {link[:2] for link in Alignment(*paths).links()}
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "f1": round(2 * len(links.intersection(gold)) / (len(links) + len(gold)), 3),
    }


def records(size):
    # The tables are made and aligned in processes of their own, so that the peak is the latter's.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        paths, gold = save(5000, folder)
        alignment, waits = Alignment(*paths), []
        alignment.rank()
        for link in gold[:10]:
            alignment.label([link])
            waits.append(seconds(alignment.rank))
        large = pool.submit(align_large, *pool.submit(save, size, folder).result()).result()
    return {"label_seconds_at_5000": round(statistics.median(waits), 2), f"{size} records": large}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("entropy").add_argument("folder", type=Path)
    commands.add_parser("records").add_argument("--size", type=int, default=100_000)
    arguments = parser.parse_args()
    print(
        json.dumps(entropy(arguments.folder) if "folder" in arguments else records(arguments.size))
    )


if __name__ == "__main__":
    main()
