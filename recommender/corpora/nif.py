"""Reads corpora in the NLP Interchange Format, as INCEpTION and GERBIL write it."""

import codecs
from collections import defaultdict
from functools import partial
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
    documents = []
    for iri in sorted(texts):
        text, spans = _placed(texts[iri], mentions[iri], path)
        found = map(partial(_annotation, text, no_entity), spans, mentions[iri].values())
        annotations = tuple(sorted(set(filter(None, found))))
        documents.append(Document(text, annotations, name=iri.partition("#")[0]))
    return documents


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


def _placed(written: str, mentions: dict[str, _Node], path: Path) -> tuple[str, list[list[int]]]:
    """The text and the spans, in the first reading under which each span spells its anchor.

    The standard counts code points, but tools written in Java count UTF-16 units. And a file that
    was saved on Windows may have gained carriage returns that its offsets do not count.
    """
    length = Offsets(written).units
    stated = [_offsets(iri, node, length, path) for iri, node in mentions.items()]
    units = np.array(stated, np.int32).reshape(-1, 2)
    faults = []
    for text in dict.fromkeys((written, written.replace("\r\n", "\n"))):
        for spans in (units.tolist(), Offsets(text).to_points(units).tolist()):
            misplaced = [
                iri
                for (iri, node), (begin, end) in zip(mentions.items(), spans, strict=True)
                if end > len(text) or not _spells(node, text[begin:end])
            ]
            if not misplaced:
                return text, spans
            faults.append(misplaced)
    raise InvalidInput(
        f"{path}: the text at the offsets of <{min(faults, key=len)[0]}> is not its nif:anchorOf."
        " Was the text edited?"
    )


def _annotation(
    text: str, no_entity: tuple[str, ...], span: list[int], node: _Node
) -> Annotation | None:
    if not (surface := text[slice(*span)].strip()):
        return None
    begin = text.index(surface, span[0])
    links = {iri for iri in node.get(f"{_ITS}taIdentRef", ()) if not iri.startswith(no_entity)}
    return Annotation(begin, begin + len(surface), tuple(sorted(links)))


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
