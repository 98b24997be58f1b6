"""Keeps a remote knowledge base: syncs it on a schedule, and picks up new entities in between."""

import hashlib
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec
from cachetools import TTLCache

from kb.builder import EntityBuilder, Statements
from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.index.merged import Merged
from kb.search import Browsable
from kb.settings import KnowledgeBaseSettings
from kb.sparql.dataset import BATCH, Dataset, Layout
from kb.sparql.endpoint import Retries
from kb.sparql.live import Live
from kb.sparql.remote import Remote
from kb.sparql.searcher import Searcher
from kb.sync.base import Progress, Synchronizer
from kb.sync.store import IndexStore, State
from kb.wording import counted

POLL_SECONDS = 15.0
"""The least pause between polls for new entities, which are also how an outage is noticed."""
POLL_PAUSE_FACTOR = 4
SYNC_PAUSE_FACTOR = 30
"""A pause is this many times as long as the work, so a big endpoint is not kept busy."""
LIVE_SYNC_SECONDS = 600.0
SLOW_SECONDS = 5.0
RESOLVE_SECONDS = 30.0
LONGEST_PAUSE = 25 * 3600.0
"""A sync that has begun sits out any `Retry-After` up to a daily quota's, and then goes on."""
MOST_ADDITIONS = 5_000
"""More new entities than this are worth a whole sync."""

_LAYOUTS = "layouts.json"
_SKIPPED = "skipped.json"
"""Subjects that were read and are no entities, so that a poll need not read them again."""


class RemoteSynchronizer(Synchronizer):
    """What synced and live endpoints share."""

    def __init__(self, settings: KnowledgeBaseSettings, store: IndexStore) -> None:
        super().__init__(settings, store)
        self._shared = store.folder.parent
        self._asked: TTLCache[str, None] = TTLCache(100_000, 60)
        self._asking = threading.Lock()

    def is_due(self, state: State) -> bool:
        return time.time() >= min(state.next_poll_at, state.next_sync_at)

    def resolve(self, iris: Sequence[str]) -> threading.Thread | None:
        state = self.store.read()
        if state.error or not state.index:
            return None
        with self._asking:
            unknown = [iri for iri in iris if iri not in self._asked]
            self._asked.update(dict.fromkeys(unknown))
        if not unknown:
            return None
        thread = threading.Thread(target=self._look_up, args=(state, unknown), daemon=True)
        thread.start()
        return thread

    def _look_up(self, state: State, iris: Sequence[str]) -> None:
        with suppress(KnowledgeBaseError, OSError):  # The next poll reports what is wrong.
            self._add(self._remote(state).entities(iris, time.monotonic() + RESOLVE_SECONDS))

    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None:
        if whole and not forced and not self.is_due(state):
            return
        started = time.time()
        layouts, slow = self._contact()
        if whole and not forced and started < state.next_sync_at and self._poll(state):
            self.store.update(error=slow, next_poll_at=self._next_poll(started, state))
            return
        remote = Remote(self.settings, layouts, Retries(self._report, LONGEST_PAUSE), self._shared)
        self._sync(remote, state, progress)
        now, chosen = time.time(), self.settings.refresh_seconds
        pause = max(self._least_sync_pause(), SYNC_PAUSE_FACTOR * (now - started))
        self.store.update(
            error=slow,
            synced_at=now,
            next_sync_at=now + (chosen or pause),
            next_poll_at=now + chosen if chosen else started + self._least_poll_pause(),
        )

    def _next_poll(self, last_started: float, before: State) -> float:
        """Only a poll that found nothing earns a long pause: after one new entity come more."""
        now = time.time()
        factor = POLL_PAUSE_FACTOR if self.store.read().added == before.added else 1
        return now + max(self._least_poll_pause(), factor * (now - last_started))

    def _least_poll_pause(self) -> float:
        return LIVE_SYNC_SECONDS if self.settings.live == "wikidata" else POLL_SECONDS

    def _least_sync_pause(self) -> float:
        return LIVE_SYNC_SECONDS if self.settings.live else POLL_SECONDS

    def _poll(self, state: State) -> bool:
        """Catch up cheaply. Returns False if that takes a whole sync."""
        return True

    @abstractmethod
    def _sync(self, remote: Remote, state: State, progress: Progress) -> None: ...

    def _contact(self) -> tuple[list[Layout], str | None]:
        """Also returns a complaint if the endpoint is slow, which is recorded while it hangs."""
        complaint = f"{self.settings.location} takes over {SLOW_SECONDS:g} s for a trivial query"
        alarm = threading.Timer(SLOW_SECONDS, self._report, [complaint])
        started = time.monotonic()
        alarm.start()
        try:
            layouts = Remote.contact(self.settings, Retries(self._report), self._shared)
        finally:
            alarm.cancel()
            alarm.join()
        return layouts, complaint if time.monotonic() - started > SLOW_SECONDS else None

    def _report(self, error: str) -> None:
        self.store.update(error=error)

    def _remote(self, state: State) -> Remote:
        stored = (self.store.folder / state.index / _LAYOUTS).read_bytes()
        layouts = msgspec.json.decode(stored, type=list[Layout])
        return Remote(self.settings, layouts, Retries(self._report), self._shared)

    def _additions(self) -> dict[str, Entity]:
        name = self.store.read().additions
        whole = self.store.is_whole(name)
        return {entity.iri: entity for entity in self.store.open(name)} if whole else {}

    def _add(self, found: Iterable[Entity], drop: Iterable[str] = (), **changes: object) -> None:
        """The changes to the state take effect together with the new additions."""
        with self.store.lock("additions"):
            old = self._additions()
            dropped = set(drop)
            new = {iri: entity for iri, entity in old.items() if iri not in dropped}
            new |= {entity.iri: entity for entity in found}
            if new != old:
                ordered = [new[iri] for iri in sorted(new)]
                name = self.store.write_index("additions", ordered, {}) if new else ""
                changes |= {"additions": name, "added": len(new)}
            self.store.update(**changes)


class EndpointSynchronizer(RemoteSynchronizer):
    def __init__(self, settings: KnowledgeBaseSettings, store: IndexStore) -> None:
        super().__init__(settings, store)
        self._is_wikidata: dict[str, bool] = {}

    def _assemble(self, state: State) -> Browsable:
        index = self.store.open(state.index)
        if not self.store.is_whole(state.additions):
            return index
        return Merged([index, self.store.open(state.additions)])

    def _sync(self, remote: Remote, state: State, progress: Progress) -> None:
        # What is looked up from here on may be too new for this sync, and stays.
        superseded = list(self._additions())
        collected = Statements(remote.schema)
        remote.datasets = [each for each in remote.datasets if self._can_sync(each, collected.warn)]
        remote.survey()
        fingerprint = remote.fingerprint()
        subjects = remote.subjects()
        layouts = msgspec.json.encode(remote.layouts)
        digest = hashlib.sha256(layouts)
        done, next_poll = 0, time.time() + POLL_SECONDS
        for statements in remote.statements(subjects):
            collected.add(statements)
            digest.update(b"".join(sorted(map(msgspec.msgpack.encode, statements))))
            self.store.update(error=None)
            done = min(done + BATCH, len(subjects))
            progress(f"read {done:,} of {counted(len(subjects), 'entity', 'entities')}")
            # New entities must not wait for the end of a long sync.
            if state.index and (started := time.time()) > next_poll:
                before = self.store.read()
                with suppress(KnowledgeBaseError):  # The sync has its own, longer patience.
                    self._poll(before)
                next_poll = self._next_poll(started, before)
        changes: dict[str, object] = {"fingerprint": fingerprint, "digest": digest.hexdigest()}
        if not state.index or digest.hexdigest() != state.digest:
            builder = EntityBuilder(collected)
            skipped = msgspec.json.encode(list(set(subjects) - builder.members))
            files = {_LAYOUTS: [layouts], _SKIPPED: [skipped]}
            changes |= self._index(builder, state, progress, files, remote.contents)
        self._add((), superseded + subjects, **changes)

    def _can_sync(self, dataset: Dataset, warn: Callable[[str], None]) -> bool:
        """INCEpTION's API passes queries on to a project's remote knowledge bases unannounced."""
        project, path = self.settings.inception_project, dataset.layout.path
        if not project or project[1]:
            return True
        if path not in self._is_wikidata:
            self._is_wikidata[path] = dataset.is_wikidata()
        if self._is_wikidata[path]:
            warn("The project's Wikidata is left out; add it as a source of its own")
        return not self._is_wikidata[path]

    def _poll(self, state: State) -> bool:
        remote = self._remote(state)
        if (fingerprint := remote.fingerprint()) and fingerprint == state.fingerprint:
            return True
        remote.survey()
        skipped = (self.store.folder / state.index / _SKIPPED).read_bytes()
        new = self.unknown(sorted(set(remote.subjects()) - set(msgspec.json.decode(skipped))))
        if len(new) + state.added > MOST_ADDITIONS:
            return False
        self._add(remote.entities(new), fingerprint=fingerprint)
        return True


class LiveSynchronizer(RemoteSynchronizer):
    """Its index is empty; its additions are the entities that annotators have linked."""

    _searcher: tuple[str, Searcher] | None = None

    def error(self, state: State) -> str | None:
        return state.error or (self._searcher[1].error() if self._searcher else None)

    def _assemble(self, state: State) -> Browsable:
        if self._searcher is None or self._searcher[0] != state.digest:
            self._searcher = state.digest, Searcher(self.settings, self._remote(state))
        whole = self.store.is_whole(state.additions)
        linked = self.store.open(state.additions if whole else state.index)
        return Live(self._searcher[1], linked, state.digest[:12] + linked.version)

    def open(self, offline: bool = False) -> Browsable | None:
        kb = super().open()
        return kb.offline if offline and isinstance(kb, Live) else kb

    def _sync(self, remote: Remote, state: State, progress: Progress) -> None:
        remote.survey()
        remote.check_search()
        layouts = msgspec.json.encode(remote.layouts)
        digest = hashlib.sha256(self.store.folder.name.encode() + layouts).hexdigest()
        if not state.index or digest != state.digest:
            index = self.store.write_index("index", (), {_LAYOUTS: [layouts]})
            self.store.update(index=index, digest=digest)
        linked = list(self._additions())
        self._add(remote.entities(linked), linked)
