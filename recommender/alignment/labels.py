"""What people have decided about nodes."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.pairs import pair_keys
from recommender.errors import Conflict

NOBODY = -1


class Verdict(IntEnum):
    """What was said of a pair. All but MATCH bar the pair, and leave both its nodes open."""

    MATCH = 0
    DIFFERENT = 1
    BROADER = 2
    """The right node is the broader one."""
    NARROWER = 3


class Label(NamedTuple):
    """A pair or, with one side missing, an exclusive node: one that has no partner."""

    left: str | None
    right: str | None

    @classmethod
    def exclusive(cls, side: int, node: str) -> "Label":
        return cls(None, node) if side else cls(node, None)


class Labels:
    """A set of labels as rows of (left, right, verdict).

    Nodes are positions. An exclusive node is a match with NOBODY.
    """

    def __init__(self, *parts: np.ndarray) -> None:
        """A part of two columns holds matches."""
        padded = (np.pad(part, ((0, 0), (0, 3 - part.shape[1]))) for part in parts)
        table = np.concatenate([np.empty((0, 3), np.int32), *padded], dtype=np.int32)
        keys = (table + 1) @ np.array([1 << 33, 1 << 3, 1])
        self._keys, first = np.unique(keys, return_index=True)
        self.table = table[first]

    @classmethod
    def locate(
        cls, labels: Sequence[Label], graphs: Graphs, verdict: Verdict = Verdict.MATCH
    ) -> "Labels":
        """Refuses an unknown node by name."""
        rows = np.full((len(labels), 3), (NOBODY, NOBODY, verdict), np.int32)
        for side, graph in enumerate(graphs):
            nodes = {
                at: node for at, label in enumerate(labels) if (node := label[side]) is not None
            }
            rows[list(nodes), side] = graph.locate(nodes.values(), SIDES[side])
        return cls(rows)

    def __len__(self) -> int:
        return len(self.table)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and np.array_equal(self.table, other.table)

    def __or__(self, other: "Labels") -> "Labels":
        return Labels(self.table, other.table)

    def __sub__(self, other: "Labels") -> "Labels":
        return Labels(self.table[~np.isin(self._keys, other._keys)])

    def pairs(self, verdict: Verdict) -> np.ndarray:
        """Rows of (left, right)."""
        return self.table[(self.table[:, 2] == verdict) & (self.table != NOBODY).all(axis=1), :2]

    @cached_property
    def rows(self) -> np.ndarray:
        """The matches and the exclusives, which settle their nodes, as rows of (left, right)."""
        return self.table[self.table[:, 2] == Verdict.MATCH, :2]

    @cached_property
    def matches(self) -> np.ndarray:
        """A node may have several partners."""
        return self.pairs(Verdict.MATCH)

    @cached_property
    def barred(self) -> np.ndarray:
        """The pairs that were said not to match."""
        return self.table[self.table[:, 2] != Verdict.MATCH, :2]

    @cached_property
    def exclusive(self) -> list[np.ndarray]:
        return [self.rows[self.rows[:, 1 - side] == NOBODY, side] for side in (0, 1)]

    def unlabelled(self, graphs: Graphs) -> list[np.ndarray]:
        """For each side, a mask of the nodes that still need an answer."""
        masks = [np.ones(len(graph), bool) for graph in graphs]
        for mask, nodes in zip(masks, self.rows.T, strict=True):
            mask[nodes[nodes != NOBODY]] = False
        return masks

    def among(self, masks: list[np.ndarray]) -> "Labels":
        """The matches whose two nodes are both in the masks."""
        return Labels(self.matches[masks[0][self.matches[:, 0]] & masks[1][self.matches[:, 1]]])

    def named(self, graphs: Graphs) -> list[Label]:
        left, right = (graph.nodes for graph in graphs)
        return [
            Label(None if i == NOBODY else left[i], None if j == NOBODY else right[j])
            for i, j in self.rows.tolist()
        ]

    def check(self, graphs: Graphs) -> None:
        """Refuses, by name, a pair with two verdicts, or a node both matched and exclusive."""
        for at in np.flatnonzero(np.diff(pair_keys(self.table + 1)) == 0):
            left, right, verdict = self.table[at]
            verdicts = (Verdict(each).name.lower() for each in (verdict, self.table[at + 1, 2]))
            raise Conflict(
                f"The pair of {graphs[0].nodes[left]!r} and {graphs[1].nodes[right]!r} has two "
                f"verdicts: {' and '.join(verdicts)}. Leave out or remove the one that is wrong."
            )
        for side, graph in enumerate(graphs):
            for both in np.intersect1d(self.matches[:, side], self.exclusive[side]):
                partner = self.matches[self.matches[:, side] == both][0, 1 - side]
                raise Conflict(
                    f"The {SIDES[side]} node {graph.nodes[both]!r} cannot both match "
                    f"{graphs[1 - side].nodes[partner]!r} and be exclusive. "
                    "Leave out or remove the label that is wrong."
                )
