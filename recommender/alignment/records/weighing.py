"""Learning a task from its own likeliest matches, by expectation maximisation.

Each round weighs the evidence for every pair, lets the pairs compete for their nodes, and learns
from the winners and their rivals what each kind of evidence is worth.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from recommender.alignment.records.competition import Competition
from recommender.alignment.records.draft import FIELD_WEIGHT, HOPELESS, Draft
from recommender.alignment.records.evidence import Levels, fit_logistic, rivalry
from recommender.alignment.records.neighbours import Neighbours

ROUNDS = 4
_MOST_ROWS_FITTED = 200_000


class PerColumn(NamedTuple):
    """A number for each group of the columns that are weighed."""

    constant: float
    names: float
    fields: float
    neighbours: float
    name_features: float


# Set by hand. On a set that it was not fitted on, the prior for names is too steep and a little
# too low. Neighbours vouch for each other in turn, so they count less than fields.
_FIRST_WEIGHTS = PerColumn(0.35, 0.88, FIELD_WEIGHT, 0.7, 0)
# Ridge penalties, set by hand. The first two are for each link: matches alone say little about
# where true pairs end, however many there are, so that stays close to the prior.
_PENALTIES = PerColumn(2, 1, 30, 30, 200)


class Weighing:
    def __init__(self, draft: Draft, neighbours: Neighbours | None) -> None:
        self._draft, self._neighbours, self.pairs = draft, neighbours, draft.pairs
        self.beliefs, self.overlap = draft.beliefs, draft.overlap
        competition = Competition(self.pairs, draft.candidates.sizes, draft.labels)
        for number in range(ROUNDS):
            self._measure(with_names=number % 2 == 0)
            self.weights = self.per_column(_FIRST_WEIGHTS)
            evidence = self.columns @ self.weights
            if number:
                rows = np.flatnonzero((evidence > HOPELESS) | (self.beliefs > 1e-3))
                rows = rows[:: len(rows) // _MOST_ROWS_FITTED + 1]
                penalties = self.per_column(_PENALTIES)
                penalties[:2] *= self.beliefs[rows].sum() + 100
                sample = self.columns[rows], self.beliefs[rows], evidence[rows]
                self.weights += fit_logistic(*sample, penalties)
            self.evidence = self.columns @ self.weights
            self.beliefs, self.overlap = competition.run(self.evidence, self.overlap)

    def per_column(self, numbers: PerColumn) -> np.ndarray:
        return np.repeat(np.array(numbers, np.float32), self._widths)

    def from_fields(self) -> np.ndarray:
        """The part of each pair's evidence that fields other than names give."""
        return self.columns @ (self.weights * self.per_column(PerColumn(0, 0, 1, 0, 0)))

    def from_neighbours(self, beliefs: np.ndarray) -> np.ndarray:
        """The part that neighbours give, if these are the probabilities of the pairs."""
        weights = self.weights[self.per_column(PerColumn(0, 0, 0, 1, 0)) > 0]
        return weights @ self._log_odds(self._around(beliefs), beliefs)

    def _measure(self, with_names: bool) -> None:
        """Fills the columns, in the order of PerColumn."""
        draft, around = self._draft, self._around(self.beliefs)
        levels = draft.levels + around
        start = 2 + len(levels)
        if with_names:
            done = 0
            for features in draft.candidates.names.features(draft.named, self.beliefs):
                if not done:
                    self._widths = 1, 1, len(draft.levels), len(around), len(features)
                    self.columns = np.ones((len(self.pairs), sum(self._widths)), np.float32, "F")
                rows = slice(done, done := done + len(features["cosine"]))
                self.columns[rows, 1] = draft.prior.log_odds(features)
                self.columns[rows, start:] = np.column_stack(list(features.values()))
            # Scaled among the pairs that could be matches, so that one penalty suits them all.
            near = expit(self.columns[:, 1] + 2) + 1e-3
            near /= near.sum()
            for column in self.columns.T[start:]:
                column -= near @ column
                column /= np.sqrt(near @ column**2) + 0.1
        self.columns[:, 2:start] = self._log_odds(levels, self.beliefs).T

    def _around(self, beliefs: np.ndarray) -> list[Levels]:
        return self._neighbours.levels(self.pairs, beliefs) if self._neighbours else []

    def _log_odds(self, levels: list[Levels], beliefs: np.ndarray) -> np.ndarray:
        rivals = rivalry(self.columns[:, 1], beliefs)
        rows = [each.weights(beliefs, rivals)[each.of_pairs] for each in levels]
        return np.array(rows, np.float32).reshape(len(levels), len(beliefs))
