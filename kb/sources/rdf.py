"""Streams the statements of an RDF document."""

from collections.abc import Collection, Iterator
from typing import IO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kb.schema import Statement
from kb.vocabulary import LITERAL_FORM, ON_PROPERTY, PLAIN_LABELS, SOME_VALUES, SUBCLASS

_INDIRECT = frozenset({LITERAL_FORM, ON_PROPERTY, SOME_VALUES, *PLAIN_LABELS})


def read_rdf(
    stream: IO[bytes], syntax: RdfFormat, base_iri: str | None, graphs: Collection[str] = ()
) -> Iterator[Statement]:
    """Blank nodes are left out, once the labels and restrictions that they hold are unwrapped."""
    wanted = {NamedNode(graph) for graph in graphs}
    seen: set[object] = set()
    wrappers: list[tuple[str, str, str]] = []
    parts: dict[tuple[str, str], tuple[str, str | None]] = {}
    # Lenient, because published data is full of IRIs that a strict parser refuses.
    for quad in parse(stream, syntax, base_iri=base_iri, lenient=True):
        if wanted:
            seen.add(quad.graph_name)
            if quad.graph_name not in wanted:
                continue
        subject, predicate, term = quad.subject, quad.predicate.value, quad.object
        if isinstance(term, Literal):
            language: str | None = term.language or ""
        elif isinstance(term, NamedNode):
            language = None
        elif isinstance(term, BlankNode):
            if isinstance(subject, NamedNode) and (predicate == SUBCLASS or predicate in _INDIRECT):
                wrappers.append((subject.value, predicate, term.value))
            continue
        else:
            continue
        if predicate not in _INDIRECT:
            if isinstance(subject, NamedNode):
                yield subject.value, predicate, term.value, language
        elif predicate in PLAIN_LABELS and isinstance(subject, NamedNode):
            wrappers.append((subject.value, predicate, term.value))
        elif isinstance(subject, NamedNode | BlankNode):
            parts[subject.value, predicate] = term.value, language

    if wanted and not wanted & seen:
        others = sorted(str(graph) for graph in seen if isinstance(graph, NamedNode))
        raise ValueError(f"it has none of the graphs. It has: {', '.join(others[:10]) or 'none'}")
    for iri, predicate, node in wrappers:
        if predicate in PLAIN_LABELS and (node, LITERAL_FORM) in parts:
            yield iri, PLAIN_LABELS[predicate], *parts[node, LITERAL_FORM]
        elif (node, ON_PROPERTY) in parts and (node, SOME_VALUES) in parts:
            yield iri, parts[node, ON_PROPERTY][0], *parts[node, SOME_VALUES]
