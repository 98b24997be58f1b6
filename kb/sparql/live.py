"""A knowledge base that has no local names, and is searched at its endpoint."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from kb.entity import Entity, Match
from kb.errors import KnowledgeBaseError
from kb.index.local import Index, distinct_keys, match_of
from kb.index.merged import nearest
from kb.names import name_key
from kb.sparql.searcher import IRIS_PER_QUERY, Searcher

TYPING_SECONDS = 5.0
ENTITY_SECONDS = 15.0
"""How long a caller waits for completions, and for one batch of entities, before it is an error."""


class Linked:
    """What is known of a live knowledge base without its endpoint.

    The entities that annotators have linked are kept on disk, but found only by their IRI:
    finding them by name would show one annotator what another has chosen.
    """

    live = False

    def __init__(self, linked: Index, version: str) -> None:
        self.version = version
        self._linked = linked

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        return [[] for _ in names]

    def completions(self, prefix: str, limit: int) -> list[Match]:
        return []

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        return self._linked.entities(iris)

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        return set()

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        return {}

    def by_notation(self, notation: str) -> list[Entity]:
        return []

    def prominent(self, count: int) -> list[Entity]:
        return []

    def scan(self, words: Sequence[str]) -> NDArray[np.intp]:
        return np.empty((0, 3), np.intp)

    def containing(self, keys: Sequence[str], most: int) -> list[list[Match]]:
        return [[] for _ in keys]

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        return [[] for _ in keys]

    def word_counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        return np.zeros((len(words), 4), np.int32)

    def __iter__(self) -> Iterator[Entity]:
        return iter(())

    def key_count(self) -> int:
        return 0

    def keys(self) -> Iterator[str]:
        return iter(())


class Live(Linked):
    """If the endpoint fails, it raises KnowledgeBaseError: no answer is silently short."""

    live = True

    def __init__(self, searcher: Searcher, linked: Index, version: str) -> None:
        super().__init__(linked, version)
        self._searcher = searcher
        self.offline = Linked(linked, f"{version}-offline")

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        texts = [" ".join(name.lower().split()) for name in names]
        answers = self._searcher.find(texts, False, deadline)
        return [
            nearest(name_key(name), ([match] for match in _matches(answers.get(text, []))), limit)
            for name, text in zip(names, texts, strict=True)
        ]

    def completions(self, prefix: str, limit: int) -> list[Match]:
        answers = self._searcher.find([prefix], True, time.monotonic() + TYPING_SECONDS)
        if prefix not in answers:
            raise self._too_slow(TYPING_SECONDS)
        return _matches(answers[prefix])

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        found = self._linked.entities(iris)
        missing = sorted(set(iris) - found.keys())
        seconds = ENTITY_SECONDS * (1 + len(missing) // IRIS_PER_QUERY)
        answers = self._searcher.entities(missing, time.monotonic() + seconds)
        if len(answers) < len(missing):
            raise self._too_slow(seconds)
        return found | {iri: entity for iri, entity in answers.items() if entity}

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        return (set(iris) - self.entities(iris).keys()) & self._searcher.deprecated

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        obsolete = set(iris) - self.entities(iris).keys()
        stated = {old: new for old in obsolete if (new := self._searcher.replacements.get(old))}
        known = self.entities(list(stated.values()))
        return {old: new for old, new in stated.items() if new in known}

    def _too_slow(self, seconds: float) -> KnowledgeBaseError:
        return KnowledgeBaseError(f"{self._searcher.location} has not answered in {seconds:g} s")


def _matches(entities: Sequence[Entity]) -> list[Match]:
    return [
        match_of(entity, key, number)
        for entity in entities
        for key, number in distinct_keys(entity).items()
    ]
