"""The most frequent link, and three rankers that learn from one chosen row per group."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from recommender.linking.arrays import Floats
from recommender.linking.baselines.features import NAMES, paper_features
from recommender.linking.context import Context
from recommender.linking.ranking.ranker import LearntRanker, answered_tables
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.scorer import Scorer, softmax_within

Preference = tuple[Floats, int]
"""The features of one mention's candidates, and the row that the annotator chose."""

_MOST_CANDIDATES = 1_000
_HIDDEN = 32
_EPOCHS = 300


class MostFrequent(Struct):
    @classmethod
    def fit(cls, _examples: Sequence[Context]) -> Self:
        return cls()

    def probabilities(self, table: CandidateFeatures) -> Floats:
        shares, resembling = table["link_share"], table["learnt_spelling"]
        # A string that only resembles an earlier one takes over its links.
        unseen = table.best("link_share")[table.group_of] == 0
        nearest = resembling == table.best("learnt_spelling")[table.group_of]
        found = np.zeros(len(table.features))
        taken_over = unseen & nearest & (resembling >= 0.7)
        found[table.candidate_rows] = np.where(taken_over, resembling / 2, shares)
        return found

    def importance(self) -> dict[str, float]:
        return {}


class _Network(Struct, tag=True):
    hidden: list[list[float]]
    bias: list[float]
    output: list[float]

    def __call__(self, features: Floats) -> Floats:
        return (features @ np.transpose(self.hidden) + self.bias).clip(0) @ self.output

    def importance(self) -> Floats:
        return np.square(self.output) @ np.square(self.hidden)


def _features(table: CandidateFeatures) -> list[Floats]:
    passage, encoder = table.context.passage, table.context.finder.encoder
    return [
        paper_features(
            group.surface,
            passage.sentence_around(group.spans[0]),
            group.typed,
            [match.entity for match in matches],
            encoder,
        )
        for group, matches in zip(table.groups, table.matches, strict=True)
    ]


class _PaperRanker(Struct):
    """It knows no NIL. Until there is something to learn from, the priors rank."""

    scorer: Scorer | _Network | None = None

    @staticmethod
    def learn(preferences: Sequence[Preference]) -> Scorer | _Network:
        raise NotImplementedError

    @classmethod
    def fit(cls, examples: Sequence[Context]) -> Self:
        preferences = [
            (rows, row)
            for table, counts in answered_tables(examples, typed=True)
            for number, rows in enumerate(_features(table))
            if 1 < len(rows) <= _MOST_CANDIDATES
            for row in np.flatnonzero(counts[table.rows_of(number)]).tolist()
        ]
        return cls(cls.learn(preferences) if preferences else None)

    def probabilities(self, table: CandidateFeatures) -> Floats:
        if self.scorer is None:
            return LearntRanker().probabilities(table)
        scores = np.full(len(table.features), -1e3)
        scores[table.candidate_rows] = self.scorer(np.concatenate(_features(table)))
        return softmax_within(scores, table.starts)

    def importance(self) -> dict[str, float]:
        if self.scorer is None:
            return {}
        return dict(zip(NAMES, self.scorer.importance().tolist(), strict=True))


def _pairs(preferences: Sequence[Preference]) -> tuple[Floats, Floats]:
    better = [rows[[chosen] * (len(rows) - 1)] for rows, chosen in preferences]
    worse = [np.delete(rows, chosen, axis=0) for rows, chosen in preferences]
    return np.concatenate(better), np.concatenate(worse)


class RankSvm(_PaperRanker):
    @staticmethod
    def learn(preferences: Sequence[Preference]) -> Scorer:
        from sklearn.svm import LinearSVC

        margins = np.subtract(*_pairs(preferences))
        signs = np.repeat([1, -1], len(margins))
        svm = LinearSVC(fit_intercept=False, dual=False).fit(
            np.concatenate([margins, -margins]), signs
        )
        return Scorer(svm.coef_[0].tolist())


class RankNet(_PaperRanker):
    @staticmethod
    def learn(preferences: Sequence[Preference]) -> _Network:
        import torch

        better, worse = map(torch.from_numpy, _pairs(preferences))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            hidden, output = torch.nn.Linear(better.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, 1)
            net = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
            optimiser = torch.optim.Adam(net.parameters(), lr=0.01, weight_decay=1e-4)
            for _ in range(_EPOCHS):
                rows = torch.randperm(len(better))[:4096]
                optimiser.zero_grad()
                torch.nn.functional.softplus(net(worse[rows]) - net(better[rows])).mean().backward()
                optimiser.step()
        return _Network(hidden.weight.tolist(), hidden.bias.tolist(), output.weight[0].tolist())


class LambdaRank(_PaperRanker):
    @staticmethod
    def learn(preferences: Sequence[Preference]) -> Scorer:
        import lightgbm

        features = np.concatenate([rows for rows, _ in preferences])
        chosen = np.concatenate([np.arange(len(rows)) == row for rows, row in preferences])
        data = lightgbm.Dataset(features, chosen, group=[len(rows) for rows, _ in preferences])
        settings = {
            "objective": "lambdarank",
            "min_data_in_leaf": 5,
            "num_threads": 1,
            "verbosity": -1,
        }
        return Scorer(
            [0.0] * features.shape[1], lightgbm.train(settings, data, 100).model_to_string()
        )
