"""A side from a knowledge base, a file or a list of triples."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import msgspec

from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.graph import Graph as KnowledgeBase
from kb.graph import build_graph
from kb.settings import KnowledgeBaseSettings
from kb.sources import files
from kb.tabular import SEPARATED, WORKBOOKS
from kb.vocabulary import expand
from recommender.alignment import tables
from recommender.alignment.graphs import (
    MAX_NAME_LENGTH,
    SIDES,
    Graph,
    Graphs,
    Record,
    check_size,
    short_name,
)
from recommender.alignment.labels import Label, Labels
from recommender.errors import InvalidInput

IDENTITIES = frozenset(
    form for short in ("owl:sameAs", "skos:exactMatch") for form in (short, expand(short))
)
# An identifier that more nodes claim is a placeholder, not an identity.
_MOST_CLAIMANTS = 5
_PART_FIELDS = "given name", "family name", "particle", "honorific"


def from_triples(
    triples: Iterable[Sequence[str]], names: Mapping[str, Record | str] | None = None
) -> Graph:
    links, same_as = [], []
    for head, relation, tail in triples:
        if relation in IDENTITIES:
            same_as.append((head, tail))
        else:
            links.append((head, relation, tail))
    return replace(Graph.from_triples(links, names), same_as=same_as)


def from_knowledge_base(source: KnowledgeBase, names: Mapping[str, str] | None = None) -> Graph:
    """`names` go before the knowledge base's own."""
    records = {entity.iri: _record(entity) for entity in source.entities}
    for node, name in (names or {}).items():
        own = records.get(node, Record())
        labels = tuple(dict.fromkeys(Record.named(name).labels + own.labels))
        records[node] = msgspec.structs.replace(own, labels=labels)
    graph = Graph.from_triples(source.triples, records)
    # An index keeps the parts of a name, but not their columns or properties.
    parts = {
        entity.iri: {_PART_FIELDS[part]: text for part, text in reversed(entity.name_parts)}
        for entity in source.entities
        if entity.name_parts
    }
    return replace(graph, same_as=source.same_as, left_out=source.warnings, name_sources=parts)


def read_file(path: Path, names: Path | None = None) -> Graph:
    """Any file that serves as a knowledge base, or a table of triples. `names` is a table."""
    notes: list[str] = []
    given: dict[str, str] = {}
    if names:
        with _reading(names):
            given = tables.read_names(names, notes.append)
    with _reading(path):
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if (
            suffix in (*SEPARATED, *WORKBOOKS, "")
            and path.is_file()
            and tables.holds_triples(path, notes.append)
        ):
            triples, own = tables.read_triples(path, notes.append)
            graph = from_triples(triples, own | given or _readable_ids(triples))
        else:
            settings = KnowledgeBaseSettings(source=str(path))
            builder = files.read_file(settings, lambda _: None, records=True)
            if not (source := build_graph(builder)).entities:
                raise ValueError(f"it holds nothing to align. {builder.why_empty()}")
            named_by = {entity.iri: builder.name_sources(entity.iri) for entity in source.entities}
            graph = replace(from_knowledge_base(source, given), name_sources=named_by)
    return replace(graph, left_out=[f"{note.rstrip('.')}." for note in notes + graph.left_out])


def check_limits(graphs: Graphs, most_triples: int, most_nodes: int) -> None:
    for side, graph in zip(SIDES, graphs, strict=True):
        check_size(side, "triples", len(graph.triples), most_triples)
        check_size(side, "nodes", len(graph), most_nodes)


def stated_matches(graphs: Graphs) -> Labels:
    """Nodes that either graph says are the same, that have one IRI, or that share a third one."""
    holders: list[defaultdict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
    for graph, held in zip(graphs, holders, strict=True):
        for node in graph.nodes:
            if "://" in node or node.startswith("urn:"):
                held[node].add(node)
        for node, other in graph.same_as + [link[::-1] for link in graph.same_as]:
            if node in graph.positions:
                held[other].add(node)
    left, right = (graph.positions for graph in graphs)
    matches = [Label(a, b) for a, b in graphs[0].same_as if a in left and b in right]
    matches += [Label(a, b) for b, a in graphs[1].same_as if a in left and b in right]
    for iri in holders[0].keys() & holders[1].keys():
        if max(len(holders[0][iri]), len(holders[1][iri])) <= _MOST_CLAIMANTS:
            matches += [Label(*pair) for pair in product(holders[0][iri], holders[1][iri])]
    return Labels.locate(matches, graphs)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it, and not the folder of an upload."""
    try:
        yield
    except KnowledgeBaseError as error:
        raise InvalidInput(str(error).replace(str(path), path.name)) from None
    except (OSError, ValueError, InvalidInput) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidInput(f"{path.name} cannot be read: {reason}") from None


def _readable_ids(triples: Sequence[Sequence[str]]) -> dict[str, str]:
    """Ids such as "Berlin" or ".../Ada_Lovelace" serve as names; "Q64" or "1207" would mislead."""
    nodes = {node for triple in triples if triple[1] not in IDENTITIES for node in triple[::2]}
    names = {node: short_name(node).replace("_", " ") for node in nodes}
    coded = sum(bool(re.search(r"\d", name)) for name in names.values())
    return names if 2 * coded < len(names) else {}


def _record(entity: Entity) -> Record:
    labels, aliases = (
        tuple(name[:MAX_NAME_LENGTH] for name in names) for names in (entity.labels, entity.aliases)
    )
    return Record(labels, aliases, entity.types, entity.description, entity.literals)
