"""Runs the paper's rankers on the same candidates as the default one."""

from collections.abc import Sequence

import numpy as np

from recommender.linking.arrays import Floats
from recommender.linking.baselines.features import paper_features
from recommender.linking.baselines.rankers import FITS, Preference, RankNet
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.ranking.table import INDEX, CandidateFeatures
from recommender.linking.scorer import Scorer, softmax_within
from recommender.linking.text.passages import Passage
from recommender.linking.training.examples import TrainingExample
from recommender.linking.training.ranker import answered_tables

_MOST_CANDIDATES = 1_000


def _features(passage: Passage, table: CandidateFeatures, finder: CandidateFinder) -> list[Floats]:
    return [
        paper_features(
            group.surface,
            passage.sentence_around(group.spans[0]),
            group.typed,
            [match.entity for match in matches],
            finder.encoder,
        )
        for group, matches in zip(table.groups, table.matches, strict=True)
    ]


def fit_paper_ranker(
    name: str, examples: Sequence[TrainingExample], finder: CandidateFinder
) -> Scorer | RankNet | None:
    preferences: list[Preference] = []
    for example, table, counts in answered_tables(examples, finder, typed=True):
        features = _features(example.passage, table, finder)
        for rows, chosen in zip(features, table.per_group(counts), strict=True):
            if 1 < len(rows) <= _MOST_CANDIDATES:
                preferences += [(rows, row) for row in np.flatnonzero(chosen).tolist()]
    return FITS[name](preferences) if preferences else None


def paper_chances(
    ranker: Scorer | RankNet, passage: Passage, table: CandidateFeatures, finder: CandidateFinder
) -> Floats:
    """These rankers know no "none of these"."""
    scores = np.full(len(table.features), -1e3)
    scores[table.is_candidate] = ranker(np.concatenate(_features(passage, table, finder)))
    return softmax_within(scores, table.starts)


def most_frequent_chances(table: CandidateFeatures) -> Floats:
    probabilities = table.features[:, INDEX["link_share"]].copy()
    # A string that only resembles an earlier one takes over its links.
    resembling = table.features[:, INDEX["learnt_spelling"]]
    unseen = np.add.reduceat(probabilities, table.starts).repeat(table.sizes) == 0
    nearest = resembling == np.maximum.reduceat(resembling, table.starts).repeat(table.sizes)
    return np.where(unseen & nearest & (resembling >= 0.7), resembling / 2, probabilities)
