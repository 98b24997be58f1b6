"""Who gave which label and when. Labels come in batches, and the latest word on a pair stands."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from recommender.alignment.labels import NOBODY, Labels, Verdict
from recommender.alignment.pairs import pair_keys

Relation = Literal["match", "exclusive", "different", "broader", "narrower", "none"]
Origin = Literal["graphs", "file", "person"]
"""What the graphs or an imported file state, with no word on who decided it, is only stated."""

WITHDRAWN = -1
"""In the place of a verdict: the pair's earlier label no longer holds."""
VERDICTS: dict[Relation, int] = {
    "match": Verdict.MATCH,
    "exclusive": Verdict.MATCH,
    "different": Verdict.DIFFERENT,
    "broader": Verdict.BROADER,
    "narrower": Verdict.NARROWER,
    "none": WITHDRAWN,
}
_RELATIONS = {verdict: relation for relation, verdict in reversed(VERDICTS.items())}


class Batch(NamedTuple):
    """What one request changed, which one undo takes back."""

    number: int
    annotator: str
    stored: float
    origin: Origin
    rows: np.ndarray
    """Left, right, and a verdict or WITHDRAWN. A pair occurs once."""


class Decisions:
    """The labels that stand. A person overrules what is stated, whichever came first."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = sorted(batches, key=lambda batch: (batch.origin == "person", batch.number))
        rows = np.concatenate([np.empty((0, 3), np.int32), *(each.rows for each in self.batches)])
        places = np.repeat(np.arange(len(self.batches)), [len(b.rows) for b in self.batches])
        self._known_keys, from_end = np.unique(keys_of(rows[::-1]), return_index=True)
        latest = len(rows) - 1 - from_end
        latest = latest[rows[latest, 2] != WITHDRAWN]
        self.rows = rows[latest]
        self._places = places[latest]

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.rows)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's batch."""
        return np.array([batch.number for batch in self.batches], np.int64)[self._places]

    @cached_property
    def stated(self) -> np.ndarray:
        """A mask of the rows that no person has decided."""
        return np.array([batch.origin != "person" for batch in self.batches], bool)[self._places]

    def batch_of(self, row: int) -> Batch:
        return self.batches[self._places[row]]

    def by(self, annotator: str) -> np.ndarray:
        """A mask of the rows that this person decided."""
        own = np.array([batch.annotator == annotator for batch in self.batches], bool)
        return own[self._places] & ~self.stated

    def about(self, side: int, node: int) -> list[int]:
        return np.flatnonzero(self.rows[:, side] == node).tolist()

    def news(self, rows: np.ndarray, annotator: str, origin: Origin) -> np.ndarray:
        """The rows that change something. To agree with another person is a decision too.

        A stated match is none if its pair has had a label, or a person has settled either node.
        """
        if origin != "person":
            settled = self.rows[~self.stated & (self.rows[:, 2] == Verdict.MATCH)]
            return rows[~np.isin(keys_of(rows), self._known_keys) & ~_near(rows, settled)]
        repeated = among(rows, self.rows[self.by(annotator)], verdicts=True)
        return rows[np.where(rows[:, 2] == WITHDRAWN, among(rows, self.rows), ~repeated)]

    def contradicted(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the labels that cannot stand beside these."""
        given = rows[rows[:, 2] != WITHDRAWN]
        found = among(self.rows, given) & ~among(self.rows, given, verdicts=True)
        for kind, opposite in (_matched, _exclusive), (_exclusive, _matched):
            found |= self._untouched(rows) & kind(self.rows) & self.near(rows[opposite(rows)])
        return found

    def rivals(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the matches that give a node of these matches another partner."""
        new = _matched(rows) & ~among(rows, self.rows, verdicts=True)
        return self._untouched(rows) & _matched(self.rows) & self.near(rows[new])

    def near(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the labels that share a node with these."""
        return _near(self.rows, rows)

    def _untouched(self, rows: np.ndarray) -> np.ndarray:
        return ~among(self.rows, rows)


def relation_of(left: int, right: int, verdict: int) -> Relation:
    alone = verdict == Verdict.MATCH and NOBODY in (left, right)
    return "exclusive" if alone else _RELATIONS[verdict]


def has_relation(rows: np.ndarray, relation: Relation) -> np.ndarray:
    alone = (rows[:, :2] == NOBODY).any(axis=1)
    return (rows[:, 2] == VERDICTS[relation]) & (alone == (relation == "exclusive"))


def withdrawn(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows[:, :2], np.full(len(rows), WITHDRAWN, np.int32)])


def keys_of(rows: np.ndarray) -> np.ndarray:
    return pair_keys(rows[:, :2] - NOBODY)


def among(rows: np.ndarray, others: np.ndarray, verdicts: bool = False) -> np.ndarray:
    """A mask of the rows whose pair, or pair and verdict, the others have too."""
    own, other = (
        keys_of(each) * 8 + each[:, 2] if verdicts else keys_of(each) for each in (rows, others)
    )
    return np.isin(own, other)


def _near(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    left, right = (np.isin(rows[:, at], others[others[:, at] != NOBODY, at]) for at in (0, 1))
    return left | right


def _matched(rows: np.ndarray) -> np.ndarray:
    return has_relation(rows, "match")


def _exclusive(rows: np.ndarray) -> np.ndarray:
    return has_relation(rows, "exclusive")
