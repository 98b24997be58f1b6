"""Runs the paper's rankers on the same candidates as the default one."""

from collections.abc import Sequence

import numpy as np

from recommender.linking.arrays import Floats
from recommender.linking.candidates import CandidateFinder
from recommender.linking.lessons import Lesson
from recommender.linking.paper.features import paper_features
from recommender.linking.paper.rankers import FITS, Preference, RankNet
from recommender.linking.ranker_training import answered_tables
from recommender.linking.ranking import INDEX, Table
from recommender.linking.scorer import Scorer, softmax_within
from recommender.linking.text.passages import Passage

_MOST_CANDIDATES = 1_000


def _features(passage: Passage, table: Table, finder: CandidateFinder) -> list[Floats]:
    return [
        paper_features(
            question.surface,
            passage.sentence_around(question.spans[0]),
            question.typed,
            [match.entity for match in matches],
            finder.encoder,
        )
        for question, matches in zip(table.questions, table.matches, strict=True)
    ]


def fit_paper_ranker(
    name: str, lessons: Sequence[Lesson], finder: CandidateFinder
) -> Scorer | RankNet | None:
    preferences: list[Preference] = []
    for lesson, table, counts in answered_tables(lessons, finder, typed=True):
        features = _features(lesson.passage, table, finder)
        for rows, chosen in zip(features, table.per_question(counts), strict=True):
            if 1 < len(rows) <= _MOST_CANDIDATES:
                preferences += [(rows, row) for row in np.flatnonzero(chosen).tolist()]
    return FITS[name](preferences) if preferences else None


def paper_chances(
    ranker: Scorer | RankNet, passage: Passage, table: Table, finder: CandidateFinder
) -> Floats:
    """These rankers know no "none of these"."""
    scores = np.full(len(table.features), -1e3)
    scores[table.is_candidate] = ranker(np.concatenate(_features(passage, table, finder)))
    return softmax_within(scores, table.starts)


def most_frequent_chances(table: Table) -> Floats:
    chances = table.features[:, INDEX["link_share"]].copy()
    # A string that only resembles an earlier one takes over its links.
    resembling = table.features[:, INDEX["learnt_spelling"]]
    unseen = np.add.reduceat(chances, table.starts).repeat(table.sizes) == 0
    nearest = resembling == np.maximum.reduceat(resembling, table.starts).repeat(table.sizes)
    return np.where(unseen & nearest & (resembling >= 0.7), resembling / 2, chances)
