"""The shorter and reordered forms in which texts write a catalogue's names."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from kb.entity import Entity, NameForm, NamePart


class Category(IntEnum):
    OTHER = 0
    PERSON = 1
    PLACE = 2
    ORGANISATION = 3
    WORK = 4


# Words from the types of common vocabularies and annotation layers, and Wikidata's main classes.
_CATEGORIES = {
    Category.PERSON: r"per|pers\w*|people|human|psn|surname|forename|q5",
    Category.ORGANISATION: r"org|organi[sz]ation\w*|corporate|company|institution|group|q43229",
    Category.PLACE: r"loc|gpe|geo\w*|places?|location|orte?|city|town|village|settlement|country"
    r"|district|county|state|region|continent|q515|q6256|q486972",
    Category.WORK: r"works?|werke?|bibl|book|article|periodical|title|q571|q7725634",
}
_CAMEL_WORD = re.compile(r"[A-Z]+\d+|[A-Z]+(?![a-z])|[A-Za-z][a-z]*\d*")
_BRACKETED = re.compile(r"\s+[(\[]([^()\[\]]*)[)\]](?![\w-])")
_DATES = re.compile(r",\s*(?:\w{1,3}\.\s*)?\d{3,4}\??\s*[-–]\s*(?:\d{3,4}\??)?\.?\s*$")
_SUBTITLE = re.compile(r"(?<=\w{4})\.\s|:\s|\s[-–—/]\s|(?<=\w{4})/(?=\w{4})")
_DIVIDED = re.compile(r"[,.:/(\[–—-]")
_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
_LONGEST_QUALIFIER = 4


@lru_cache(maxsize=1 << 12)
def category_named(type_name: str) -> Category:
    """For a type's IRI or name, or a tag such as PER."""
    words = [word.lower() for word in _CAMEL_WORD.findall(re.split("[/#]", type_name)[-1])]
    for category, pattern in _CATEGORIES.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return category
    return Category.OTHER


def category_of(entity: Entity) -> Category:
    if entity.name_parts:
        return Category.PERSON
    return _category(entity.types, entity.type_label)


@lru_cache(maxsize=1 << 12)
def _category(types: tuple[str, ...], label: str) -> Category:
    return next(filter(None, map(category_named, (*types, label))), Category.OTHER)


def forms_of(name: str, person: bool) -> Iterator[tuple[str, NameForm]]:
    """Other than the name itself."""
    bare, head, given = name, name, ""
    if _DIVIDED.search(name):
        head = bare = _DATES.sub("", _BRACKETED.sub("", name))
        yield bare, NameForm.UNQUALIFIED
        if bare.count(" ") < 2 and "-" in bare:
            yield _HYPHEN.sub("", bare), NameForm.UNQUALIFIED
        if ", " in bare:
            head, given = bare.split(", ")[:2]
            yield f"{given} {head}", NameForm.INVERTED
            yield head, NameForm.FAMILY if person and " " not in head else NameForm.HEAD
        if not person:
            yield _SUBTITLE.split(bare, 1)[0], NameForm.HEAD
        for qualifier in ",".join(_BRACKETED.findall(name)).split(","):
            words = qualifier.split()
            if (
                0 < len(words) <= _LONGEST_QUALIFIER
                and words[0].isalpha()
                and words[0][0].isupper()
            ):
                yield qualifier, NameForm.GIVEN if person else NameForm.QUALIFIER
    if person and (words := head.split()):
        first = given.split() if len(words) == 1 else words[:-1]
        if len(words) > 1 and words[-1][1:].islower():
            yield words[-1], NameForm.FAMILY
        yield from ((word, NameForm.GIVEN) for word in first if _is_given_name(word))


def _is_given_name(word: str) -> bool:
    return len(word) > 2 and word[0].isupper() and not word.endswith(".")


def shortened_names(entity: Entity) -> Iterator[tuple[int, str, NameForm]]:
    """Each form, with the position among labels and aliases of the name that it comes from."""
    for part, text in entity.name_parts:
        if part == NamePart.FAMILY:
            yield 0, text, NameForm.FAMILY
        elif part == NamePart.GIVEN:
            yield from ((0, word, NameForm.GIVEN) for word in text.split() if _is_given_name(word))
    person = category_of(entity) is Category.PERSON
    for number, name in enumerate(entity.labels + entity.aliases):
        for text, form in forms_of(name, person):
            if text is not name:
                yield number, text, form
