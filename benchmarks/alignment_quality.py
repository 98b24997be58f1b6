"""F1 of the default export on ontologies, thesauri and records, before and after answers.

    python -m benchmarks.alignment_quality SETS [--left-out] [--strategy random]

An oracle answers in batches of ten, and the answered links count in the result. With --left-out,
each set is aligned with a prior that was fitted without it and its variants.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.alignment_sets import read_sets
from recommender.alignment.labels import Labels
from recommender.alignment.propagation.scorer import Scorer
from recommender.alignment.task import Task
from recommender.evaluation.alignment import Export, Oracle
from recommender.evaluation.tables import table

ANSWERS = {"dh": 10, "restaurants": 10, "dblp-acm": 50, "persons:small": 10}
BATCH = 10


def play(cases, answers, strategy="auto", prior=None):
    """After each batch: the pooled export, and the errors of its estimated precision and recall."""
    totals = np.zeros((answers // BATCH + 1, len(Export._fields) + 2))
    for case in cases:
        task, labels = Task(case.graphs, prior=prior), Labels()
        oracle = Oracle(case.graphs, case.gold, 0, labels, 0, case.scope)
        for step, row in enumerate(totals):
            if step:
                labels |= oracle.answer(task.rank(labels, strategy, BATCH, pool=oracle.pool))
            export = oracle.judge(matching := task.fit(labels), labels)
            precision, recall, *_ = matching.estimate(labels)
            expected = export.links * (precision or 0)
            row += *export._replace(gold=len(case.links)), expected, expected / (recall or 1)
    exports = [Export(*row[:-2]) for row in totals]
    errors = [
        (right / export.links - export.precision, right / true - export.recall)
        for export, (right, true) in zip(exports, totals[:, -2:], strict=True)
    ]
    return exports, errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--left-out", action="store_true")
    parser.add_argument("--strategy", default="auto")
    arguments = parser.parse_args()
    sets, priors, rows = read_sets(arguments.folder), {}, []
    if arguments.left_out:
        from benchmarks.alignment_priors import examples_by_source, fit

        sources = examples_by_source(sets)
        for source in sources:
            priors[source] = Scorer(fit({k: v for k, v in sources.items() if k != source}))
    for name, cases in sets.items():
        answers = ANSWERS.get(name, 200)
        prior = priors.get(name.partition(":")[0])
        exports, errors = play(cases, answers, arguments.strategy, prior)
        f1, first = np.array([export.f1 for export in exports]), exports[0]
        fall = (np.maximum.accumulate(f1) - f1).max()
        sure = first.sure / first.links, first.sure_right / max(1, first.sure)
        rows.append((name, f1[0], answers, f1[-1], fall, *sure, *errors[:11][-1]))
    header = "set", "F1", "answers", "F1 then", "worst fall", "share at .9", "right at .9"
    print(table((*header, "error of P", "error of R"), rows))
    print("The errors are those of the estimates after 100 answers, or after the last.")


if __name__ == "__main__":
    main()
