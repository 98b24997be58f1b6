"""Searches an endpoint in the background: in batches, cached, and each text only once."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from cachetools import LRUCache, TTLCache

from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sparql.dataset import batches
from kb.sparql.remote import Remote

TEXTS_PER_QUERY = 8
IRIS_PER_QUERY = 200
PARALLEL_QUERIES = 3
MOST_WAITING_QUERIES = 200
QUERY_SECONDS = 15.0
"""A query outlives its caller's deadline, so that the next request finds the answer cached."""
THROTTLED_QUERY_SECONDS = 75.0
"""With the minute that a rate limit may make it wait."""
QUEUED_SECONDS = 30.0
REST_SECONDS = 5.0
FRESH_SECONDS = 45.0
PUBLIC_FRESH_SECONDS = 3600.0

_Query = tuple[str, bool]
"""A text, and whether it is still being typed."""
_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")
_Ask = Callable[[Sequence[_Key], float], dict[_Key, _Value]]


class Searcher:
    """One process's conversation with an endpoint. It outlives each state of the knowledge base.

    A failure raises KnowledgeBaseError. Only past a `time.monotonic` deadline are answers missing.
    """

    def __init__(self, settings: KnowledgeBaseSettings, remote: Remote) -> None:
        self.location = settings.location
        self.deprecated: frozenset[str] = frozenset()
        self.replacements: dict[str, str] = {}
        self._remote = remote
        self._error: str | None = None
        public = settings.live == "wikidata"
        usual = PUBLIC_FRESH_SECONDS if public else FRESH_SECONDS
        self._fresh_seconds = settings.refresh_seconds or usual
        self._query_seconds = THROTTLED_QUERY_SECONDS if public else QUERY_SECONDS
        self._answers: LRUCache[_Query, tuple[float, list[Entity]]] = LRUCache(
            100_000, getsizeof=lambda answer: 1 + len(answer[1])
        )
        self._entities: TTLCache[str, Entity | None] = TTLCache(50_000, self._fresh_seconds)
        self._running: dict[Hashable, Future[dict[Any, Any]]] = {}
        self._resting_until = 0.0
        self._lock = threading.RLock()
        self._pool = ThreadPoolExecutor(1 if public else PARALLEL_QUERIES, "live-search")
        # Somebody who is typing asks for a name or two, and must not queue behind a document.
        self._express = ThreadPoolExecutor(1, "live-lookup")

    def find(
        self, texts: Sequence[str], unfinished: bool, deadline: float | None
    ) -> dict[str, list[Entity]]:
        """A stale answer is returned at once, and renewed for the next caller."""
        queries = [(text, unfinished) for text in texts]
        with self._lock:
            cached = {each: self._answers[each] for each in queries if each in self._answers}
        found = {each: entities for each, (_, entities) in cached.items()}
        missing = [each for each in queries if each not in found]
        found |= self._await(missing, TEXTS_PER_QUERY, self._search, self._pool, deadline)
        oldest = time.monotonic() - self._fresh_seconds
        stale = [each for each, (answered, _) in cached.items() if answered < oldest]
        self._start(stale, TEXTS_PER_QUERY, self._search, self._pool)
        return {text: entities for (text, _), entities in found.items()}

    def entities(self, iris: Sequence[str], deadline: float) -> dict[str, Entity | None]:
        found = self._cached(iris)
        missing = [iri for iri in iris if iri not in found]
        return found | self._await(missing, IRIS_PER_QUERY, self._describe, self._express, deadline)

    def error(self) -> str | None:
        """Why the latest query failed, if that was just now."""
        return self._error if time.monotonic() < self._resting_until + FRESH_SECONDS else None

    def _await(
        self,
        wanted: Sequence[_Key],
        size: int,
        ask: _Ask[_Key, _Value],
        pool: ThreadPoolExecutor,
        deadline: float | None,
    ) -> dict[_Key, _Value]:
        found: dict[_Key, _Value] = {}
        pool = self._express if len(wanted) <= 2 else pool
        while missing := [each for each in wanted if each not in found]:
            if self._error and time.monotonic() < self._resting_until:
                raise KnowledgeBaseError(self._error)
            futures = self._start(missing, size, ask, pool)
            timeout = None if deadline is None else max(0.0, deadline - time.monotonic())
            for future in wait(futures, timeout, FIRST_EXCEPTION).done:
                found |= future.result()
            if deadline is not None and time.monotonic() >= deadline:
                break
        return {each: found[each] for each in wanted if each in found}

    def _start(
        self, wanted: Sequence[_Key], size: int, ask: _Ask[_Key, _Value], pool: ThreadPoolExecutor
    ) -> set[Future[dict[_Key, _Value]]]:
        """The queries to wait for: those that will answer or, if the queue is full, another."""
        with self._lock:
            new = [each for each in dict.fromkeys(wanted) if each not in self._running]
            room = MOST_WAITING_QUERIES - len(set(self._running.values()))
            room = max(room, pool is self._express)
            if (now := time.monotonic()) >= self._resting_until:
                for batch in batches(new[: room * size], size):
                    future = pool.submit(self._run, ask, batch, now + QUEUED_SECONDS)
                    self._running.update(dict.fromkeys(batch, future))
            own = {self._running[each] for each in wanted if each in self._running}
            return own or set(list(self._running.values())[:1])

    def _run(
        self, ask: _Ask[_Key, _Value], batch: Sequence[_Key], expiry: float
    ) -> dict[_Key, _Value]:
        """What has queued for long is dropped. Whoever still waits for it asks again."""
        try:
            if not self._resting_until <= time.monotonic() < expiry:
                return {}
            answers = ask(batch, time.monotonic() + self._query_seconds)
            if time.monotonic() >= self._resting_until:
                self._error = None
            return answers
        except KnowledgeBaseError as error:
            # Nobody should wait for an endpoint that has just failed, or has asked for a rest.
            self._error = str(error)
            rest = max(REST_SECONDS, getattr(error, "retry_after", 0.0))
            self._resting_until = time.monotonic() + rest
            raise
        finally:
            with self._lock:
                for each in batch:
                    del self._running[each]

    def _search(self, queries: Sequence[_Query], deadline: float) -> dict[_Query, list[Entity]]:
        hits = self._remote.search([text for text, _ in queries], queries[0][1], deadline)
        entities = self._describe([iri for iris in hits for iri in iris], deadline)
        answers = {
            query: [entity for iri in iris if (entity := entities[iri])]
            for query, iris in zip(queries, hits, strict=True)
        }
        with self._lock:
            self._answers.update({q: (time.monotonic(), found) for q, found in answers.items()})
        return answers

    def _describe(self, iris: Sequence[str], deadline: float) -> dict[str, Entity | None]:
        known = self._cached(iris)
        fetched: dict[str, Entity | None] = {iri: None for iri in iris if iri not in known}
        builder = self._remote.collect(list(fetched), deadline)
        fetched |= {each.iri: each for each in builder.entities(builder.members & fetched.keys())}
        with self._lock:
            self.deprecated = self.deprecated.difference(fetched) | builder.deprecated
            self.replacements = self.replacements | builder.replacements
            self._entities.update(fetched)
        return known | fetched

    def _cached(self, iris: Sequence[str]) -> dict[str, Entity | None]:
        with self._lock, self._entities.timer:
            return {iri: self._entities[iri] for iri in iris if iri in self._entities}
