"""A knowledge base that is searched at its endpoint: in batches, cached, and within a deadline."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

import numpy as np
from cachetools import LRUCache, TTLCache
from numpy.typing import NDArray

from kb.entity import Entity, Match
from kb.errors import KnowledgeBaseError
from kb.index.local import Index, distinct_keys, match_of
from kb.index.merged import nearest
from kb.names import name_key
from kb.settings import KnowledgeBaseSettings
from kb.sparql.dataset import batches
from kb.sparql.dialects import DIALECTS
from kb.sparql.endpoint import EndpointError
from kb.sparql.remote import Remote

HITS = 50
TEXTS_PER_QUERY = 8
PARALLEL_QUERIES = 3
MOST_WAITING_QUERIES = 200
TIMEOUT = 5.0
"""How long a caller without a deadline waits."""
QUERY_SECONDS = 15.0
"""A query outlives its caller's timeout, so that the next request finds the answer cached."""
QUEUED_SECONDS = 30.0
REST_SECONDS = 5.0
FRESH_SECONDS = 45.0
PUBLIC_FRESH_SECONDS = 3600.0

_Query = tuple[str, bool]
"""A text, and whether it is still being typed."""


def search(
    remote: Remote, texts: Sequence[str], unfinished: bool, deadline: float | None
) -> list[list[str]]:
    """The IRIs that the endpoint's text index gives for each text."""
    found: list[dict[str, None]] = [{} for _ in texts]
    for dataset in remote.datasets:
        dialect = DIALECTS[str(dataset.settings.live)]
        branches = [
            f"{{ {pattern} BIND({number} AS ?n) }}"
            for number, text in enumerate(texts)
            for pattern in dialect(dataset, text, HITS, unfinished)
        ]
        if branches:
            query = f"SELECT DISTINCT ?n ?s WHERE {{ {' UNION '.join(branches)} }}"
            for row in dataset.endpoint.select(query, deadline):
                if "s" in row and row["s"].type == "uri":
                    found[int(str(row["n"]))][str(row["s"])] = None
    return [list(iris) for iris in found]


def check_search(remote: Remote) -> None:
    """A server without a text index answers every search with nothing, and with no error."""
    for dataset in remote.datasets:
        if dataset.settings.live == "wikidata":
            return
        if not (names := dataset.some_names(TEXTS_PER_QUERY)):
            raise KnowledgeBaseError(f"No names were found. {dataset.contents()}")
        if not any(search(remote, names, False, None)):
            raise KnowledgeBaseError(
                f"The text search of {dataset.endpoint.location} does not find its own name "
                f"{names[0]!r}; build its text index, or sync it by leaving out the setting live"
            )


class Searcher:
    """One process's conversation with an endpoint. It outlives each state of the knowledge base."""

    def __init__(self, settings: KnowledgeBaseSettings, remote: Remote) -> None:
        self.remote = remote
        self.deprecated: frozenset[str] = frozenset()
        self.replacements: dict[str, str] = {}
        self._error: str | None = None
        usual = PUBLIC_FRESH_SECONDS if settings.live == "wikidata" else FRESH_SECONDS
        self._fresh_seconds = settings.refresh_seconds or usual
        self._answers: LRUCache[_Query, tuple[float, list[Entity]]] = LRUCache(
            100_000, getsizeof=lambda answer: 1 + len(answer[1])
        )
        self._entities: TTLCache[str, Entity | None] = TTLCache(50_000, self._fresh_seconds)
        self._running: dict[_Query | str, Future[None]] = {}
        self._resting_until = 0.0
        self._lock = threading.RLock()
        self._pool = ThreadPoolExecutor(PARALLEL_QUERIES, "live-search")
        # Somebody who is typing asks for a name or two, and must not queue behind a document.
        self._express = ThreadPoolExecutor(1, "live-lookup")

    def find(self, texts: Sequence[str], unfinished: bool, deadline: float) -> list[list[Entity]]:
        """A stale answer is returned at once, and renewed for the next caller."""
        questions = [(text, unfinished) for text in texts]
        with self._lock:
            oldest = time.monotonic() - self._fresh_seconds
            missing = [each for each in questions if each not in self._answers]
            stale = [q for q in questions if q in self._answers and self._answers[q][0] < oldest]
            awaited = self._start(missing, TEXTS_PER_QUERY, self._answer)
            self._start(stale, TEXTS_PER_QUERY, self._answer)
        wait(awaited, max(0.0, deadline - time.monotonic()))
        with self._lock:
            return [self._answers.get(each, (0, []))[1] for each in questions]

    def entities(self, iris: Sequence[str], deadline: float) -> dict[str, Entity]:
        with self._lock:
            awaited = self._start([i for i in iris if i not in self._entities], 200, self._describe)
        wait(awaited, max(0.0, deadline - time.monotonic()))
        with self._lock:
            return {iri: entity for iri in iris if (entity := self._entities.get(iri))}

    def _start(self, wanted: Sequence, size: int, ask: Callable) -> set[Future[None]]:
        """Returns the queries that will answer; what is already being asked is not asked again."""
        new = [each for each in dict.fromkeys(wanted) if each not in self._running]
        room = MOST_WAITING_QUERIES - len(set(self._running.values()))
        pool = self._express if len(wanted) <= 2 else self._pool
        if (now := time.monotonic()) >= self._resting_until:
            for batch in batches(new[: max(room, 0) * size], size):
                future = pool.submit(self._run, partial(ask, batch), batch, now + QUEUED_SECONDS)
                self._running.update(dict.fromkeys(batch, future))
        return {self._running[each] for each in wanted if each in self._running}

    def _run(self, ask: Callable[[float], object], batch: Sequence, expiry: float) -> None:
        try:
            if self._resting_until <= time.monotonic() < expiry:
                ask(time.monotonic() + QUERY_SECONDS)
                self._error = None
        except KnowledgeBaseError as error:
            # Nobody should wait for an endpoint that has just failed, or has asked for a rest.
            asked = error.retry_after if isinstance(error, EndpointError) else 0.0
            self._resting_until = time.monotonic() + max(REST_SECONDS, asked)
            self._error = str(error)
        finally:
            with self._lock:
                for each in batch:
                    del self._running[each]

    def _answer(self, questions: Sequence[_Query], deadline: float) -> None:
        hits = search(self.remote, [text for text, _ in questions], questions[0][1], deadline)
        entities = self._describe([iri for iris in hits for iri in iris], deadline)
        with self._lock:
            for question, iris in zip(questions, hits, strict=True):
                found = [entity for iri in iris if (entity := entities[iri])]
                self._answers[question] = time.monotonic(), found

    def _describe(self, iris: Sequence[str], deadline: float) -> dict[str, Entity | None]:
        with self._lock, self._entities.timer:
            known = {iri: self._entities[iri] for iri in iris if iri in self._entities}
        fetched: dict[str, Entity | None] = {iri: None for iri in iris if iri not in known}
        builder = self.remote.collect(list(fetched), deadline)
        fetched |= {entity.iri: entity for entity in builder.entities()}
        with self._lock:
            self.deprecated = self.deprecated.difference(fetched) | builder.deprecated
            self.replacements = self.replacements | builder.replacements
            self._entities.update(fetched)
        return known | fetched

    def error(self) -> str | None:
        """Why the latest query failed, if that was just now."""
        return self._error if time.monotonic() < self._resting_until + FRESH_SECONDS else None


class Live:
    """A `kb.search.KnowledgeBase` with no local names.

    The entities that annotators have linked are kept on disk, but found only by their IRI:
    finding them by name would show one annotator what another has chosen.
    """

    live = True

    def __init__(self, searcher: Searcher, linked: Index, version: str) -> None:
        self.version = version
        self._searcher = searcher
        self.linked = linked

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        deadline = time.monotonic() + TIMEOUT if deadline is None else deadline
        texts = [" ".join(name.lower().split()) for name in names]
        answers = self._searcher.find(texts, False, deadline)
        return [
            nearest(name_key(name), ([match] for match in _matches(entities)), limit)
            for name, entities in zip(names, answers, strict=True)
        ]

    def completions(self, prefix: str, limit: int) -> list[Match]:
        return _matches(self._searcher.find([prefix], True, time.monotonic() + TIMEOUT / 2)[0])

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        found = self.linked.entities(iris)
        missing = [iri for iri in iris if iri not in found]
        return found | self._searcher.entities(missing, time.monotonic() + TIMEOUT / 2)

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        return (set(iris) - self.entities(iris).keys()) & self._searcher.deprecated

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        obsolete = set(iris) - self.entities(iris).keys()
        stated = {old: new for old in obsolete if (new := self._searcher.replacements.get(old))}
        known = self.entities(list(stated.values()))
        return {old: new for old, new in stated.items() if new in known}

    def by_notation(self, notation: str) -> list[Entity]:
        return []

    def prominent(self, count: int) -> list[Entity]:
        return []

    def scan(self, words: Sequence[str]) -> list[tuple[int, int]]:
        return []

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        return [[] for _ in keys]

    def word_counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        return np.zeros((len(words), 3), np.int32)

    def __iter__(self) -> Iterator[Entity]:
        return iter(())

    def key_count(self) -> int:
        return 0

    def keys(self) -> Iterator[str]:
        return iter(())


def _matches(entities: Sequence[Entity]) -> list[Match]:
    return [
        match_of(entity, key, number)
        for entity in entities
        for key, number in distinct_keys(entity).items()
    ]
