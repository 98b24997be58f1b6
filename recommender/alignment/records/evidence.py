"""Everything that speaks for or against each pair, as columns of log odds and features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from recommender.alignment.records.fields import Comparison

# Pairs seen before the task's own counts outweigh the assumption that a level says nothing.
_SMOOTHING = 3.0
_RANDOM_PAIRS = 20_000


class Levels(NamedTuple):
    """How far each pair agrees on a field, or in its neighbours."""

    of_pairs: np.ndarray
    by_chance: np.ndarray
    """How often each level occurs in any two nodes."""
    expected: bool = False
    """Whether true pairs are taken to agree until the task shows otherwise."""

    @classmethod
    def compare(cls, fields: Comparison, pairs: np.ndarray, sizes: np.ndarray) -> "Levels":
        drawn = np.random.default_rng(0).integers(sizes, size=(_RANDOM_PAIRS, 2), dtype=np.int32)
        by_chance = np.bincount(fields.levels(drawn), minlength=fields.count)
        return cls(fields.levels(pairs).astype(np.int16), by_chance, fields.expected)

    def weights(self, beliefs: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """For each level, the log of how much commoner it is in true pairs than in their rivals."""
        chance = self.by_chance[1:] + 0.5
        true, false = (
            np.bincount(self.of_pairs, w, len(chance) + 1)[1:] for w in (beliefs, rivals)
        )
        false = (false + 10 * chance / chance.sum()) / (false.sum() + 10)
        assumed = false
        if self.expected:
            agreeing = np.arange(len(chance)) >= len(chance) - 2 - (len(chance) > 8)
            assumed = 0.3 * false + 0.7 * agreeing / agreeing.sum()
        true = (true + _SMOOTHING * assumed) / (true.sum() + _SMOOTHING)
        return np.append(0, np.log(true / false)).astype(np.float32)


def rivalry(name_log_odds: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """How much each pair counts as a false pair that could be mistaken for a true one."""
    return (1 - beliefs) * np.sqrt(expit(name_log_odds))


def fit_logistic(
    features: np.ndarray,
    targets: np.ndarray,
    offsets: np.ndarray,
    penalties: Sequence[float] | np.ndarray,
    importance: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Ridge logistic regression on top of `offsets`, by damped Newton steps."""
    weights, ridge = np.zeros(features.shape[1]), np.diag(penalties)
    for _ in range(8):
        predicted = expit(offsets + features @ weights.astype(features.dtype))
        gradient = (importance * (targets - predicted)).astype(
            features.dtype
        ) @ features - ridge @ weights
        spread = (importance * predicted * (1 - predicted)).astype(features.dtype)
        step = np.linalg.solve((features.T * spread) @ features + ridge, gradient)
        weights += step / max(1, longest := np.abs(step).max())
        if longest < 0.01:
            break
    return weights.astype(np.float32)
