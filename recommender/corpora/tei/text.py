"""The reading text of a TEI file, with the way back from each character to the markup."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from kb.tei import POINTER_ATTRIBUTES, Element, TeiFile, Text, date_of
from recommender.corpora.tei.kinds import kind_called


def tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS = tags(
    "p ab div div1 div2 div3 div4 div5 div6 div7 head l lg item list row cell table opener closer"
    " dateline salute signed postscript address addrLine byline trailer epigraph argument sp"
    " speaker u titlePart docAuthor docImprint castItem line floatingText text front body back"
)
ALTERNATIVES = tags("choice app rdgGrp")
_NOT_READ = tags(
    "teiHeader standOff facsimile del fw figDesc desc index metamark witDetail wit surplus formula"
    " noteGrp certainty precision respons interp interpGrp spanGrp linkGrp fs listPerson listPlace"
    " listOrg listEvent listObject listWit listRelation listApp listNym binaryObject idno"
)
_EDITED_READINGS = tags("corr expan reg lem")
# These stand inside words, where an editor's program indents their children all the same.
_IN_WORDS = tags("subst damage supplied unclear add restore mod")
_BETWEEN_BLOCKS = "\n\n"
"""The linker ends a sentence at an empty line, and not at a line break."""
_BREAKS = tags("lb pb cb")
_HYPHENS = "-‐¬⸗=\N{SOFT HYPHEN}"
_INCLUDE = "http://www.w3.org/2001/XInclude include"

_NAMES = tags("persName placeName orgName geogName rs term")
_NAMES_OR_PARTS = tags("name title settlement country region district objectName eventName")
_NAMES_IF_LINKED = tags("bibl author surname forename addName roleName")
_RUNS = re.compile(r"\S+|\s+")

Span = tuple[int, int]


class Name(NamedTuple):
    """A tagged mention."""

    span: Span
    element: Element

    @property
    def kind(self) -> str:
        return kind_of(self.element)


class Piece(NamedTuple):
    """From `offset` on, the reading text continues with `node.value[skipped:]`."""

    offset: int
    node: Text
    skipped: int


def kind_of(element: Element) -> str:
    """One of the five kinds, or else the element's own type, if it has one."""
    if element.tag in ("rs", "name"):
        return kind_called(element.get("type")) or element.get("type")
    return kind_called(element.tag)


class ReadingText:
    def __init__(self, file: TeiFile) -> None:
        self.file = file
        self.pieces: list[Piece] = []
        self.extents: dict[Element, Span] = {}
        """Of each element that holds some of the text."""
        self.includes: list[Element] = []
        self._words: list[str] = []
        self._length = 0
        self._gap = ""
        """The white space that comes before the next word."""
        self._broken = self._joined = False
        self._openings: list[Element] = []
        root = file.root
        texts = [root] if root.tag in BLOCKS else list(root.descendants("text", without=_NOT_READ))
        for part in texts or root.descendants("sourceDoc"):
            if part not in self.extents:
                self._read(part)
        self.text = "".join(self._words)
        self.names = sorted(
            (
                Name(span, e)
                for e, span in self.extents.items()
                if _is_name(e) and span[0] < span[1]
            ),
            key=lambda name: (name.span, name.element.start),
        )

    def piece_at(self, offset: int) -> Piece:
        return self.pieces[bisect_right(self.pieces, offset, key=lambda piece: piece.offset) - 1]

    def date(self) -> str:
        """When the letter was sent, or else when the text was written."""
        root = self.file.root
        if root.tag == "teiCorpus":
            return ""
        actions = [a for a in root.descendants("correspAction") if a.get("type") != "received"]
        holders = [*actions, *root.descendants("dateSender", "creation")]
        dates = [date for holder in holders for date in holder.children("date", "origDate")]
        dates += root.descendants("origDate", "docDate")
        dates += [
            date for line in root.descendants("dateline") for date in line.descendants("date")
        ]
        return next(filter(None, map(date_of, dates)), "")

    def correspondents(self) -> Iterator[Element]:
        if self.file.root.tag != "teiCorpus":
            for header in self.file.root.children("teiHeader"):
                for part in header.descendants("correspDesc", "creation"):
                    yield from part.descendants(
                        *_NAMES,
                        "name",
                        "settlement",
                        "origPlace",
                        without=["note", "correspContext"],
                    )

    def _read(self, element: Element) -> None:
        if element.tag == _INCLUDE:
            self.includes.append(element)
        if element.tag in _NOT_READ or element.tag.lower().endswith("note") or _is_entry(element):
            return
        self._separate(element)
        self._openings.append(element)
        for node in _content(element):
            if isinstance(node, Element):
                self._read(node)
                continue
            for run in _RUNS.finditer(node.value):
                if run[0].isspace():
                    self._gap = self._gap or " "
                else:
                    self._append(run[0], node, run.start())
        if element in self.extents:
            self.extents[element] = self.extents[element][0], self._length
        else:
            self._openings.pop()
        if element.tag in BLOCKS:
            self._gap = _BETWEEN_BLOCKS

    def _separate(self, element: Element) -> None:
        if element.tag in BLOCKS:
            self._gap = _BETWEEN_BLOCKS
        elif element.tag in _BREAKS:
            self._broken = True
            said = f"{element.get('type')} {element.get('rend')}".lower()
            if element.get("break") == "no" or re.search("hyph|inword|worddiv|nobreak", said):
                self._joined = True
            elif element.tag == "lb" or element.get("break") == "yes":
                self._gap = self._gap or " "
        elif element.tag == "space" or (element.tag == "w" and not element.get("join", "part")):
            self._gap = self._gap or " "

    def _append(self, word: str, node: Text, skipped: int) -> None:
        gap = self._gap if self._words else ""
        if self._broken and gap != _BETWEEN_BLOCKS and self._words:
            ending = "".join(self._words[-2:])[-2:]
            hyphenated = ending[:1].isalpha() and ending[-1] in _HYPHENS
            gap = "" if hyphenated or self._joined else gap
            if hyphenated and word[0].islower():
                self._drop_hyphen()
        self._words += [gap, word] if gap else [word]
        begin = self._length + len(gap)
        self.pieces.append(Piece(begin, node, skipped))
        self._length = begin + len(word)
        self.extents |= dict.fromkeys(self._openings, (begin, self._length))
        self._openings.clear()
        self._gap, self._broken, self._joined = "", False, False

    def _drop_hyphen(self) -> None:
        self._length -= 1
        self._words[-1] = self._words[-1][:-1]
        holder = self.pieces[-1].node.parent
        if not self._words[-1]:
            self._words.pop()
            self.pieces.pop()
        for element in (holder, *holder.ancestors()):
            if element in self.extents:
                self.extents[element] = self.extents[element][0], self._length


def _content(element: Element) -> list[Element | Text]:
    if element.tag in ALTERNATIVES:
        # The reading in which the editors tagged a name, or else the one that they made.
        readings = [child for child in element.children() if child.tag not in _NOT_READ | {"note"}]
        readings.sort(
            key=lambda one: (not any(one.descendants(*_NAMES)), one.tag not in _EDITED_READINGS)
        )
        return [*readings[:1]]
    content = element.content
    if element.tag in _IN_WORDS and (children := element.children()):
        loose = "".join(node.value for node in content if isinstance(node, Text))
        if element.tag == "subst":
            return [*children]
        if "\n" in loose and loose.isspace():
            return content[content.index(children[0]) : content.index(children[-1]) + 1]
    return content


def _is_entry(element: Element) -> bool:
    """Of a register that lies among the texts. Those in lists of their own are never reached."""
    if element.tag not in ("item", "bibl", "biblStruct", "person", "place", "org"):
        return False
    loose = any(isinstance(node, Text) and node.value.strip() for node in element.content)
    return bool(element.get("xml:id")) and not loose and not element.children("p")


def _is_name(element: Element) -> bool:
    if element.tag in _NAMES:
        return True
    if element.tag in _NAMES_OR_PARTS | _NAMES_IF_LINKED and element.get(*POINTER_ATTRIBUTES):
        return True
    return element.tag in _NAMES_OR_PARTS and not any(
        above.tag in _NAMES or above.tag in ("name", "bibl") for above in element.ancestors()
    )
