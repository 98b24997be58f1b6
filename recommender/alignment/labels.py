"""What people have decided about nodes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.alignment.graphs import SIDES, Graphs
from recommender.errors import Conflict

NOBODY = -1


class Label(NamedTuple):
    """A match or, with one side missing, an exclusive node: one that has no partner."""

    left: str | None
    right: str | None

    @classmethod
    def exclusive(cls, side: int, node: str) -> "Label":
        return cls(None, node) if side else cls(node, None)


class Labels:
    """A set of labels as rows of (left, right) positions, with NOBODY opposite an exclusive."""

    def __init__(self, *parts: np.ndarray) -> None:
        rows = np.concatenate([np.empty((0, 2), np.int32), *parts], dtype=np.int32)
        self._keys, first = np.unique((rows + 1) @ np.array([1 << 32, 1]), return_index=True)
        self.rows = rows[first]

    @classmethod
    def locate(cls, labels: Sequence[Label], graphs: Graphs) -> "Labels":
        """Refuses an unknown node by name."""
        rows = np.full((len(labels), 2), NOBODY, np.int32)
        for side, graph in enumerate(graphs):
            nodes = {
                at: node for at, label in enumerate(labels) if (node := label[side]) is not None
            }
            rows[list(nodes), side] = graph.locate(nodes.values(), SIDES[side])
        return cls(rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and np.array_equal(self.rows, other.rows)

    def __or__(self, other: "Labels") -> "Labels":
        return Labels(self.rows, other.rows)

    def __sub__(self, other: "Labels") -> "Labels":
        return Labels(self.rows[~np.isin(self._keys, other._keys)])

    @cached_property
    def matches(self) -> np.ndarray:
        """A node may have several partners."""
        return self.rows[(self.rows != NOBODY).all(axis=1)]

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
        """Refuses, by name, a node that is both matched and exclusive."""
        for side, graph in enumerate(graphs):
            for both in np.intersect1d(self.matches[:, side], self.exclusive[side]):
                partner = self.matches[self.matches[:, side] == both][0, 1 - side]
                raise Conflict(
                    f"The {SIDES[side]} node {graph.nodes[both]!r} cannot both match "
                    f"{graphs[1 - side].nodes[partner]!r} and be exclusive. "
                    "Leave out or remove the label that is wrong."
                )
