"""Reads corpora in the NLP Interchange Format, as INCEpTION and GERBIL write it."""

import codecs
from collections import defaultdict
from collections.abc import Callable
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


def _refuse(fault: str) -> None:
    raise InvalidInput(fault)


def read_nif(
    *paths: Path, no_entity: tuple[str, ...] = _NO_ENTITY, report: Callable[[str], None] = _refuse
) -> list[Document]:
    """One document for each context of each file, in the order of their IRIs.

    A link that starts with one of `no_entity` says that the knowledge base lacks the entity. An
    annotation that cannot be placed is left out, and `report` is told why.
    """
    files = {path: _nodes(path) for path in paths}
    texts = {
        (path, iri): node[f"{_NIF}isString"][0]
        for path, nodes in files.items()
        for iri, node in sorted(nodes.items())
        if f"{_NIF}isString" in node
    }
    homes = {iri: path for path, iri in reversed(texts)}
    mentions: dict[tuple[Path, str], dict[str, _Node]] = defaultdict(dict)
    for path, nodes in files.items():
        for iri, node in nodes.items():
            for unit in node.get(f"{_NIF}annotationUnit", ()):
                links = nodes.get(unit, {}).get(f"{_ITS}taIdentRef", ())
                node.setdefault(f"{_ITS}taIdentRef", []).extend(links)
            if _is_mention(node):
                context = node.get(f"{_NIF}referenceContext", [""])[0]
                home = path if (path, context) in texts else homes.get(context)
                if home:
                    mentions[home, context][iri] = node
                else:
                    report(f"{path}: <{iri}> is left out, since its text is in none of the files.")
    documents = []
    for (path, iri), written in texts.items():
        nodes = mentions[path, iri]
        text, spans, faults = _placed(written, nodes)
        for faulty, fault in faults.items():
            report(f"{path}: <{faulty}> is left out, since {fault}.")
        found = (_annotation(text, no_entity, span, nodes[key]) for key, span in spans.items())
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


def _is_mention(node: _Node) -> bool:
    described = node.keys() & {f"{_ITS}taIdentRef", f"{_ITS}taClassRef"}
    placed = node.keys() & {f"{_NIF}referenceContext", f"{_NIF}beginIndex"}
    return bool(placed and (described or _MENTION_TYPES.intersection(node.get(_TYPE, ()))))


def _placed(
    written: str, mentions: dict[str, _Node]
) -> tuple[str, dict[str, list[int]], dict[str, str]]:
    """The text, spans and faults in the reading under which the most spans spell their anchors.

    The standard counts code points, but tools written in Java count UTF-16 units. And a file that
    was saved on Windows may have gained carriage returns that its offsets do not count.
    """
    length = Offsets(written).units
    stated, faults = {}, {}
    for iri, node in mentions.items():
        try:
            begin, end = (int(node[f"{_NIF}{name}"][0]) for name in ("beginIndex", "endIndex"))
        except (KeyError, ValueError):
            faults[iri] = "it needs a nif:beginIndex and a nif:endIndex"
            continue
        if 0 <= begin <= end <= length:
            stated[iri] = begin, end
        else:
            faults[iri] = "its offsets lie outside its text"
    units = np.array(list(stated.values()), np.int32).reshape(-1, 2)
    readings = [
        (text, {iri: span for iri, span in pairs if _spells(mentions[iri], text, *span)})
        for text in dict.fromkeys((written, written.replace("\r\n", "\n")))
        for spans in (units, Offsets(text).to_points(units))
        for pairs in [zip(stated, spans.tolist(), strict=True)]
    ]
    text, placed = max(readings, key=lambda reading: len(reading[1]))
    misplaced = "the text at its offsets is not its nif:anchorOf"
    return text, placed, faults | {iri: misplaced for iri in stated if iri not in placed}


def _annotation(
    text: str, no_entity: tuple[str, ...], span: list[int], node: _Node
) -> Annotation | None:
    if not (surface := text[slice(*span)].strip()):
        return None
    begin = text.index(surface, span[0])
    links = {iri for iri in node.get(f"{_ITS}taIdentRef", ()) if not iri.startswith(no_entity)}
    return Annotation(begin, begin + len(surface), tuple(sorted(links)))


def _spells(node: _Node, text: str, begin: int, end: int) -> bool:
    anchors = node.get(f"{_NIF}anchorOf", ())
    return end <= len(text) and all(one.split() == text[begin:end].split() for one in anchors)
