"""Adds links to a TEI file by inserting bytes, so that a diff shows nothing else."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.sax.saxutils import escape

from kb.entity import Entity
from kb.tei import POINTER_ATTRIBUTES, Element, Text
from recommender.corpora.tei.convention import Convention
from recommender.corpora.tei.kinds import kind_of_entity
from recommender.corpora.tei.pointers import Directory
from recommender.corpora.tei.text import ALTERNATIVES, BLOCKS, Name, ReadingText, Span, tags
from recommender.documents import Candidate, Mention

RESPONSIBLE = "#linkwright"
_CERTAINTIES = ((0.8, "high"), (0.5, "medium"), (0.0, "low"))

# What TEI's schema allows. A bibl may stand in fewer places than a name.
_HOLDS_CITATIONS = tags(
    "p ab l head item cell hi emph q quote said seg add supplied unclear damage sic corr orig reg"
    " restore mod retrace lem rdg title ref salute signed stage titlePart"
)
_HOLDS_NAMES = _HOLDS_CITATIONS | tags(
    "s cl phr dateline opener closer byline trailer addrLine street label speaker u foreign"
    " distinct soCalled mentioned gloss term abbr expan date time num measure stamp bibl author"
    " editor publisher pubPlace docAuthor docDate docImprint role roleDesc actor castItem"
    " persName placeName orgName geogName name rs settlement country region district"
    " surname forename addName roleName caption rhyme incipit explicit rubric colophon origPlace"
)
_WITHIN_NAMES = tags(
    "hi lb pb cb gb fw note anchor milestone space gap g c pc w m seg s add del subst mod restore"
    " retrace supplied unclear damage surplus choice abbr expan ex am sic corr orig reg app emph"
    " foreign distinct ref ptr index handShift metamark addSpan delSpan date num measure title term"
    " persName placeName orgName geogName name rs settlement country region district"
    " surname forename addName roleName nameLink genName"
)
_START_TAG = re.compile(r"""<[^\s>]+(?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*""")


class LinkedTei(NamedTuple):
    data: bytes
    """The whole file."""
    links: list[Mention]
    """Those that were added, each with its one candidate."""
    left_out: list[str]
    """Where each other link belongs, and why it could not be written."""


class _Edit(NamedTuple):
    start: int
    order: tuple[int, int]
    """At one byte: end tags, inner first, then start tags, outer first."""
    stop: int
    markup: str


class _Unwritable(Exception):
    pass


def add_links(
    reading: ReadingText,
    mentions: Iterable[Mention],
    directory: Directory,
    convention: Convention,
) -> LinkedTei:
    file = reading.file
    tagged: dict[Span, list[Name]] = {}
    for name in reading.names:
        tagged.setdefault(name.span, []).append(name)
    writer = _Writer(reading, directory, convention)
    edits, links, left_out = [], [], []
    for mention in mentions:
        span = mention.begin, mention.end
        names = tagged.get(span, [])
        if any(name.element.get(key).strip("#") for name in names for key in POINTER_ATTRIBUTES):
            continue
        kind = next((name.kind for name in names if name.kind), "")
        if not (fitting := [c for c in mention.candidates if directory.fits(c.id, kind)]):
            continue
        try:
            edits += writer.link(names[0], fitting[0]) if names else writer.tag(span, fitting[0])
            links.append(mention._replace(candidates=(fitting[0],)))
        except _Unwritable as reason:
            left_out.append(
                f"{file.path}, line {reading.piece_at(span[0]).node.line}:"
                f" {reading.text[slice(*span)]!r} is not linked to {fitting[0].id}, since {reason}."
            )
    parts, done = [], 0
    for start, _, stop, markup in sorted(edits):
        parts += [file.data[done:start], markup.encode(file.encoding, "xmlcharrefreplace")]
        done = stop
    return LinkedTei(b"".join([*parts, file.data[done:]]), links, left_out)


class _Writer:
    def __init__(self, reading: ReadingText, directory: Directory, convention: Convention) -> None:
        self._reading = reading
        self._file = reading.file
        self._directory = directory
        self._convention = convention

    def link(self, name: Name, candidate: Candidate) -> list[_Edit]:
        """Adds attributes to a start tag, and fills in a pointer that was left empty."""
        element, entity = name.element, self._directory.entity(candidate.id)
        if element.sealed:
            raise _Unwritable("its tag comes from an entity")
        attribute = self._convention.tag(entity, element.tag).attribute
        added = {attribute: self._pointer(entity, name.kind), **_provenance(candidate)}
        source = self._file.data[element.start : element.stop].decode(self._file.encoding)
        start_tag = next(_START_TAG.finditer(source))[0]

        def edit(begin: int, end: int, markup: str) -> _Edit:
            start, stop = (element.start + self._size(source[:n]) for n in (begin, end))
            return _Edit(start, (0, 0), stop, markup)

        new = {key: value for key, value in added.items() if key not in element.attributes}
        edits = [edit(len(start_tag), len(start_tag), _attributes(new))]
        if empty := re.search(rf"""\s{attribute}\s*=\s*["']([\s#]*)["']""", start_tag):
            edits.append(edit(*empty.span(1), _escaped(added[attribute])))
        return edits

    def tag(self, span: Span, candidate: Candidate) -> list[_Edit]:
        entity = self._directory.entity(candidate.id)
        tag = self._convention.tag(entity)
        parent, start, stop = self._place(span, tag.element)
        name = f"{parent.prefix}:{tag.element}" if parent.prefix else tag.element
        pointer = self._pointer(entity, kind_of_entity(entity))
        stated = {"type": tag.type, "subtype": tag.subtype, tag.attribute: pointer}
        return [
            _Edit(
                start,
                (1, -span[1]),
                start,
                f"<{name}{_attributes(stated | _provenance(candidate))}>",
            ),
            _Edit(stop, (0, -span[0]), stop, f"</{name}>"),
        ]

    def _pointer(self, entity: Entity, kind: str) -> str:
        if used := self._convention.used_pointer(entity):
            return used
        for pointer in self._convention.pointers(entity):
            meant = (self._directory.resolve(one, kind) for one in pointer.split())
            if any([found.iri for found in entities] == [entity.iri] for entities in meant):
                return pointer
        raise _Unwritable("no pointer would lead to that entry alone")

    def _place(self, span: Span, tag: str) -> tuple[Element, int, int]:
        """The element that gets the new child, and the bytes of that child's content."""
        reading, (begin, end) = self._reading, span
        first, last = reading.piece_at(begin), reading.piece_at(end - 1)
        above_last = {last.node.parent, *last.node.parent.ancestors()}
        for parent in (first.node.parent, *first.node.parent.ancestors()):
            if parent not in above_last:
                continue
            left, right = (_child_holding(parent, piece.node) for piece in (first, last))
            if (isinstance(left, Element) and reading.extents[left][0] != begin) or (
                isinstance(right, Element) and reading.extents[right][1] != end
            ):
                raise _Unwritable("it would cross markup")
            whole = reading.extents.get(parent) == span
            # A name that is a whole reading goes around all the readings.
            if whole and parent.parent and parent.parent.tag in ALTERNATIVES:
                continue
            allowed = _HOLDS_CITATIONS if tag == "bibl" else _HOLDS_NAMES
            if parent.tag in allowed or (tag, parent.tag) in self._convention.parents:
                break
            if not whole or parent.tag in BLOCKS:
                cause = f"<{parent.tag}> may not hold <{tag}>"
                raise _Unwritable(
                    "it would cross markup" if left.parent is not first.node.parent else cause
                )
        inside = parent.content[parent.content.index(left) : parent.content.index(right) + 1]
        if any(isinstance(node, Element) and node.tag not in _WITHIN_NAMES for node in inside):
            raise _Unwritable("it would cross markup")
        start = self._byte(left, first.skipped + begin - first.offset, left.start)
        return parent, start, self._byte(right, last.skipped + end - last.offset, right.stop)

    def _byte(self, node: Element | Text, characters: int, edge: int) -> int:
        """That many characters into a text. An element is taken whole, up to the `edge`."""
        if not node.sealed:
            if isinstance(node, Element):
                return edge
            if node.literal:
                return node.start + self._size(node.value[:characters])
            if characters in (0, len(node.value)):
                return node.stop if characters else node.start
        raise _Unwritable("it lies inside an entity or a CDATA section")

    def _size(self, text: str) -> int:
        return len(text.encode(self._file.encoding))


def _child_holding(parent: Element, text: Text) -> Element | Text:
    line: list[Element | Text] = [text, text.parent, *text.parent.ancestors()]
    return next(node for node in line if node.parent is parent)


def _provenance(candidate: Candidate) -> dict[str, str]:
    certainty = next(word for least, word in _CERTAINTIES if candidate.score >= least)
    return {"resp": RESPONSIBLE, "cert": certainty}


def _attributes(values: dict[str, str]) -> str:
    return "".join(f' {name}="{_escaped(value)}"' for name, value in values.items() if value)


def _escaped(value: str) -> str:
    return escape(value, {'"': "&quot;", "'": "&apos;"})
