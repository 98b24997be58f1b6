"""Streams the statements of an RDF document."""

import uuid
from collections.abc import Collection, Iterator
from typing import IO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kb.schema import BLANK, Statement
from kb.vocabulary import ON_PROPERTY, SOME_VALUES, SUBCLASS, expand

_AXIOM = NamedNode(expand("owl:Axiom"))


def read_rdf(
    stream: IO[bytes], syntax: RdfFormat, base_iri: str | None, graphs: Collection[str] = ()
) -> Iterator[Statement]:
    """Of a blank node, only its texts are read, or the restriction that it stands for."""
    wanted = {NamedNode(graph) for graph in graphs}
    seen: set[object] = set()
    blank = BLANK + uuid.uuid4().hex[:6]  # Their names hold within one document.
    restricted: list[tuple[str, str]] = []
    restrictions: dict[tuple[str, str], str] = {}
    # Lenient, because published data is full of IRIs that a strict parser refuses.
    for quad in parse(stream, syntax, base_iri=base_iri, lenient=True):
        if wanted:
            seen.add(quad.graph_name)
            if quad.graph_name not in wanted:
                continue
        subject, predicate, term = quad.subject, quad.predicate.value, quad.object
        if isinstance(subject, NamedNode):
            if isinstance(term, Literal):
                yield subject.value, predicate, term.value, term.language or ""
            elif isinstance(term, NamedNode):
                yield subject.value, predicate, term.value, None
            elif isinstance(term, BlankNode) and predicate == SUBCLASS:
                restricted.append((subject.value, term.value))
            elif isinstance(term, BlankNode):
                yield subject.value, predicate, blank + term.value, None
        elif isinstance(subject, BlankNode):
            if isinstance(term, Literal):
                yield blank + subject.value, predicate, term.value, term.language or ""
            elif term == _AXIOM:  # It may have a label, yet is no thing.
                yield blank + subject.value, predicate, _AXIOM.value, None
            elif isinstance(term, NamedNode) and predicate in (ON_PROPERTY, SOME_VALUES):
                restrictions[subject.value, predicate] = term.value

    if wanted and not wanted & seen:
        others = sorted(str(graph) for graph in seen if isinstance(graph, NamedNode))
        raise ValueError(f"it has none of the graphs. It has: {', '.join(others[:10]) or 'none'}")
    for iri, node in restricted:
        if (node, ON_PROPERTY) in restrictions and (node, SOME_VALUES) in restrictions:
            yield iri, restrictions[node, ON_PROPERTY], restrictions[node, SOME_VALUES], None
