"""A knowledge base as a graph, for alignment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from kb.entity import Entity
from kb.index.local import Index

LINKS = "links.jsonl"
_Link = tuple[str, str, str, bool]


@dataclass(frozen=True)
class Graph:
    triples: list[tuple[str, str, str]]
    """Head, relation and tail, where both ends are entities."""
    names: dict[str, str]
    """Every entity's label, by IRI."""
    same_as: list[tuple[str, str]]
    """An entity, and an IRI here or elsewhere that is stated to be the same thing."""
    entities: list[Entity] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def encode_links(links: Iterable[_Link]) -> Iterator[bytes]:
    return (msgspec.json.encode(link) + b"\n" for link in links)


def read_graph(folder: Path) -> Graph:
    links = msgspec.json.Decoder(_Link).decode_lines((folder / LINKS).read_bytes())
    entities = list(Index(folder))
    return Graph(
        entities=entities,
        triples=[(head, relation, tail) for head, relation, tail, same in links if not same],
        names=dict(sorted((entity.iri, entity.label) for entity in entities)),
        same_as=[(head, tail) for head, _, tail, same in links if same],
    )
