"""What each model has learnt, read from the database once per change."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

from cachetools import LRUCache
from sqlalchemy import Connection

from recommender.corpora.pooling import pool
from recommender.documents import Document
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.model import Model
from recommender.storage.database import Database
from recommender.storage.models import Models
from recommender.storage.owners import CURATOR, ModelKey, digest, matching
from recommender.storage.snapshots import Snapshot, Snapshots

_CHARACTERS_PER_MODEL = 200_000
"""What a model counts for in the cache, besides its documents."""

_Sources = tuple[tuple[ModelKey, str], ...]
"""The stored documents that make up one document to learn from."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    version: str = ""
    by_sources: dict[_Sources, Document] = field(default_factory=dict)

    @property
    def documents(self) -> list[Document]:
        return list(self.by_sources.values())

    @cached_property
    def stats(self) -> AnnotationStats:
        return AnnotationStats(self.documents)


@dataclass(frozen=True)
class ModelState:
    corpus: TrainingSet = field(default_factory=TrainingSet)
    model: Model = field(default_factory=Model)
    checksum: str | None = None


def version_of(snapshots: list[Snapshot]) -> str:
    return digest(" ".join(sorted(s.key.digest + s.version for s in snapshots)).encode())


class ModelCache:
    def __init__(
        self,
        database: Database,
        characters: int,
        on_read: Callable[[ModelKey, list[Document]], None],
        on_damage: Callable[[ModelKey], None],
    ) -> None:
        """`on_read` gets the documents that are new to this process."""
        self._database = database
        self._snapshots = Snapshots(database)
        self._models = Models(database)
        self._on_read = on_read
        self._on_damage = on_damage
        self._cache: LRUCache[ModelKey, ModelState] = LRUCache(
            characters, lambda state: min(_size(state), characters)
        )
        self._lock = threading.Lock()
        self._readers: WeakValueDictionary[ModelKey, threading.Lock] = WeakValueDictionary()

    def current(self, key: ModelKey, with_model: bool = True) -> ModelState:
        """Reflects every write that was committed before the call, by whichever process."""
        with self._lock:
            reader = self._readers.setdefault(key, threading.Lock())
        with reader:
            with self._lock:
                old = self._cache.get(key) or ModelState()
            damaged = False
            with self._database.read() as connection:
                corpus = self._corpus(connection, key, old.corpus)
                model, checksum = old.model, old.checksum
                if (
                    with_model
                    and (checksum := self._models.checksum(connection, key)) != old.checksum
                ):
                    try:
                        model = self._model(connection, key) if checksum else Model()
                    except ValueError as error:
                        log.warning("A stored model is unusable and will be refitted: %s", error)
                        model, damaged = Model(), True
            if not corpus.by_sources:
                self.evict(key)
                return ModelState(corpus)
            if corpus is old.corpus and checksum == old.checksum:
                return old
            # A refit may give the very same bytes, so a damaged model's checksum is not kept.
            state = ModelState(corpus, model, None if damaged else checksum)
            with self._lock:
                self._cache[key] = state
        if damaged:
            self._on_damage(key)
        if corpus is not old.corpus:
            self._on_read(
                key, [d for r, d in corpus.by_sources.items() if r not in old.corpus.by_sources]
            )
        return state

    def evict(self, key: ModelKey) -> None:
        with self._lock:
            self._cache.pop(key, None)

    def _model(self, connection: Connection, key: ModelKey) -> Model:
        return Model.from_bytes(self._models.read(connection, key))

    def _corpus(self, connection: Connection, key: ModelKey, old: TrainingSet) -> TrainingSet:
        found = self._snapshots.find(connection, matching(**key._asdict()))
        snapshots = [snapshot for snapshot in found if key.learns_from(snapshot.key)]
        if (version := version_of(snapshots)) == old.version:
            return old
        wanted = self._sources(connection, [snapshot.key for snapshot in snapshots])
        missing: dict[ModelKey, set[str]] = defaultdict(set)
        for sources in wanted:
            if sources not in old.by_sources:
                for source, name in sources:
                    missing[source].add(name)
        parts = {
            (source, name): document
            for source, names in missing.items()
            for name, document in self._snapshots.documents(connection, source, names)
        }

        def make(sources: _Sources) -> Document:
            return pool([parts[part] for part in sources]) if sources[1:] else parts[sources[0]]

        return TrainingSet(
            version, {sources: old.by_sources.get(sources) or make(sources) for sources in wanted}
        )

    def _sources(self, connection: Connection, annotators: list[ModelKey]) -> list[_Sources]:
        """One per text. The curator's version stands for all, and an imported one for nobody."""
        by_text: dict[str, list[tuple[ModelKey, str]]] = defaultdict(list)
        imported: dict[str, tuple[ModelKey, str]] = {}
        curated: set[str] = set()
        opened: set[str] = set()
        # In a fixed order, so that one annotator's edit leaves the other texts as they were.
        for source in sorted(annotators, key=lambda source: (source.user != CURATOR, source.user)):
            manifest = self._snapshots.manifest(connection, source)
            for entry in manifest.documents + manifest.rejected:
                if entry.unopened and len(annotators) > 1:
                    imported.setdefault(entry.text, (source, entry.digest))
                elif entry.text not in curated:
                    by_text[entry.text].append((source, entry.digest))
            opened |= {entry.text for entry in manifest.documents if not entry.unopened}
            if source.user == CURATOR:
                curated = set(opened)
        for text in sorted(imported.keys() - opened):
            by_text[text].insert(0, imported[text])
        return list(map(tuple, by_text.values()))


def _size(state: ModelState) -> int:
    return _CHARACTERS_PER_MODEL + sum(len(d.text) for d in state.corpus.documents)
