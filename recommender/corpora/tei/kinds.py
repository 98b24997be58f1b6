"""The five kinds of thing that editions tag."""

import re

from kb.entity import Entity
from kb.names.forms import Category, category_named, category_of

_KINDS = {
    Category.PERSON: "person",
    Category.PLACE: "place",
    Category.ORGANISATION: "org",
    Category.WORK: "work",
}
_TERM = re.compile(r"(?:term|subject|keyword)$", re.IGNORECASE)


def kind_called(word: str) -> str:
    """For an element's name or a `@type`. Empty if it is none of the five."""
    return _KINDS.get(category_named(word)) or ("term" if _TERM.search(word) else "")


def kind_of_entity(entity: Entity) -> str:
    return _KINDS.get(category_of(entity)) or next(filter(None, map(kind_called, entity.types)), "")
