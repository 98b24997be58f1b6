"""Reads JSON-LD and OBO Graphs JSON."""

import io
import re
from collections.abc import Iterator

import msgspec
from pyoxigraph import RdfFormat

from kb.plumbing import decode_json
from kb.schema import Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources.rdf import read_rdf
from kb.vocabulary import DEPRECATED, LABEL, PROPERTIES, SUBCLASS, TYPE, Role, expand, obo_iri

# No remote context is ever fetched, but this one is common and amounts to little.
_SCHEMA_ORG = re.compile(rb'("@context"\s*:\s*\[?\s*)"https?://schema\.org/?"')
_SCHEMA_ORG_INLINE = rb'\1{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'
_KEYWORD = re.compile(rb'"@(?:context|id|graph)"\s*:')
_NODE_TYPES = {
    "CLASS": expand("owl:Class"),
    "PROPERTY": expand("rdf:Property"),
    "INDIVIDUAL": expand("owl:NamedIndividual"),
}
_EDGES = {"is_a": SUBCLASS, "type": TYPE, "subPropertyOf": PROPERTIES[Role.SUBPROPERTY][0]}


class _Value(msgspec.Struct):
    val: str = ""
    pred: str = ""


class _Meta(msgspec.Struct, rename="camel"):
    definition: _Value | None = None
    comments: list[str] = []
    synonyms: list[_Value] = []
    xrefs: list[_Value] = []
    basic_property_values: list[_Value] = []
    deprecated: bool = False


class _Node(msgspec.Struct):
    id: str
    lbl: str | None = None
    type: str | None = None
    meta: _Meta | None = None


class _Edge(msgspec.Struct):
    sub: str
    pred: str
    obj: str


class _Graph(msgspec.Struct):
    nodes: list[_Node] = []
    edges: list[_Edge] = []


class _Document(msgspec.Struct):
    graphs: list[_Graph]


def read_json(data: bytes, settings: KnowledgeBaseSettings) -> Iterator[Statement]:
    if b'"graphs"' in data and b'"nodes"' in data:
        return _obo_graphs(decode_json(data, _Document, "its OBO Graphs JSON", ValueError))
    if _KEYWORD.search(data):
        inlined = io.BytesIO(_SCHEMA_ORG.sub(_SCHEMA_ORG_INLINE, data))
        return read_rdf(inlined, RdfFormat.JSON_LD, settings.base_iri, settings.graphs)
    if b'"labels"' in data and b'"claims"' in data:
        raise ValueError(
            "it is in Wikibase's own JSON format; download the entities as Turtle (.ttl), "
            "or give https://query.wikidata.org/sparql as the source"
        )
    decode_json(data, msgspec.Raw, "it", ValueError)
    raise ValueError(
        "it is JSON, but neither JSON-LD (it has no @context) nor OBO Graphs; save it as a table"
    )


def _obo_graphs(document: _Document) -> Iterator[Statement]:
    for graph in document.graphs:
        for node in graph.nodes:
            subject, meta = obo_iri(node.id), node.meta or _Meta()
            if node.type in _NODE_TYPES:
                yield subject, TYPE, _NODE_TYPES[node.type], None
            texts = [
                (LABEL, node.lbl),
                (expand("obo:IAO_0000115"), meta.definition and meta.definition.val),
                (DEPRECATED, "true" if meta.deprecated else ""),
                *((expand("rdfs:comment"), comment) for comment in meta.comments),
                *((expand(f"oboInOwl:{each.pred}"), each.val) for each in meta.synonyms),
                *((expand("oboInOwl:hasDbXref"), each.val) for each in meta.xrefs),
                *((each.pred, each.val) for each in meta.basic_property_values),
            ]
            yield from ((subject, predicate, text, "") for predicate, text in texts if text)
        for edge in graph.edges:
            yield (
                obo_iri(edge.sub),
                _EDGES.get(edge.pred) or obo_iri(edge.pred),
                obo_iri(edge.obj),
                None,
            )
