"""Which property plays which part in one knowledge base."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from kb.guessing import guess_role, local_name
from kb.settings import KnowledgeBaseSettings
from kb.vocabulary import NAMES, PROPERTIES, Role

Statement: TypeAlias = tuple[str, str, str, str | None]
"""Subject, property, value and language. The language is None if the value is a node.

A node is an IRI, a table's plain id, or a blank node, whose name starts with `BLANK`.
"""
NameSources: TypeAlias = dict[str, dict[str, str]]
"""By subject, the first value of each column or property that is read as a name or part of one."""

BLANK = "_:"
LANGUAGE_NEUTRAL = ("", "mul", "und", "zxx")
_KINDS = (
    {Role.LABEL, Role.FALLBACK_NAME, Role.FALLBACK_TITLE},
    set(NAMES[1:]),
    {Role.DESCRIPTION},
)


class Schema:
    """The common vocabularies, with the user's own properties in place of their kind."""

    def __init__(
        self, settings: KnowledgeBaseSettings, mapping: Mapping[str, Role] | None = None
    ) -> None:
        """The mapping is the source's own, which adds to the common vocabularies."""
        self.languages = settings.languages
        self.stated_scope = {each: settings.scope_spellings(each) for each in settings.scope}
        """Each member as the user wrote it, with the IRIs that it may stand for."""
        self.scope = frozenset().union(*self.stated_scope.values())
        known = {iri: role for role, iris in PROPERTIES.items() for iri in iris}
        own = dict.fromkeys(settings.description_properties, Role.DESCRIPTION)
        for iri in settings.alias_properties:
            own[iri] = known[iri] if known.get(iri) in NAMES[1:] else Role.ALIAS
        own |= dict.fromkeys(settings.label_properties, Role.LABEL)
        self.replaced = {role for roles in _KINDS for role in roles if roles & set(own.values())}
        """The roles for which the user has named the only properties."""
        self._ignored = {iri for iri, role in known.items() if role in self.replaced}
        common = {iri: role for iri, role in known.items() if role not in self.replaced}
        self.roles: dict[str, Role] = {}
        """In order of precedence."""
        for roles in (own, mapping or {}, common):
            self.roles |= {iri: role for iri, role in roles.items() if iri not in self.roles}

    def inherit(self, subproperties: Iterable[tuple[str, str]]) -> None:
        """Give each (child, parent)'s child its parent's role."""
        pairs = sorted(subproperties)
        while heirs := {
            child: self.roles[parent]
            for child, parent in pairs
            if parent in self.roles and child not in self.roles
        }:
            self.roles |= heirs

    def guess(self, predicate: str, labels: Iterable[str] = ()) -> tuple[Role, int]:
        """The role and rank that an unknown property's name, or else its label, suggests."""
        guesses = filter(None, map(guess_role, (local_name(predicate), *labels)))
        role, rank = next(guesses, (Role.OTHER, 0))
        allowed = role not in self.replaced and predicate not in self._ignored
        return (role, rank) if allowed else (Role.OTHER, 0)

    def properties(self, *roles: Role) -> list[str]:
        return [iri for iri, role in self.roles.items() if role in roles]

    def language_rank(self, tag: str) -> int | None:
        """Lower is displayed first; None for a language that is not read."""
        tag = tag.lower()
        wanted = self.languages or ("en",)
        for rank, language in enumerate(wanted):
            if tag == language or tag.startswith(language + "-"):
                return rank
        if tag in LANGUAGE_NEUTRAL:
            return len(wanted)
        return None if self.languages else len(wanted) + 1
