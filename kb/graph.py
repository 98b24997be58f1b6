"""A knowledge base as a graph, for alignment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kb.builder import EntityBuilder
from kb.entity import Entity
from kb.guessing import name_in_iri
from kb.index.local import Index
from kb.vocabulary import BUILT_IN

LINKS = "links.jsonl"
_Link = tuple[str, str, str, bool]


@dataclass(frozen=True)
class Graph:
    entities: list[Entity]
    triples: list[tuple[str, str, str]]
    """Head, relation and tail, where both ends are entities."""
    same_as: list[tuple[str, str]]
    """An entity, and an IRI here or elsewhere that is stated to be the same thing."""
    warnings: list[str]

    @classmethod
    def of(cls, entities: list[Entity], links: list[_Link], warnings: list[str]) -> "Graph":
        triples = [(head, relation, tail) for head, relation, tail, same in links if not same]
        same_as = [(head, tail) for head, _, tail, same in links if same]
        return cls(entities, triples, same_as, warnings)

    @property
    def names(self) -> dict[str, str]:
        return {entity.iri: entity.label for entity in self.entities if entity.labels}


def encode_links(links: Iterable[_Link]) -> Iterator[bytes]:
    return (msgspec.json.encode(link) + b"\n" for link in links)


def read_graph(folder: Path) -> Graph:
    """From an index, which holds only what has a name."""
    links = msgspec.json.Decoder(_Link).decode_lines((folder / LINKS).read_bytes())
    return Graph.of(list(Index(folder)), links, [])


def build_graph(builder: EntityBuilder) -> Graph:
    """With properties and nameless nodes too. Where few state a name, any IRI is a node."""
    nodes = builder.nodes()
    entities = list(builder.entities(nodes))
    stated = sum(each.labels not in ((), (name_in_iri(each.iri),)) for each in entities)
    if 2 * stated < len(entities):
        ends = {end for each in entities for end in (*each.parents, *each.related)}
        ends -= nodes | builder.deprecated | builder.holders
        ends.difference_update(*(each.same_as for each in entities))
        ends = {end for end in ends if not end.startswith(BUILT_IN)}
        entities = [_named(each) for each in (*entities, *(Entity(end, ()) for end in ends))]
        nodes |= ends
    warnings = list(builder.warnings)
    if builder.deprecated:
        warnings.append(f"Left out as deprecated: {len(builder.deprecated):,}")
    return Graph.of(entities, list(builder.links(nodes)), warnings)


def _named(entity: Entity) -> Entity:
    name = not entity.labels and name_in_iri(entity.iri)
    return msgspec.structs.replace(entity, labels=(name,)) if name else entity
