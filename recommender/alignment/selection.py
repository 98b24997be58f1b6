"""Showing what a side holds, and choosing its nodes and their names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from kb.guessing import guess_role
from kb.vocabulary import BROADER, PARTS, SUBCLASS, Role, expand
from kb.wording import counted
from recommender.alignment.graphs import MAX_NAME_LENGTH, Graph, Record, short_name
from recommender.errors import InvalidInput

_LISTED, _EXAMPLES = 50, 3
_FORMER_NAME = "name"


class Selection(NamedTuple):
    """Each term is an IRI, a prefixed name, the last part of an IRI, or a heading."""

    scope: Sequence[str] = ()
    """Types, or nodes by id or name. Only they and what lies below them are aligned."""
    name_fields: Sequence[str] = ()
    """Their values, in this order and joined by spaces, make a node's name."""


def select(graph: Graph, selection: Selection) -> Graph:
    if selection.scope:
        graph = _within(graph, selection.scope)
    if selection.name_fields:
        known = _name_fields(graph)
        fields = [each for term in selection.name_fields for each in _find_field(term, known)]
        records = [
            _renamed(record, graph.name_sources.get(node, {}), fields)
            for node, record in zip(graph.nodes, graph.records, strict=True)
        ]
        graph = replace(graph, records=records)
    return graph


def choices(graph: Graph) -> dict[str, Any]:
    """What a selection may name."""
    return {"types": _listed(graph, _types(graph)), "fields": _listed(graph, _name_fields(graph))}


def report(graph: Graph) -> dict[str, Any]:
    """What was read, for a person to check before labelling."""
    examples = np.unique(np.linspace(0, len(graph) - 1, _EXAMPLES).astype(int)).tolist()
    return {
        "nodes": len(graph),
        "triples": len(graph.triples),
        "named": sum(map(bool, graph.names)),
        "types": _listed(graph, _types(graph)),
        "fields": _listed(graph, _fields(graph)),
        "examples": [
            {
                "node": graph.nodes[node],
                "name": graph.names[node],
                "fields": [(short_name(f), value) for f, value in graph.records[node].fields],
            }
            for node in examples
        ],
        "left_out": graph.left_out,
    }


def _listed(graph: Graph, counts: Counter[str]) -> list[dict[str, Any]]:
    return [
        {"id": term, "name": _name_of(graph, term), "count": count}
        for term, count in counts.most_common(_LISTED)
    ]


def _within(graph: Graph, scope: Sequence[str]) -> Graph:
    hierarchy = [at for at, name in enumerate(graph.relations) if name in (BROADER, SUBCLASS)]
    children: dict[str, list[str]] = {}
    for child, _, parent in graph.triples[np.isin(graph.triples[:, 1], hierarchy)].tolist():
        children.setdefault(graph.nodes[parent], []).append(graph.nodes[child])
    known = _types(graph) + Counter({parent: len(below) for parent, below in children.items()})
    classes: set[str] = set()
    waiting = [each for term in scope for each in _find(term, known, "type or class", graph)]
    while waiting:
        classes.add(parent := waiting.pop())
        waiting += children.pop(parent, ())
    kept = np.array(
        [
            node in classes or not classes.isdisjoint(record.types)
            for node, record in zip(graph.nodes, graph.records, strict=True)
        ]
    )
    triples = graph.triples[kept[graph.triples[:, ::2]].all(axis=1)]
    triples[:, ::2] = (np.cumsum(kept) - 1)[triples[:, ::2]]
    places = np.flatnonzero(kept).tolist()
    outside = f"Outside the scope: {len(graph) - len(places):,} of {counted(len(graph), 'node')}."
    return replace(
        graph,
        nodes=[graph.nodes[node] for node in places],
        records=[graph.records[node] for node in places],
        triples=triples,
        left_out=[*graph.left_out, outside],
    )


def _renamed(record: Record, name_sources: dict[str, str], fields: list[str]) -> Record:
    """The former labels stay as a field, which counts as far as the task bears it out."""
    values = dict.fromkeys((*record.fields, *name_sources.items()))
    parts = [value for wanted in fields for field, value in values if field == wanted]
    rest = tuple(literal for literal in record.literals if literal[0] not in fields)
    former = tuple((_FORMER_NAME, label) for label in record.labels)
    labels = (" ".join(parts)[:MAX_NAME_LENGTH],) if parts else ()
    return msgspec.structs.replace(record, labels=labels, literals=former + rest)


def _find_field(term: str, known: Counter[str]) -> list[str]:
    """A part of a name is also found by another word for it, as "given name" by "Vorname"."""

    def role(field: str) -> Role:
        return (guess_role(short_name(expand(field))) or (Role.OTHER,))[0]

    try:
        return _find(term, known, "field")
    except InvalidInput:
        if role(term) in PARTS and (found := [each for each in known if role(each) is role(term)]):
            return found
        raise


def _find(term: str, known: Counter[str], what: str, graph: Graph | None = None) -> list[str]:
    if expand(term) in known:
        return [expand(term)]

    def spellings(each: str) -> Iterable[str]:
        return map(str.casefold, (short_name(each), _name_of(graph, each) if graph else each))

    if found := [each for each in known if term.strip().casefold() in spellings(each)]:
        return found
    commonest = ", ".join(short_name(each) for each, _ in known.most_common(12)) or "none"
    raise InvalidInput(f"There is no {what} {term!r}. The commonest: {commonest}.")


def _name_of(graph: Graph, term: str) -> str:
    return (term in graph.positions and graph.names[graph.positions[term]]) or short_name(term)


def _types(graph: Graph) -> Counter[str]:
    return Counter(each for record in graph.records for each in record.types)


def _fields(graph: Graph) -> Counter[str]:
    return Counter(field for record in graph.records for field in dict(record.fields))


def _name_fields(graph: Graph) -> Counter[str]:
    sources = Counter(field for node in graph.nodes for field in graph.name_sources.get(node, ()))
    return _fields(graph) | sources
