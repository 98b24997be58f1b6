"""XML from outside: any length of text, but no DTD and so no entities."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from lxml import etree

from recommender.errors import InvalidInput

Element: TypeAlias = etree._Element

_CHUNK = 65536
_OPTIONS: dict[str, Any] = {
    "huge_tree": True,  # A whole book is one attribute.
    "collect_ids": False,
}
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legal(text: str) -> str:
    """Blank what XML 1.0 cannot hold, as INCEpTION does, so that offsets stay the same."""
    return _ILLEGAL.sub(" ", text)


def parse(data: bytes, what: str, root_name: str) -> Element:
    with _well_formed(what):
        _check_prolog(data, what, root_name)
        return etree.fromstring(data, etree.XMLParser(**_OPTIONS))


def stream(data: bytes, what: str, root_name: str, tags: Collection[str]) -> Iterator[Element]:
    """The root's children that have one of the tags. Each is valid until the next is asked for.

    A whole tree takes ten times the memory of its XML, and longer to build than its pieces do.
    """
    with _well_formed(what):
        root_tag = _check_prolog(data, what, root_name)
        parser = etree.XMLPullParser(
            events=("start",),
            tag=root_tag,
            remove_comments=True,
            remove_blank_text=True,
            **_OPTIONS,
        )
        root = None
        for start in range(0, len(data), _CHUNK):
            parser.feed(data[start : start + _CHUNK])
            if root is None:
                _, root = next(parser.read_events(), (None, None))
            if root is not None and len(root) > 1:
                unfinished = root[-1]
                for child in root.iterchildren(*tags):
                    if child is not unfinished:
                        yield child
                del root[:-1]
        yield from parser.close().iterchildren(*tags)


@contextmanager
def _well_formed(what: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        problem = error.msg.replace("\n", "")
        raise InvalidInput(f"{what} is not well-formed XML: {problem}") from error


class _RootReached(Exception):
    pass


class _Prolog:
    """A parser target that stops at a DTD, or else at the root element."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.root_tag = ""

    def doctype(self, *_: object) -> None:
        raise InvalidInput(f"{self.what} has a DTD (<!DOCTYPE>). DTDs and entities are refused.")

    def start(self, tag: str, _: object) -> None:
        self.root_tag = tag
        raise _RootReached

    def close(self) -> None:
        pass


def _check_prolog(data: bytes, what: str, root_name: str) -> str:
    prolog = _Prolog(what)
    parser = etree.XMLParser(target=prolog, **_OPTIONS)
    with suppress(_RootReached):
        for start in range(0, len(data), 4096):
            parser.feed(data[start : start + 4096])
        parser.close()
    found = prolog.root_tag.rpartition("}")[2]
    if found != root_name:
        raise InvalidInput(f"{what} has the root element <{found}>, where <{root_name}> belongs.")
    return prolog.root_tag
