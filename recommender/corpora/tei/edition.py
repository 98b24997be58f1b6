"""The TEI files of one edition: reads them as documents, and writes links into them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kb.entity import Entity
from kb.search import KnowledgeBase
from kb.tei import POINTER_ATTRIBUTES, Element, parse_tei
from recommender.corpora.corpus import DeadPointer, Origin
from recommender.corpora.tei.convention import Convention
from recommender.corpora.tei.pointers import Directory
from recommender.corpora.tei.text import ReadingText, Span, kind_of
from recommender.corpora.tei.writing import LinkedTei, add_links
from recommender.documents import Annotation, Document, Mention


class _Link(NamedTuple):
    attribute: str
    pointer: str
    entities: list[Entity]


class Edition:
    """Learns how to write links from every file that it reads."""

    def __init__(self, kb: KnowledgeBase | None) -> None:
        self._directory = Directory(kb)
        self._convention = Convention()

    def read(self, path: Path, name: str) -> tuple[Document, Origin]:
        return self._document(ReadingText(parse_tei(path)), name)

    def link(self, path: Path, suggest: Callable[[Document], list[Mention]]) -> LinkedTei:
        reading = ReadingText(parse_tei(path))
        document, _ = self._document(reading, path.name)
        return add_links(reading, suggest(document), self._directory, self._convention)

    def _document(self, reading: ReadingText, name: str) -> tuple[Document, Origin]:
        path = reading.file.path
        prefixes = list(reading.file.root.descendants("prefixDef", without=["text"]))
        labels: dict[Span, dict[str, None]] = {span: {} for span, _ in reading.names}
        dead = []
        for span, element in reading.names:
            links = self._links(element, prefixes)
            dead += [
                DeadPointer(*span, one.pointer, element.line) for one in links if not one.entities
            ]
            for iri, entity in {e.iri: e for link in links for e in link.entities}.items():
                labels[span][iri] = None
                pointers = [link.pointer for link in links if entity in link.entities]
                self._convention.observe(element, links[0].attribute, pointers, entity)
        correspondents = (
            entity.iri
            for element in reading.correspondents()
            for link in self._links(element, prefixes)
            for entity in link.entities
        )
        document = Document(
            reading.text,
            tuple(Annotation(*span, tuple(iris)) for span, iris in labels.items()),
            name=name,
            span_types={tagged.span: tagged.kind for tagged in reading.names if tagged.kind},
            date=reading.date(),
            correspondents=tuple(dict.fromkeys(correspondents)),
        )
        lines = {piece.node.line: piece.offset for piece in reversed(reading.pieces)}
        left_out = [
            f"{path}, line {include.line}: the included {include.get('href')!r} is not read here."
            for include in reading.includes
        ]
        return document, Origin(
            path, sorted(zip(lines.values(), lines, strict=True)), dead, left_out
        )

    def _links(self, element: Element, prefixes: list[Element]) -> list[_Link]:
        """Those of the first attribute that leads somewhere, or else of the first there is."""
        kind = kind_of(element)

        def link(attribute: str, pointer: str) -> _Link:
            found = (self._directory.resolve(one, kind) for one in _expansions(pointer, prefixes))
            return _Link(attribute, pointer, next(filter(None, found), []))

        first: list[_Link] = []
        for attribute in POINTER_ATTRIBUTES:
            if not (value := element.get(attribute)).strip("#"):
                continue
            links = [link(attribute, pointer) for pointer in value.split()]
            if attribute == "key" and not any(one.entities for one in links):
                links = [link(attribute, value)]  # a key, unlike a pointer, may hold spaces
            if any(one.entities for one in links):
                return _without_ambiguity(links)
            first = first or links
        return first


def _without_ambiguity(links: list[_Link]) -> list[_Link]:
    """An address that several entries share means the one whose id stands beside it."""
    sure = [link.entities[0] for link in links if len(link.entities) == 1]
    return [
        link._replace(entities=[e for e in link.entities if e in sure] or link.entities)
        for link in links
    ]


def _expansions(pointer: str, prefixes: list[Element]) -> Iterator[str]:
    prefix, _, rest = pointer.partition(":")
    for definition in prefixes:
        with suppress(re.error, IndexError):
            found = re.fullmatch(definition.get("matchPattern"), rest)
            if found and definition.get("ident") == prefix:
                yield found.expand(
                    re.sub(r"\$(\d)", r"\\g<\1>", definition.get("replacementPattern"))
                )
    yield pointer
