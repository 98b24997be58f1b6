"""What the TEI editions have in common.

The product's own reader is not used, so that improving it leaves the corpora as they are.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, parse

from benchmarks.corpora.files import find
from benchmarks.corpora.linking import Mention, Text

XML = "{http://www.w3.org/XML/1998/namespace}"
ID = f"{XML}id"
NAME_TYPES = {"persName": "person", "placeName": "place", "orgName": "org"}

Link = tuple[str | None, str]
"""A mention's IRI and type."""


class Markup(NamedTuple):
    """Each field is a pattern for the tags that act so."""

    unread: str = "note|del|fw|figure|back|corr|expan|reg"
    spaces: str = "lb|cell|space"
    lines: str = "div|head|p|l|row|item|opener|dateline|salute|closer|signed|postscript|addrLine"


def read_files(folder: Path, pattern: str) -> Iterator[tuple[str, Element]]:
    """Each file's name and root. Tags lose their namespace, which keeps paths short."""
    for path in find(folder, pattern):
        root = parse(path).getroot()
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        yield path.stem, root


def entries(folder: Path, pattern: str, tag: str) -> Iterator[Element]:
    for _, root in read_files(folder, pattern):
        yield from root.iterfind(f".//{tag}[@{ID}]")


def texts(element: Element, path: str = ".") -> list[str]:
    found = (" ".join("".join(each.itertext()).split()) for each in element.iterfind(path))
    return list(filter(None, found))


def attribute(element: Element, path: str, *names: str) -> str:
    """Of the first element at the path, the first of these attributes that it has."""
    found = element.find(path)
    held = {} if found is None else found.attrib
    return next((held[name] for name in names if name in held), "")


def date(element: Element, path: str) -> str:
    return attribute(element, path, "when", "from", "notBefore", "to", "notAfter")


def regular_name_first(person: Element) -> list[Element]:
    return sorted(person.iterfind("persName"), key=lambda name: name.get("type") != "reg")


def running_text(
    body: Element, link: Callable[[Element], Link | None], markup: Markup
) -> tuple[str, list[Mention]]:
    """`link` answers for the elements that are mentions."""
    text, mentions = "", []

    def extend(words: str | None) -> None:
        nonlocal text
        words = re.sub(r"\s+", " ", words or "")
        text += words if text[-1:].strip() else words.lstrip()

    def read(element: Element) -> None:
        nonlocal text
        start = len(text)
        if re.fullmatch(markup.spaces, element.tag) and element.get("break") != "no":
            extend(" ")
        extend(element.text)
        for child in element:
            if not re.fullmatch(markup.unread, child.tag):
                read(child)
            extend(child.tail)
        if (linked := link(element)) and (written := text[start:].lstrip()):
            mentions.append(Mention(len(text) - len(written), len(text.rstrip()), *linked))
        if text and re.fullmatch(markup.lines, element.tag):
            text = text.rstrip() + "\n"

    read(body)
    return text.rstrip(), mentions


def by_date(documents: list[Text]) -> list[Text]:
    """Those without a word of text are left out."""
    return sorted((d for d in documents if d.text), key=lambda d: (d.meta["date"], d.id))
