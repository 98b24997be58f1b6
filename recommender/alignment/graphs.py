"""One side of a task: a record for each node, and the triples between nodes as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import msgspec
import numpy as np

from kb.guessing import local_name
from kb.schema import NameSources
from recommender.errors import InvalidInput, TooLarge

SIDES = ("left", "right")
MAX_NODE_LENGTH = 2_000
MAX_NAME_LENGTH = 500
# What a record holds beside its literals, where it is treated as a field.
NAME, TYPE, DESCRIPTION = "(name)", "(type)", "description"


class Record(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What a source says of a node. Tasks store it by position, so add fields at the end only."""

    labels: tuple[str, ...] = ()
    """Preferred names in every language, the one to display first."""
    aliases: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    description: str = ""
    literals: tuple[tuple[str, str], ...] = ()
    """Field and value. A field is a column's heading or a property's IRI."""

    @classmethod
    def named(cls, name: str) -> "Record":
        return cls((name[:MAX_NAME_LENGTH],)) if (name := name.strip()) else cls()

    @property
    def names(self) -> tuple[str, ...]:
        return self.labels + self.aliases

    @property
    def fields(self) -> tuple[tuple[str, str], ...]:
        """The literals, and the description as one of them."""
        return self.literals + (((DESCRIPTION, self.description),) if self.description else ())


class _Stored(msgspec.Struct, array_like=True):
    nodes: list[str]
    records: list[Record | str]
    """Format 1 held a name in the place of each record."""
    relations: list[str]
    triples: bytes
    same_as: list[tuple[str, str]] = []
    left_out: list[str] = []
    name_sources: NameSources = {}


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: list[str]
    """Sorted, so that the order of the input changes nothing."""
    records: list[Record]
    relations: list[str]
    triples: np.ndarray
    """Distinct rows of (head, relation, tail), as positions in `nodes` and `relations`."""
    same_as: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of ids, here or elsewhere, that the source states to be the same thing."""
    left_out: list[str] = field(default_factory=list)
    """Sentences on what the source holds and the graph does not."""
    name_sources: NameSources = field(default_factory=dict)
    """They can be chosen to name the nodes, and are not compared a second time as fields."""

    @classmethod
    def from_triples(
        cls, triples: Sequence[Sequence[str]], records: Mapping[str, Record | str] | None = None
    ) -> "Graph":
        """A node that has a record, or just a name, belongs even if no triple mentions it."""
        records = records or {}
        heads, predicates, tails = ([triple[part] for triple in triples] for part in range(3))
        nodes = sorted(set(chain(heads, tails, records)))
        _check_nodes(nodes)
        relations = sorted(set(predicates))
        node_at, relation_at = _positions(nodes), _positions(relations)
        columns = (heads, node_at), (predicates, relation_at), (tails, node_at)
        rows = np.column_stack(
            [np.fromiter(map(at.__getitem__, column), np.int32) for column, at in columns]
        )
        rows = rows[np.lexsort(rows.T[::-1])]
        distinct = rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)]
        return cls(nodes, _as_records(records.get(node, "") for node in nodes), relations, distinct)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def names(self) -> list[str]:
        """The one to display for each node; empty where it has none."""
        return [record.labels[0] if record.labels else "" for record in self.records]

    @cached_property
    def positions(self) -> dict[str, int]:
        return _positions(self.nodes)

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many triples each node takes part in."""
        return np.bincount(self.triples[:, ::2].ravel(), minlength=len(self))

    def locate(self, nodes: Iterable[str], side: str) -> np.ndarray:
        try:
            return np.fromiter(map(self.positions.__getitem__, nodes), np.int32)
        except KeyError as error:
            raise InvalidInput(f"The {side} graph has no node {error.args[0]!r}.") from None

    def without(self, removed: np.ndarray) -> "Graph":
        """The same nodes, with every triple that touches one of `removed` gone."""
        kept = ~np.isin(self.triples[:, ::2], removed).any(axis=1)
        return replace(self, triples=self.triples[kept])

    def structure_only(self) -> "Graph":
        return replace(self, records=[Record()] * len(self))

    def to_bytes(self) -> bytes:
        triples = self.triples.astype("<i4").tobytes()
        parts = self.nodes, self.records, self.relations, triples, self.same_as, self.left_out
        return msgspec.msgpack.encode((*parts, self.name_sources))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Graph":
        stored = msgspec.msgpack.decode(data, type=_Stored)
        triples = np.frombuffer(stored.triples, "<i4").reshape(-1, 3)
        records = _as_records(stored.records)
        notes = stored.same_as, stored.left_out, stored.name_sources
        return cls(stored.nodes, records, stored.relations, triples, *notes)


Graphs = tuple[Graph, Graph]


def check_size(side: str, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise TooLarge(
            f"The {side} graph has {count:,} {what}; the limit is {limit:,} (limits.graph_{what})."
        )


def short_name(term: str) -> str:
    """The last part of an IRI, or of each IRI in a path. A heading stays as it is."""
    return " ".join(map(local_name, term.split(" ")))


def _as_records(records: Iterable[Record | str]) -> list[Record]:
    return [Record.named(each) if isinstance(each, str) else each for each in records]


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
