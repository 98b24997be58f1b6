"""The spellings that a name in a TEI register stands for."""

import re
from itertools import product

from rapidfuzz import fuzz

from kb.tei import Element, Text

_MAIN_NAME = re.compile(r"reg|main|pref|full|standard|norm|primary|canon|uniform|display", re.I)
NO_NAME = ("note", "idno", "del", "ptr", "certainty", "list", "desc", "gloss")
BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]")
ALIKE = 60
_MOST_SPELLINGS = 8


def precedence(name: Element) -> int:
    its_type = name.get("type")
    return 0 if _MAIN_NAME.match(its_type) else 2 if its_type else 1


def spellings_of(name: Element) -> list[str]:
    """A name in parts is put in speaking order, once for each spelling that a part lists."""
    loose = "".join(node.value for node in name.content if isinstance(node, Text))
    if any(map(str.isalnum, loose)) or not any(
        p.text() for p in name.children("surname", "forename")
    ):
        return [name.text(NO_NAME)]
    order = ("forename", "name", "nameLink", "surname", "genName")
    parts = [
        spellings_of_part(part)
        for tag in order
        for part in name.children(tag)
        if part.text(NO_NAME)
    ]
    parts = [
        spellings if n > len(parts) - 4 else spellings[:1] for n, spellings in enumerate(parts)
    ]
    whole = [" ".join(words) for words in product(*parts)][:_MOST_SPELLINGS]
    extras = (extra.text(NO_NAME) for extra in name.children("addName"))
    if not any(part.text() for part in name.children("surname")):
        return [*whole, *(f"{whole[0]} {extra}" for extra in extras if extra)]
    return [*whole, *filter(None, extras)]


def spellings_of_part(part: Element) -> list[str]:
    """Both spellings of "Baader (Bader)", and of "Pakhof, Pakhoff"."""
    written = part.text(NO_NAME)
    first, *others = BRACKETS.sub("", written).split(",")
    others += ",".join(BRACKETS.findall(written)).split(",")
    variants = [other.strip() for other in others if alike(first, other.strip())]
    return [first.strip(), *variants[:_MOST_SPELLINGS]] if variants else [written]


def alike(one: str, other: str) -> bool:
    return bool(other) and fuzz.ratio(one.lower(), other.lower()) >= ALIKE


def head_of(name: str) -> str:
    return re.split(r"[,(\[]", name)[0].strip()


def asides_of(name: str) -> list[str]:
    listed = re.split("[,;/]", ",".join(BRACKETS.findall(name)))
    return [aside for aside in map(str.strip, listed) if aside and not re.search(r"\d", aside)]
