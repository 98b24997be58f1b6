"""Reads corpora in the NLP Interchange Format, as INCEpTION and GERBIL write it."""

import codecs
from collections import defaultdict
from pathlib import Path

import numpy as np
from pyoxigraph import RdfFormat, parse

from recommender.documents import Annotation, Document
from recommender.errors import InvalidInput
from recommender.inception.offsets import Offsets

_NIF = "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#"
_ITS = "http://www.w3.org/2005/11/its/rdf#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_MENTION_TYPES = {f"{_NIF}Phrase", f"{_NIF}EntityOccurrence"}
_NO_ENTITY = ("http://aksw.org/notInWiki/", "http://aksw.org/unknown_entity/")

_Node = dict[str, list[str]]


def read_nif(path: Path, no_entity: tuple[str, ...] = _NO_ENTITY) -> list[Document]:
    """One document for each context, in the order of their IRIs.

    A link that starts with one of `no_entity` says that the knowledge base lacks the entity.
    """
    nodes = _nodes(path)
    texts = {iri: node[f"{_NIF}isString"][0] for iri, node in nodes.items() if _is_context(node)}
    mentions: dict[str, dict[str, _Node]] = defaultdict(dict)
    for iri, node in nodes.items():
        units = [nodes.get(unit, {}) for unit in node.get(f"{_NIF}annotationUnit", ())]
        for unit in units:
            node.setdefault(f"{_ITS}taIdentRef", []).extend(unit.get(f"{_ITS}taIdentRef", ()))
        if _is_mention(node):
            context = node.get(f"{_NIF}referenceContext", [""])[0]
            if context not in texts:
                raise InvalidInput(f"{path}: the text of <{iri}> is not in this file.")
            mentions[context][iri] = node
    return [
        Document(
            texts[iri],
            _annotations(texts[iri], mentions[iri], no_entity, path),
            name=iri.partition("#")[0],
        )
        for iri in sorted(texts)
    ]


def _nodes(path: Path) -> dict[str, _Node]:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    nodes: dict[str, _Node] = defaultdict(dict)
    try:
        for quad in parse(data, RdfFormat.TURTLE, base_iri=path.absolute().as_uri(), lenient=True):
            subject, value = (getattr(term, "value", "") for term in (quad.subject, quad.object))
            nodes[subject].setdefault(quad.predicate.value, []).append(value)
    except (SyntaxError, ValueError) as error:
        raise InvalidInput(f"{path} is not Turtle or N-Triples in UTF-8: {error}") from error
    return nodes


def _is_context(node: _Node) -> bool:
    return f"{_NIF}isString" in node


def _is_mention(node: _Node) -> bool:
    described = node.keys() & {f"{_ITS}taIdentRef", f"{_ITS}taClassRef"}
    placed = node.keys() & {f"{_NIF}referenceContext", f"{_NIF}beginIndex"}
    return bool(placed and (described or _MENTION_TYPES.intersection(node.get(_TYPE, ()))))


def _annotations(
    text: str, mentions: dict[str, _Node], no_entity: tuple[str, ...], path: Path
) -> tuple[Annotation, ...]:
    offsets = Offsets(text)
    stated = [_offsets(iri, node, offsets.units, path) for iri, node in mentions.items()]
    # The standard counts code points, but tools written in Java count UTF-16 units.
    converted = offsets.to_points(np.array(stated, np.int32).reshape(-1, 2)).tolist()
    for spans in (stated, converted):
        misplaced = [
            iri
            for (iri, node), (begin, end) in zip(mentions.items(), spans, strict=True)
            if end > len(text) or not _spells(node, text[begin:end])
        ]
        if not misplaced:
            break
    else:
        raise InvalidInput(
            f"{path}: the text at the offsets of <{misplaced[0]}> is not its nif:anchorOf."
            " Was the text edited, or were its line ends changed?"
        )
    annotations = set()
    for node, (begin, end) in zip(mentions.values(), spans, strict=True):
        links = {iri for iri in node.get(f"{_ITS}taIdentRef", ()) if not iri.startswith(no_entity)}
        if surface := text[begin:end].strip():
            begin = text.index(surface, begin)
            annotations.add(Annotation(begin, begin + len(surface), tuple(sorted(links))))
    return tuple(sorted(annotations))


def _offsets(iri: str, node: _Node, length: int, path: Path) -> tuple[int, int]:
    try:
        begin, end = (int(node[f"{_NIF}{name}"][0]) for name in ("beginIndex", "endIndex"))
    except (KeyError, ValueError):
        raise InvalidInput(f"{path}: <{iri}> needs a nif:beginIndex and a nif:endIndex.") from None
    if not 0 <= begin <= end <= length:
        raise InvalidInput(f"{path}: the offsets of <{iri}> lie outside its text.")
    return begin, end


def _spells(node: _Node, surface: str) -> bool:
    return all(anchor.split() == surface.split() for anchor in node.get(f"{_NIF}anchorOf", ()))
