"""A knowledge graph as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import msgspec
import numpy as np

from kb.names import name_key
from recommender.errors import InvalidInput, TooLarge

SIDES = ("left", "right")
MAX_NODE_LENGTH = 2_000
MAX_NAME_LENGTH = 500


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: list[str]
    """Sorted, so that the order of the input changes nothing."""
    names: list[str]
    """One for each node; empty where it has none."""
    relations: list[str]
    triples: np.ndarray
    """Distinct rows of (head, relation, tail), as positions in `nodes` and `relations`."""

    @classmethod
    def from_triples(
        cls, triples: Sequence[Sequence[str]], names: Mapping[str, str] | None = None
    ) -> "Graph":
        """A node that has a name belongs to the graph even if no triple mentions it."""
        names = names or {}
        heads, predicates, tails = ([triple[part] for triple in triples] for part in range(3))
        nodes = sorted(set(chain(heads, tails, names)))
        _check_nodes(nodes)
        relations = sorted(set(predicates))
        node_at, relation_at = _positions(nodes), _positions(relations)
        columns = (heads, node_at), (predicates, relation_at), (tails, node_at)
        rows = np.column_stack(
            [np.fromiter(map(at.__getitem__, column), np.int32) for column, at in columns]
        )
        rows = rows[np.lexsort(rows.T[::-1])]
        distinct = rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)]
        shown = [names.get(node, "").strip()[:MAX_NAME_LENGTH] for node in nodes]
        return cls(nodes, shown, relations, distinct)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def positions(self) -> dict[str, int]:
        return _positions(self.nodes)

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many triples each node takes part in."""
        return np.bincount(self.triples[:, ::2].ravel(), minlength=len(self))

    @cached_property
    def keys(self) -> list[str]:
        """What a search compares: each node's folded name or, if it has none, its id."""
        return [name_key(name or node) for name, node in zip(self.names, self.nodes, strict=True)]

    def locate(self, nodes: Iterable[str], side: str) -> np.ndarray:
        try:
            return np.fromiter(map(self.positions.__getitem__, nodes), np.int32)
        except KeyError as error:
            raise InvalidInput(f"The {side} graph has no node {error.args[0]!r}.") from None

    def without(self, removed: np.ndarray) -> "Graph":
        """The same nodes, with every triple that touches one of `removed` gone."""
        kept = ~np.isin(self.triples[:, ::2], removed).any(axis=1)
        return Graph(self.nodes, self.names, self.relations, self.triples[kept])

    def unnamed(self) -> "Graph":
        return Graph(self.nodes, [""] * len(self), self.relations, self.triples)

    def to_bytes(self) -> bytes:
        triples = self.triples.astype("<i4").tobytes()
        return msgspec.msgpack.encode((self.nodes, self.names, self.relations, triples))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Graph":
        nodes, names, relations, triples = msgspec.msgpack.decode(data)
        return cls(nodes, names, relations, np.frombuffer(triples, "<i4").reshape(-1, 3))


Graphs = tuple[Graph, Graph]


def check_size(side: str, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise TooLarge(
            f"The {side} graph has {count:,} {what}; the limit is {limit:,} (limits.graph_{what})."
        )


def _positions(items: list[str]) -> dict[str, int]:
    return dict(zip(items, range(len(items)), strict=True))


def _check_nodes(nodes: list[str]) -> None:
    if not nodes:
        raise InvalidInput("The graph is empty: it has neither triples nor names.")
    for node in nodes:
        if not node or node != node.strip() or len(node) > MAX_NODE_LENGTH:
            raise InvalidInput(
                f"{node[:80]!r} cannot identify a node: use 1 to {MAX_NODE_LENGTH:,} characters, "
                "with no space at either end."
            )
