"""The records that a knowledge base hands out."""

from enum import IntEnum

from msgspec import Struct


class NameKind(IntEnum):
    LABEL = 0
    EXACT = 1
    """A synonym or variant that means the same, and any alias whose scope is not stated."""
    BROAD = 2
    NARROW = 3
    RELATED = 4
    FORMER = 5


LOOSE_KINDS = range(NameKind.BROAD, NameKind.RELATED + 1)
"""Synonyms that do not mean quite the same."""


class NamePart(IntEnum):
    GIVEN = 0
    FAMILY = 1
    PARTICLE = 2
    TITLE = 3


class NameForm(IntEnum):
    """How a text may shorten or reorder a name."""

    WHOLE = 0
    UNQUALIFIED = 1
    """Without its brackets and dates."""
    INVERTED = 2
    HEAD = 3
    """Up to a comma or a subtitle."""
    FAMILY = 4
    GIVEN = 5
    QUALIFIER = 6
    """What stands in its brackets, which is often another name: "Znaim (Znojmo)"."""


class Entity(Struct, frozen=True, array_like=True, gc=False):
    iri: str
    labels: tuple[str, ...]
    """Preferred names in every language, the one to display first. Never empty."""
    aliases: tuple[str, ...] = ()
    description: str = ""
    types: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    """IRIs of what it is part of or narrower than."""
    related: tuple[str, ...] = ()
    """IRIs that its other statements point to."""
    size: float = 0.0
    """A stated measure of prominence, such as population or sitelinks; 0 if there is none."""
    references: int = 0
    """How many entities have it among their parents or related."""
    alias_kinds: tuple[NameKind, ...] = ()
    """One for each alias. Empty if all are exact."""
    name_parts: tuple[tuple[NamePart, str], ...] = ()
    """Only those that the source states."""
    type_label: str = ""
    """Its most telling type in words, such as "Person"."""
    start_year: int | None = None
    """Of birth, founding or publication."""
    end_year: int | None = None
    literals: tuple[tuple[str, str], ...] = ()
    """Property and value of every other literal, dates in full among them.

    Searching an index leaves them out; iterating over it gives them.
    """
    same_as: tuple[str, ...] = ()
    """IRIs here or elsewhere that are stated to be the same thing. They are also `related`."""

    @property
    def label(self) -> str:
        return self.labels[0]

    @property
    def years(self) -> str:
        """For display: "1815–1852", "–1852", "100 BC–44 BC", or the first year alone."""
        start, end = (
            "" if year is None else f"{-year} BC" if year < 0 else str(year)
            for year in (self.start_year, self.end_year)
        )
        return f"{start}–{end}" if end else start


class Match(Struct, frozen=True, gc=False):
    """An entity, and the one of its names by which a search found it."""

    entity: Entity
    name: str
    """As the knowledge base spells it."""
    key: str
    preferred: bool
    """Whether the name is a label, as opposed to an alias."""
    kind: NameKind = NameKind.EXACT
    form: NameForm = NameForm.WHOLE
    """Which form of the name `key` is."""
