"""What has been learnt for an owner, read from the database once per change."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection

from recommender.corpora.pooling import pool
from recommender.documents import Document
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.model import Model
from recommender.storage.database import Database
from recommender.storage.models import Models
from recommender.storage.owners import CURATOR, Owner, digest, matching, owners
from recommender.storage.snapshots import Snapshot, Snapshots

_CHARACTERS_PER_OWNER = 200_000
"""What a model counts for in the cache, besides its documents."""

_Recipe = tuple[tuple[Owner, str], ...]
"""The stored documents that make up one document to learn from."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    version: str = ""
    made: dict[_Recipe, Document] = field(default_factory=dict)

    @property
    def documents(self) -> list[Document]:
        return list(self.made.values())

    @cached_property
    def memory(self) -> AnnotationStats:
        return AnnotationStats(self.documents)


@dataclass(frozen=True)
class Learnt:
    corpus: Corpus = field(default_factory=Corpus)
    model: Model = field(default_factory=Model)
    checksum: str | None = None


def sources_of(owner: Owner) -> ColumnElement[bool]:
    """The annotators whose snapshots an owner's model is made from."""
    return matching(**owner._asdict()) if owner.user is None else owners.c.owner == owner.key


def version_of(snapshots: list[Snapshot]) -> str:
    return digest(" ".join(sorted(s.owner.key + s.version for s in snapshots)).encode())


class LearntCache:
    def __init__(
        self,
        database: Database,
        characters: int,
        on_read: Callable[[Owner, list[Document]], None],
        on_damage: Callable[[Owner], None],
    ) -> None:
        """`on_read` gets the documents that are new to this process."""
        self._database = database
        self._snapshots = Snapshots(database)
        self._models = Models(database)
        self._on_read = on_read
        self._on_damage = on_damage
        self._cache: LRUCache[Owner, Learnt] = LRUCache(
            characters, lambda learnt: min(_size(learnt), characters)
        )
        self._lock = threading.Lock()
        self._readers: WeakValueDictionary[Owner, threading.Lock] = WeakValueDictionary()

    def current(self, owner: Owner, with_model: bool = True) -> Learnt:
        """Reflects every write that was committed before the call, by whichever process."""
        with self._lock:
            reader = self._readers.setdefault(owner, threading.Lock())
        with reader:
            with self._lock:
                old = self._cache.get(owner) or Learnt()
            damaged = False
            with self._database.read() as connection:
                corpus = self._corpus(connection, owner, old.corpus)
                model, checksum = old.model, old.checksum
                if (
                    with_model
                    and (checksum := self._models.checksum(connection, owner)) != old.checksum
                ):
                    try:
                        model = self._model(connection, owner) if checksum else Model()
                    except ValueError as error:
                        log.warning("A stored model is unusable and will be refitted: %s", error)
                        model, damaged = Model(), True
            if not corpus.made:
                self.evict(owner)
                return Learnt(corpus)
            if corpus is old.corpus and checksum == old.checksum:
                return old
            # A refit may give the very same bytes, so a damaged model's checksum is not kept.
            learnt = Learnt(corpus, model, None if damaged else checksum)
            with self._lock:
                self._cache[owner] = learnt
        if damaged:
            self._on_damage(owner)
        if corpus is not old.corpus:
            self._on_read(owner, [d for r, d in corpus.made.items() if r not in old.corpus.made])
        return learnt

    def evict(self, owner: Owner) -> None:
        with self._lock:
            self._cache.pop(owner, None)

    def _model(self, connection: Connection, owner: Owner) -> Model:
        return Model.from_bytes(self._models.read(connection, owner))

    def _corpus(self, connection: Connection, owner: Owner, old: Corpus) -> Corpus:
        snapshots = self._snapshots.find(connection, sources_of(owner))
        if (version := version_of(snapshots)) == old.version:
            return old
        recipes = self._recipes(connection, [snapshot.owner for snapshot in snapshots])
        missing: dict[Owner, set[str]] = defaultdict(set)
        for recipe in recipes:
            if recipe not in old.made:
                for source, name in recipe:
                    missing[source].add(name)
        parts = {
            (source, name): document
            for source, names in missing.items()
            for name, document in self._snapshots.documents(connection, source, names)
        }

        def make(recipe: _Recipe) -> Document:
            return pool([parts[part] for part in recipe]) if recipe[1:] else parts[recipe[0]]

        return Corpus(version, {recipe: old.made.get(recipe) or make(recipe) for recipe in recipes})

    def _recipes(self, connection: Connection, sources: list[Owner]) -> list[_Recipe]:
        """One per text. Where the curator has a version, it stands for all annotators."""
        by_text: dict[str, list[tuple[Owner, str]]] = defaultdict(list)
        curated: set[str] = set()
        # In a fixed order, so that one annotator's edit leaves the other recipes as they were.
        for source in sorted(sources, key=lambda source: (source.user != CURATOR, source.user)):
            manifest = self._snapshots.manifest(connection, source)
            for entry in manifest.documents + manifest.rejected:
                if entry.text not in curated:
                    by_text[entry.text].append((source, entry.digest))
            if source.user == CURATOR:
                curated = {entry.text for entry in manifest.documents}
        return list(map(tuple, by_text.values()))


def _size(learnt: Learnt) -> int:
    return _CHARACTERS_PER_OWNER + sum(len(d.text) for d in learnt.corpus.made.values())
