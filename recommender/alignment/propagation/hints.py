"""What the records of two nodes say about them, as propagation takes it in."""

import numpy as np

from recommender.alignment.graphs import Graphs
from recommender.alignment.labels import pair_keys
from recommender.alignment.matching import Matching

UNRELATED = -12.0
"""The log odds of two nodes about which nothing is known."""
_SIMILAR = -8.0
# Set by hand. Where neighbours bring two nodes together, a partial likeness of their names, as
# between languages, says more than it does alone.
_COSINE_GAIN, _USUAL_COSINE = 5.0, 0.8


class Hints:
    def __init__(
        self, graphs: Graphs, pairs: np.ndarray, log_odds: np.ndarray, cosines: np.ndarray
    ) -> None:
        """`pairs` are sorted."""
        self.pairs = pairs
        self._keys = np.append(pair_keys(pairs), np.iinfo(np.int64).max)
        self._log_odds = np.append(
            log_odds + _COSINE_GAIN * (cosines - _USUAL_COSINE), np.float32(0)
        )
        self._described = [
            np.array([bool(record.labels or record.literals) for record in graph.records])
            for graph in graphs
        ]

    def reliability(self, believed: Matching) -> float:
        """The share of matches whose records are similar; 1 until they show otherwise."""
        described = believed.among(self._described)
        similar = described.scores @ (self._of(described.pairs) > _SIMILAR)
        return float((similar + 1) / (described.scores.sum() + 1))

    def log_ratios(self, pairs: np.ndarray, reliability: float) -> np.ndarray:
        """Unlike records count against a pair only as far as matches have like ones.

        So graphs in two scripts lose nothing.
        """
        share = min(reliability, 0.95)
        ratios = 1 - share + share * np.exp(np.minimum(self._of(pairs) - UNRELATED, 40))
        return np.log(ratios) * (self._described[0][pairs[:, 0]] & self._described[1][pairs[:, 1]])

    def _of(self, pairs: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self._keys, keys := pair_keys(pairs))
        return np.where(self._keys[at] == keys, self._log_odds[at], np.float32(2 * UNRELATED))
