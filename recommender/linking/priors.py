"""The models that score before any annotation, and that a project's own models correct.

benchmarks/linking_priors.py fits them and writes priors.json.
"""

from functools import cache, cached_property
from pathlib import Path

import msgspec
import numpy as np

from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats
from recommender.linking.features import FeatureSet
from recommender.linking.scorer import Loss, Scorer, fit_scorer

FILE = Path(__file__).with_name("priors.json")


class Prior(msgspec.Struct, dict=True):
    weights: dict[str, float] = {}
    """Log odds, in the order of the trees' columns. A feature that is newer counts for nothing."""
    set_by_hand: list[str] = []
    trees: str = ""

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(list(self.weights.values()), self.trees)

    @cached_property
    def _names(self) -> list[str]:
        return list(self.weights)

    def _own(self, rows: Floats, features: FeatureSet) -> Floats:
        if self._names == features.names:
            return rows
        if unknown := self.weights.keys() - features.index.keys():
            raise KeyError(f"{FILE.name} weighs features that do not exist: {sorted(unknown)}")
        return rows[:, [features.index[name] for name in self.weights]]

    def __call__(self, rows: Floats, features: FeatureSet) -> Floats:
        return self._scorer(self._own(rows, features))

    def linear(self, rows: Floats, features: FeatureSet) -> Floats:
        return self._scorer.linear(self._own(rows, features))

    def contributions(self, rows: Floats, features: FeatureSet) -> Floats:
        parts = np.zeros(rows.shape)
        columns = [features.index[name] for name in self.weights]
        parts[:, columns] = self._scorer.contributions(rows[:, columns])
        return parts


class Priors(msgspec.Struct):
    corpora: list[str] = []
    screen: Prior = msgspec.field(default_factory=Prior)
    """Whether a proposed span is worth searching for."""
    span: Prior = msgspec.field(default_factory=Prior)
    """Whether it is a mention."""
    link: Prior = msgspec.field(default_factory=Prior)
    """Which candidate it means, if any."""


@cache
def load_priors(file: Path = FILE) -> Priors:
    return msgspec.json.decode(file.read_bytes(), type=Priors)


def fit_correction(rows: Floats, prior_scores: Floats, loss: Loss, trees: int) -> Scorer:
    return fit_scorer(with_prior(rows, prior_scores), loss, prior_scores, limits.L2_TO_PRIOR, trees)


def corrected(rows: Floats, prior_scores: Floats, correction: Scorer | None) -> Floats:
    return prior_scores + correction(with_prior(rows, prior_scores)) if correction else prior_scores


def with_prior(rows: Floats, prior_scores: Floats) -> Floats:
    """A correction sees the prior's score, so that it can learn how far to trust it."""
    return np.column_stack([rows, prior_scores.astype(np.float32) / 3])
