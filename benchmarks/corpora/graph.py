"""A knowledge base in the making."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from benchmarks.corpora.files import write

SKOS = "http://www.w3.org/2004/02/skos/core#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
SCHEMA = "http://schema.org/"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
LABEL, ALIAS, BROADER = f"{SKOS}prefLabel", f"{SKOS}altLabel", f"{SKOS}broader"
COMMENT = f"{RDFS}comment"

Value = str | int | NamedNode


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def state(self, iri: str, predicate: str, *values: Value | None) -> None:
        """Empty and repeated values are dropped, and so is an alias that repeats the label."""
        stated = self.nodes[iri][predicate]
        for value in values:
            value = " ".join(value.split()) if isinstance(value, str) else value
            repeats = predicate == ALIAS and value == self.label(iri)
            if value and not repeats and value not in stated:
                stated.append(value)

    def entity(self, iri: str, kind: str, label: str, description: str = "") -> None:
        """Where an entity is met twice, its first kind, label and description stand."""
        stated: dict[str, Value] = {TYPE: NamedNode(kind), LABEL: label, COMMENT: description}
        for predicate, value in stated.items():
            if not self.nodes[iri][predicate]:
                self.state(iri, predicate, value)

    def label(self, iri: str) -> str:
        return self.nodes[iri][LABEL][0]

    def known(self, iri: str) -> str | None:
        return iri if iri in self.nodes else None

    def write(self, path: Path) -> None:
        statements = (
            (iri, predicate, value)
            for iri, node in sorted(self.nodes.items())
            for predicate, values in node.items()
            for value in (sorted(values, key=as_written) if predicate == ALIAS else values)
        )
        write_turtle(path, statements)


def as_written(name: str) -> str:
    return str(Literal(name))


def write_turtle(path: Path, statements: Iterable[tuple[str, str, Value]]) -> None:
    triples = (
        Triple(NamedNode(iri), NamedNode(p), v if isinstance(v, NamedNode) else Literal(v))
        for iri, p, v in statements
    )
    write(path, serialize(triples, format=RdfFormat.TURTLE, prefixes={"skos": SKOS}) or b"")
