"""Which property plays which part in one knowledge base."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from kb.settings import KnowledgeBaseSettings
from kb.vocabulary import PROPERTIES, Role

Statement: TypeAlias = tuple[str, str, str, str | None]
"""Subject, property, value and language. The language is None if the value is an IRI."""

LANGUAGE_NEUTRAL = ("", "mul", "und", "zxx")


class Schema:
    """The common vocabularies, with the user's own properties in place of their kind."""

    def __init__(
        self, settings: KnowledgeBaseSettings, mapping: Mapping[str, Role] | None = None
    ) -> None:
        """The mapping is the source's own, which adds to the common vocabularies."""
        self.languages = settings.languages
        self.scope = frozenset(settings.scope)
        chosen = {
            Role.DESCRIPTION: settings.description_properties,
            Role.ALIAS: settings.alias_properties,
            Role.LABEL: settings.label_properties,
        }
        common = {
            iri: role for role, iris in PROPERTIES.items() if not chosen.get(role) for iri in iris
        }
        own = {iri: role for role, iris in chosen.items() for iri in iris}
        self.roles: dict[str, Role] = {}
        """In order of precedence."""
        for roles in (own, mapping or {}, common):
            self.roles |= {iri: role for iri, role in roles.items() if iri not in self.roles}

    def inherit(self, subproperties: Iterable[tuple[str, str]]) -> set[str]:
        """Give each (child, parent)'s child its parent's role. Returns those that gained one."""
        pairs = sorted(subproperties)
        gained: set[str] = set()
        while heirs := {
            child: self.roles[parent]
            for child, parent in pairs
            if parent in self.roles and child not in self.roles
        }:
            self.roles |= heirs
            gained |= heirs.keys()
        return gained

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
