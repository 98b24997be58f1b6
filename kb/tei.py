"""Parses TEI, for registers and texts alike, into a tree that knows its place in the file.

expat is the parser because it gives byte offsets, without which a link could not be added while
every other byte stays as it was.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html.entities import html5
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import ParseError, iterparse
from xml.parsers import expat

from kb.errors import LinkwrightError

NAMESPACE = "http://www.tei-c.org/ns/1.0"
SUFFIXES = (".xml", ".tei")
POINTER_ATTRIBUTES = ("ref", "key", "sameAs", "corresp")
MOST_BYTES = 256 << 20
MOST_DEPTH = 200

_XML = "http://www.w3.org/XML/1998/namespace"
_ROOTS = {"TEI", "TEI.2", "teiCorpus", "listPerson", "listPlace", "listOrg", "listBibl"}
_UTF_16 = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_HARMLESS_EXPANSION = 100_000
_ISO_DATE = re.compile(r"-?\d{4}(?:-(?!00)\d\d){0,2}")
_WRITTEN_YEAR = re.compile(r"(?<!\d)(?:\d{4}|\d{3}(?!\.))(?!\d)")
_BEFORE_CHRIST = re.compile(r"(\d{1,4})\s*(?:v\. ?(?:Chr|u)|B\.?C|av\. ?J|a\. ?C|př\. ?n)")


class TeiError(LinkwrightError):
    """A file is no TEI that can be read safely."""


@dataclass(slots=True, eq=False)
class Text:
    parent: Element
    value: str
    start: int
    """In bytes, as is `stop`."""
    stop: int
    line: int
    literal: bool
    """Whether the file spells it out, as opposed to a reference such as `&amp;`."""
    sealed: bool
    """Whether no tag can be put beside it: in CDATA, or in an entity that holds markup."""


@dataclass(slots=True, eq=False)
class Element:
    parent: Element | None
    tag: str
    """Without TEI's namespace. Any other stands before it, with a space."""
    prefix: str
    attributes: dict[str, str]
    """`xml:id` and `xml:lang` are spelt so."""
    line: int
    start: int
    """Of its start tag, in bytes."""
    stop: int = 0
    """Just past its end tag."""
    sealed: bool = False
    """Whether it comes from an entity, and so stands elsewhere in the file."""
    content: list[Element | Text] = field(default_factory=list)

    def get(self, *names: str) -> str:
        """The first of these attributes that has a value."""
        return next(filter(None, (self.attributes.get(name, "").strip() for name in names)), "")

    def children(self, *tags: str) -> list[Element]:
        found = (node for node in self.content if isinstance(node, Element))
        return [child for child in found if not tags or child.tag in tags]

    def descendants(self, *tags: str, without: Collection[str] = ()) -> Iterator[Element]:
        for child in self.content:
            if isinstance(child, Element) and child.tag not in without:
                if not tags or child.tag in tags:
                    yield child
                if child.content:
                    yield from child.descendants(*tags, without=without)

    def ancestors(self) -> Iterator[Element]:
        element = self
        while element.parent:
            yield (element := element.parent)

    def text(self, without: Collection[str] = ()) -> str:
        return " ".join("".join(self._strings(without)).split())

    def _strings(self, without: Collection[str]) -> Iterator[str]:
        for node in self.content:
            if isinstance(node, Text):
                yield node.value
            elif node.tag == "p" or (node.tag == "lb" and node.get("break") != "no"):
                yield from (" ", *node._strings(without))
            elif node.tag not in without:
                yield from node._strings(without)


@dataclass(frozen=True)
class TeiFile:
    path: Path
    data: bytes
    encoding: str
    root: Element


def parse_tei(path: Path) -> TeiFile:
    """Never opens another file or an address, whatever this one refers to."""
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise TeiError(f"{path} is larger than {MOST_BYTES >> 20} MB. Split it.")
    return _Builder(path, data).build()


def is_tei(path: Path) -> bool:
    """By its root element. What is too broken to tell counts, so that `parse_tei` says why."""
    if path.suffix.lower() not in SUFFIXES:
        return False
    with suppress(ParseError, ValueError, LookupError), path.open("rb") as file:
        for _, root in iterparse(file, ["start"]):
            return root.tag.startswith(f"{{{NAMESPACE}}}") or root.tag in _ROOTS
    return True


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, by name, without the hidden files that systems leave behind."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def date_of(element: Element, latest: bool = False) -> str:
    """In ISO 8601, or empty. Of a range, the earliest unless the `latest` is wanted."""
    bounds = ["from", "notBefore", "to", "notAfter"]
    names = ["when", *(reversed(bounds) if latest else bounds)]
    for dated in (element, *element.descendants("date", without=["note"])):
        for name in names:
            if found := _ISO_DATE.match(dated.get(name, f"{name}-iso")):
                return found[0]
    written = element.text(without=["note", "placeName", "idno"])
    if found := _BEFORE_CHRIST.search(written):
        return f"-{found[1]:0>4}"
    found = _ISO_DATE.fullmatch(written) or _WRITTEN_YEAR.search(written)
    return f"{found[0]:0>4}" if found else ""


class _Builder:
    def __init__(self, path: Path, data: bytes) -> None:
        self._path, self._data = path, data
        self._open = [Element(None, "", "", {}, 0, 0)]
        self._in_cdata = False
        self._last_tag = -1
        self._room = 2 * len(data) + _HARMLESS_EXPANSION
        self._use(_UTF_16.get(data[:2], "utf-8"))
        self._parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.namespace_prefixes = True
        parser.XmlDeclHandler = self._declaration
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._toggle_cdata
        parser.SkippedEntityHandler = self._undeclared_entity
        parser.ExternalEntityRefHandler = self._external_entity

    def build(self) -> TeiFile:
        try:
            self._parser.Parse(self._data, True)
        except expat.ExpatError as error:
            self._refuse(f"it is not well-formed XML: {expat.ErrorString(error.code)}")
        except (ValueError, LookupError) as error:
            self._refuse(f"its encoding cannot be read ({error}). Save it in UTF-8")
        (root,) = self._open[0].children()
        root.parent = None
        return TeiFile(self._path, self._data, self._encoding, root)

    def _refuse(self, reason: str) -> NoReturn:
        raise TeiError(f"{self._path}, line {self._parser.CurrentLineNumber}: {reason}.") from None

    def _use(self, encoding: str) -> None:
        self._encoding = encoding
        self._ampersand, self._semicolon, self._closing = (c.encode(encoding) for c in "&;>")

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        if encoding and self._data[:2] not in _UTF_16:
            self._use(encoding)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            self._refuse("its entities expand to many times its size")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._spend(4)
        namespace, tag, prefix, *_ = (f"{name} " if " " in name else f" {name} ").split(" ")
        if len(self._open) == 1 and namespace != NAMESPACE and (namespace or tag not in _ROOTS):
            self._refuse(f"it is not TEI, since its root element is <{tag}>")
        if len(self._open) > MOST_DEPTH:
            self._refuse(f"its elements are nested over {MOST_DEPTH} deep")
        for short in ("id", "lang"):
            if (value := attributes.pop(f"{_XML} {short} xml", None)) is not None:
                attributes[f"xml:{short}"] = value
        parent, start = self._open[-1], self._parser.CurrentByteIndex
        tag = tag if namespace in (NAMESPACE, "") else f"{namespace} {tag}"
        element = Element(parent, tag, prefix, attributes, self._parser.CurrentLineNumber, start)
        element.sealed = self._data.startswith(self._ampersand, start)
        if element.sealed and parent.content and parent.content[-1].start == start:
            parent.content[-1].sealed = True
        self._last_tag = start
        parent.content.append(element)
        self._open.append(element)

    def _end(self, name: str) -> None:
        self._open.pop().stop = self._past(self._closing)

    def _past(self, mark: bytes) -> int:
        return self._data.find(mark, self._parser.CurrentByteIndex) + len(mark)

    def _characters(self, value: str) -> None:
        self._spend(len(value))
        parent, start = self._open[-1], self._parser.CurrentByteIndex
        if parent.content and isinstance(last := parent.content[-1], Text) and last.start == start:
            last.value += value  # an entity's text comes in pieces
            return
        literal = self._in_cdata or not self._data.startswith(self._ampersand, start)
        stop = start + len(value.encode(self._encoding)) if literal else self._past(self._semicolon)
        sealed = self._in_cdata or start == self._last_tag
        line = self._parser.CurrentLineNumber
        parent.content.append(Text(parent, value, start, stop, line, literal, sealed))

    def _toggle_cdata(self) -> None:
        self._in_cdata = not self._in_cdata

    def _undeclared_entity(self, name: str, is_parameter: bool) -> None:
        """The standard characters, such as `&auml;`, need no DTD to be known."""
        if not is_parameter:
            if f"{name};" not in html5:
                self._refuse(f"&{name}; is declared in another file, and those are not opened")
            self._characters(html5[f"{name};"])

    def _external_entity(
        self, _: str | None, __: str | None, address: str | None, *___: object
    ) -> int:
        self._refuse(f"it includes the external entity {address!r}, and those are not opened")
