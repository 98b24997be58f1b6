"""Pairs compete for their nodes, by belief propagation over all matchings."""

from typing import NamedTuple

import numpy as np

from recommender.alignment.labels import Labels
from recommender.alignment.pairs import pair_keys
from recommender.compiled import compiled

# The share of nodes with a second partner, until this many links have shown the task's own.
_SEVERAL, _SEVERAL_WEIGHT = 0.03, 20
# Some nodes always count as having no partner, or every leftover would be paired off.
_LEFT_OVER = 0.02
_STEPS = 6


class Overlap(NamedTuple):
    """How the two sides share their nodes. Each round of competition estimates it anew."""

    boost: float = 1.0
    """What a pair's odds gain if both nodes are unclaimed: 1 / the shares that have no partner."""
    further: tuple[float, float] = (_SEVERAL, _SEVERAL)
    """By side, what a node's further partner gets in place of the boost."""


class Competition:
    def __init__(self, pairs: np.ndarray, sizes: np.ndarray, labels: Labels) -> None:
        self._pairs, self._sizes = pairs, sizes
        keys = pair_keys(pairs)
        self.confirmed = np.isin(keys, pair_keys(labels.matches))
        self.open = ~self.confirmed & ~np.isin(keys, pair_keys(labels.barred))
        self._partners = np.zeros((2, sizes.max()))
        self.answered = ~self.open
        """Whether a label bears on the pair."""
        for side, nodes in enumerate(pairs.T):
            self.answered |= np.isin(nodes, labels.rows[:, side])
            self.open &= ~np.isin(nodes, labels.exclusive[side])
            np.add.at(self._partners[side], labels.matches[:, side], 1)

    def log_odds(self, evidence: np.ndarray, overlap: Overlap) -> np.ndarray:
        """Of each open pair, given its rivals. `evidence` is the log odds of the pair by itself."""
        odds = np.exp(np.clip(evidence, -30, 25), dtype=float) * overlap.boost
        further = np.minimum(1, np.array(overlap.further) / overlap.boost)
        shares = _leeway(self._pairs, odds * self.open, self._partners > 0, further, _STEPS)
        return np.log(odds * shares[0] * shares[1])

    def run(self, evidence: np.ndarray, overlap: Overlap) -> tuple[np.ndarray, Overlap]:
        """The probability of each pair, and the overlap that these imply."""
        for _ in range(2):
            beliefs = self.open / (1 + np.exp(-self.log_odds(evidence, overlap)))
            overlap = self._overlap(beliefs, evidence > 1)
        return beliefs + self.confirmed, overlap

    def _overlap(self, beliefs: np.ndarray, strong: np.ndarray) -> Overlap:
        """Only `strong` pairs show second partners, or near misses would vouch for each other."""
        matched, several = np.zeros((2, 2))
        for side, known in enumerate(self._partners):
            count = known + np.bincount(self._pairs[:, side], beliefs, len(known))
            matched[side] = np.minimum(1, count).sum()
            count = known + np.bincount(self._pairs[:, side], beliefs * strong, len(known))
            first = np.minimum(1, count).sum()
            several[side] = count.sum() - first + _SEVERAL * _SEVERAL_WEIGHT
            several[side] /= first + _SEVERAL_WEIGHT
        crowding = self._sizes / (self._sizes - (1 - _LEFT_OVER) * matched + 1)
        further = several * np.minimum(
            10, self._sizes / (matched + 1) * np.minimum(3, crowding[::-1])
        )
        return Overlap(max(1, crowding.prod()), (further[0], further[1]))


@compiled
def _leeway(
    pairs: np.ndarray, odds: np.ndarray, taken: np.ndarray, further: np.ndarray, steps: int
) -> np.ndarray:
    """By side and pair, the share of the pair's odds that its rivals for that node leave it.

    A node's second and each further partner multiply a matching's odds by further[side].
    taken[side, node] is whether the node has a partner outside `pairs`.
    """
    shares = np.ones((2, len(pairs)))
    totals, logs = np.empty(taken.shape[1]), np.empty(len(pairs))
    for step in range(2 * steps):
        side = step % 2
        extra = further[side]
        totals[:] = 0
        for pair in range(len(pairs)):
            offer = extra * odds[pair] * shares[1 - side, pair]
            logs[pair] = offer if offer < 1e-4 else np.log1p(offer)
            totals[pairs[pair, side]] += logs[pair]
        for pair in range(len(pairs)):
            rest = max(0.0, totals[pairs[pair, side]] - logs[pair])
            if taken[side, pairs[pair, side]] or rest > 30:
                shares[side, pair] = extra
            else:
                rivals = rest if rest < 1e-4 else np.expm1(rest)
                shares[side, pair] = (1 + rivals) / (1 + rivals / extra)
    return shares
