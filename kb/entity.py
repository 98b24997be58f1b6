"""The records that a knowledge base hands out."""

from msgspec import Struct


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

    @property
    def label(self) -> str:
        return self.labels[0]


class Match(Struct, frozen=True, gc=False):
    """An entity, and the one of its names by which a search found it."""

    entity: Entity
    name: str
    """As the knowledge base spells it."""
    key: str
    preferred: bool
    """Whether the name is a label, as opposed to an alias."""
