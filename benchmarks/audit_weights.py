"""Fits the model by which `linkwright audit` judges links, and scores it on unseen corpora.

    python benchmarks/audit_weights.py CORPORA [--write]

CORPORA holds the seven linking corpora, whose test splits are not read. Wrong links are planted in
them: an entity that is used elsewhere, one whose mentions are spelt alike, or a namesake. The table
gives the share of the K planted links among the first K findings, each corpus left out of the fit.
"""

import argparse
import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
from linking_corpora import NAMES, LinkingCorpus
from rapidfuzz import fuzz, process

from recommender.api import Annotation
from recommender.documents import Candidate, Layer
from recommender.evaluation.review.audit import ERROR_RATE, MODEL
from recommender.evaluation.review.evidence import CorpusCounts, Evidence, Link, links_of
from recommender.evaluation.review.held_out import second_opinions
from recommender.evaluation.tables import table
from recommender.linking.linker import Linker
from recommender.linking.method import Offer

PLANTED = 0.03
NAMESAKES = 0.1
ROWS = 3000
"""Of right links, and of wrong ones, for each corpus."""
MOST_LINKS = 6000
RAISES_DOUBT = {
    "rival_score",
    "rival_probability",
    "dissenting_here",
    "likeness_gap",
    "anachronism",
}
LOWERS_DOUBT = {
    *("score", "agreeing", "agreeing_here", "agreement", "uses_here", "related_here"),
    *("name_likeness", "word_likeness", "type_agreement"),
}


class Judged(NamedTuple):
    right: np.ndarray
    wrong: np.ndarray
    """The evidence for a wrong link in the place of each right one."""
    planted: np.ndarray


class Slips:
    def __init__(self, links: list[Link]) -> None:
        self.chance = random.Random(0)
        self._meant = {link.key: link.labels[0] for link in links}

    def wrong_label(self, link: Link, candidates: tuple[Candidate, ...] = ()) -> str:
        rivals = [candidate.id for candidate in candidates if candidate.id not in link.labels]
        if rivals and self.chance.random() < NAMESAKES:
            return self.chance.choice(rivals[:3])
        others = [key for key, iri in self._meant.items() if iri not in link.labels]
        if self.chance.random() < 0.5:
            return self._meant[self.chance.choice(others)]
        return self._meant[process.extractOne(link.key, others, scorer=fuzz.ratio)[0]]


def judge(corpus: LinkingCorpus, linker: Linker) -> Judged:
    documents, count = [], 0
    for document, split in zip(corpus.documents, corpus.splits, strict=True):
        if split != "test" and count < MOST_LINKS:
            documents.append(document)
            count += len(document.annotations)
    links = links_of(documents)
    slips = Slips(links)
    changed = defaultdict(dict)
    for link in slips.chance.sample(links, int(PLANTED * len(links))):
        changed[link.document.name][link.span] = (slips.wrong_label(link),)
    for number, document in enumerate(documents):
        labels = changed[document.name]
        marks = (Annotation(b, e, labels.get((b, e), old)) for b, e, old in document.annotations)
        # Half keep their types, since XMI often has none.
        types = document.span_types if number % 2 else {}
        documents[number] = replace(document, annotations=tuple(marks), span_types=types)

    opinions = second_opinions(
        linker, documents, Layer(), Offer(1, 1.0), progress=sys.stderr.isatty()
    )
    links = links_of(documents)
    ranked = [opinions[link.document].ranked[link.span] for link in links]
    iris = {c.id for found in ranked for c in found} | {i for link in links for i in link.labels}
    counts = CorpusCounts(links, linker.kb.entities(list(iris)))
    right, wrong, planted = [], [], []
    for link, candidates in zip(links, ranked, strict=True):
        evidence = counts.evidence(link, link.labels[0], candidates)
        if link.span in changed[link.document.name]:
            planted.append(evidence)
        else:
            right.append(evidence)
            wrong.append(counts.evidence(link, slips.wrong_label(link, candidates), candidates))
    return Judged(*(np.array(rows, float) for rows in (right, wrong, planted)))


def fit(corpora: list[Judged]) -> lightgbm.Booster:
    """Right and wrong links weigh the same here, and the audit applies `ERROR_RATE`."""
    rows = [part for judged in corpora for part in (judged.right, judged.wrong)]
    data = lightgbm.Dataset(
        np.concatenate(rows),
        np.concatenate([np.full(len(part), n % 2) for n, part in enumerate(rows)]),
        weight=np.concatenate([np.full(len(part), ROWS / len(part)) for part in rows]),
        feature_name=list(Evidence._fields),
    )
    signs = [(name in RAISES_DOUBT) - (name in LOWERS_DOUBT) for name in Evidence._fields]
    settings = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.1, "lambda_l2": 5}
    fixed = {"monotone_constraints": signs, "seed": 0, "num_threads": 1, "verbose": -1}
    return lightgbm.train(settings | fixed, data, 120)


def figures(model: lightgbm.Booster, judged: Judged) -> list[float]:
    doubts = model.predict(np.concatenate([judged.planted, judged.right]), raw_score=True)
    k = len(judged.planted)
    hits = np.argsort(-doubts, kind="stable") < k
    likely = doubts + np.log(ERROR_RATE / (1 - ERROR_RATE)) > 0
    return [hits[:k].sum() / k, hits[: 3 * k].sum() / k, likely[:k].sum() / max(likely.sum(), 1)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--data-dir", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--embeddings", default="off")
    parser.add_argument("--write", action="store_true", help=f"replace {MODEL.name}")
    arguments = parser.parse_args()
    judged = {}
    for name in NAMES:
        corpus = LinkingCorpus.read(arguments.corpora / name, metadata=True)
        judged[name] = judge(corpus, corpus.linker(arguments.data_dir, arguments.embeddings))
    rows = [
        [name, *figures(fit([judged[other] for other in NAMES if other != name]), judged[name])]
        for name in NAMES
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print(table(["corpus", "found in K", "found in 3K", "planted, from score 0.5"], rows))
    if arguments.write:
        fit(list(judged.values())).save_model(MODEL)


if __name__ == "__main__":
    main()
