"""What an aligner concludes: likely pairs of nodes, and how good its links probably are."""

import io
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np

from recommender.alignment.labels import Labels
from recommender.alignment.pairs import pair_keys

# A link is in doubt if its probability lies this near a half.
_DOUBT = 0.4
# Answers add little once a further batch of them would raise the export's F1 by less than this.
_FURTHER_ANSWERS, _LITTLE = 50, 0.005
# Before this many labels, nothing has checked the model's opinion of itself.
_CHECKED_FROM = 20
_LEAST_THRESHOLD = 0.4


class Correspondence(NamedTuple):
    """Two fields that hold the same fact."""

    left: str
    right: str
    decisive: bool
    """Whether true pairs agree on it so often that a difference speaks against a pair."""
    kind: str = "words"
    """How they are compared: as "words", "letters", "date", "number" or "category"."""
    places: tuple[int, int] = (0, 0)
    """Which date of each field is meant, as a note may hold a year of birth and one of death."""
    equivalents: tuple[tuple[str, str], ...] = ()
    """The categories that go together, folded."""


class Estimate(NamedTuple):
    """Of the export, with the confirmed matches. None where nothing can be said."""

    precision: float | None
    recall: float | None
    in_doubt: int
    settled: bool
    """Whether more answers would add little."""


@dataclass(frozen=True, eq=False)
class Matching:
    pairs: np.ndarray
    """Rows of (left, right)."""
    scores: np.ndarray
    """For each pair, a confidence between 0 and 1."""
    calibrated: bool = True
    """Whether the scores are probabilities."""
    threshold: float = 0.5
    """The least confidence in the default export."""
    unseen: float = 0.0
    """How many true links are expected outside `pairs`."""
    fields: tuple[Correspondence, ...] = ()
    known: Labels = field(default_factory=Labels)
    """The matches that the fit was given. Their nodes may be offered a further partner."""

    @classmethod
    def empty(cls) -> "Matching":
        return cls(np.empty((0, 2), np.int32), np.empty(0, np.float32))

    def where(self, kept: np.ndarray) -> "Matching":
        return replace(self, pairs=self.pairs[kept], scores=self.scores[kept])

    def given(self, labels: Labels) -> "Matching":
        """Without the pairs that labels made since the fit have decided or ruled out."""
        settled = (Labels(labels.rows) - self.known).rows
        kept = ~np.isin(pair_keys(self.pairs), pair_keys(labels.barred))
        for side, nodes in enumerate(self.pairs.T):
            kept &= ~np.isin(nodes, settled[:, side])
        return self.where(kept)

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

    def inferred(self, threshold: float | None = None) -> "Matching":
        """The pairs more likely than not, and those where each node is the other's likeliest."""
        likely = self.where(self.scores >= (self.threshold if threshold is None else threshold))
        kept = np.ones(len(likely.scores), bool)
        for side, nodes in enumerate(likely.pairs.T):
            top = likely.scores == likely.top_scores(side, nodes.max(initial=0) + 1)[nodes]
            kept &= top & (np.bincount(nodes, weights=top)[nodes] == 1)
        return likely.where(kept | (self.calibrated & (likely.scores > 0.5)))

    def with_best_threshold(self) -> "Matching":
        """A link raises the expected F1 if its probability is over half of that F1."""
        falling, known = np.sort(self.scores[self.scores > 0.1])[::-1], len(self.known)
        links = known + np.arange(1, len(falling) + 1)
        true = known + self.scores.sum() + self.unseen
        best = ((known + np.cumsum(falling)) / (links + true)).max(initial=0)
        return replace(self, threshold=round(max(_LEAST_THRESHOLD, float(best)), 2))

    def estimate(self, labels: Labels, threshold: float | None = None) -> Estimate:
        current = self.given(labels)
        inferred, known = current.inferred(threshold).scores, len(labels.matches)
        if not self.calibrated or not known + len(inferred):
            return Estimate(None, None, 0, False)
        links, right = known + len(inferred), known + float(inferred.sum())
        true = known + float(current.scores.sum()) + self.unseen
        doubts = [np.minimum(top := current.best(side, 1).scores, 1 - top) for side in (0, 1)]
        in_doubt = min(int((doubt > 0.5 - _DOUBT).sum()) for doubt in doubts)
        mendable = max(float(np.sort(doubt)[-_FURTHER_ANSWERS:].sum()) for doubt in doubts)
        checked = len(labels) >= min(_CHECKED_FROM, links)
        nearly_all = in_doubt + self.unseen < 0.1 * links + 1
        settled = checked and nearly_all and mendable < max(0.2, _LITTLE * (links + true))
        return Estimate(round(right / links, 3), round(right / true, 3), in_doubt, settled)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        rest = msgspec.msgpack.encode((self.calibrated, self.threshold, self.unseen, self.fields))
        packed = np.frombuffer(rest, np.uint8)
        np.savez(buffer, pairs=self.pairs, scores=self.scores, known=self.known.rows, rest=packed)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Matching":
        with np.load(io.BytesIO(data)) as arrays:
            shape = tuple[bool, float, float, tuple[Correspondence, ...]]
            rest = msgspec.msgpack.decode(arrays["rest"].tobytes(), type=shape)
            known = Labels(arrays["known"])
            return cls(arrays["pairs"], arrays["scores"], *rest, known=known)
