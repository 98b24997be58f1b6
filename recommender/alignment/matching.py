"""What an aligner concludes: likely pairs of nodes."""

import io
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Matching:
    pairs: np.ndarray
    """Rows of (left, right)."""
    scores: np.ndarray
    """For each pair, a confidence between 0 and 1."""

    @classmethod
    def empty(cls) -> "Matching":
        return cls(np.empty((0, 2), np.int32), np.empty(0, np.float32))

    def where(self, kept: np.ndarray) -> "Matching":
        return Matching(self.pairs[kept], self.scores[kept])

    def among(self, masks: list[np.ndarray]) -> "Matching":
        return self.where(masks[0][self.pairs[:, 0]] & masks[1][self.pairs[:, 1]])

    def best(self, side: int, limit: int) -> "Matching":
        """Up to `limit` pairs for each node of one side, grouped by node, the likeliest first."""
        # The bits of a non-negative float sort as it does, so one integer sort does both keys.
        falling = np.iinfo(np.int32).max - self.scores.astype(np.float32).view(np.int32)
        order = np.argsort(self.pairs[:, side].astype(np.int64) << 32 | falling, kind="stable")
        nodes = self.pairs[order, side]
        return self.where(order[np.arange(len(nodes)) - np.searchsorted(nodes, nodes) < limit])

    def top_scores(self, side: int, size: int) -> np.ndarray:
        top = np.zeros(size, self.scores.dtype)
        np.maximum.at(top, self.pairs[:, side], self.scores)
        return top

    def inferred(self, threshold: float) -> "Matching":
        """The pairs in which each node is the other's one likeliest partner."""
        likely = self.where(self.scores >= threshold)
        kept = np.ones(len(likely.scores), bool)
        for side, nodes in enumerate(likely.pairs.T):
            top = likely.scores == likely.top_scores(side, nodes.max(initial=0) + 1)[nodes]
            kept &= top & (np.bincount(nodes, weights=top)[nodes] == 1)
        return likely.where(kept)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, pairs=self.pairs, scores=self.scores)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Matching":
        with np.load(io.BytesIO(data)) as arrays:
            return cls(arrays["pairs"], arrays["scores"])
