"""The named knowledge bases of one installation: builds, refreshes and opens them."""

import hashlib
import logging
import shutil
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from kb.errors import KnowledgeBaseError
from kb.graph import Graph, read_graph
from kb.index.merged import Merged
from kb.search import Browsable
from kb.settings import KnowledgeBaseSettings
from kb.sync.base import Progress, Synchronizer
from kb.sync.endpoints import EndpointSynchronizer, LiveSynchronizer
from kb.sync.files import FileSynchronizer
from kb.sync.store import IndexStore, State
from kb.wording import counted

RESOLVE_TIMEOUT = 2.0
UNUSED_SECONDS = 14 * 24 * 3600
"""The indexes of settings that nobody has used for this long are deleted."""

# These change how a source is reached, not what is read from it.
_ACCESS = {"password", "token", "ca_file", "refresh_seconds", "timeout_seconds", "contact"}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    source: str
    """Without credentials."""
    ready: bool
    """Whether it can be opened."""
    live: bool
    entities: int
    """For a live endpoint, only those that have been linked."""
    last_sync: float | None
    """Seconds since the epoch."""
    progress: str | None
    """What a running build is doing."""
    error: str | None
    degraded: bool
    warnings: tuple[str, ...] = ()
    """What was left out of the source or had to be guessed, in sentences."""


class Catalog:
    """Thread-safe. Any number of processes may share the folder."""

    def __init__(self, settings: Mapping[str, KnowledgeBaseSettings], folder: Path) -> None:
        self._folder = folder
        self._syncs = {name: _synchronizer(stated, folder) for name, stated in settings.items()}
        self._merged: dict[tuple[object, ...], tuple[list[Browsable], Merged]] = {}
        self._lock = threading.Lock()

    def build(self, name: str, progress: Progress | None = None) -> None:
        """Index if missing, stale or damaged. A source that cannot be read keeps its last index."""
        sync = self._synchronizer(name)
        try:
            sync.update(progress)
        except KnowledgeBaseError as error:
            if not sync.is_ready(sync.store.read()):
                raise
            log.warning("Knowledge base '%s' stays as last read: %s", name, error)
        _log_warnings(name, sync.store.read())
        self._tidy()

    def due(self) -> list[str]:
        """The knowledge bases for which the schedule asks for an `update`."""
        self._tidy()
        return [name for name, sync in self._syncs.items() if sync.needs_work()]

    def update(self, name: str) -> None:
        """Do the scheduled work, unless another process is at it. A failure shows in the status."""
        sync = self._syncs[name]
        before = sync.store.read()
        try:
            sync.update(None, scheduled=True)
        except Timeout:
            return
        except KnowledgeBaseError as error:
            if str(error) != before.error:
                log.warning("Knowledge base '%s': %s", name, error)
            return
        if (after := sync.store.read()).index != before.index:
            size = counted(after.entities, "entity", "entities")
            log.info("Knowledge base '%s': indexed %s", name, size)
            _log_warnings(name, after)

    def refresh(self, name: str) -> None:
        """Read the source now. If that fails, it raises and the old index goes on serving."""
        self._synchronizer(name).update(None, forced=True)

    def resolve(
        self, names: Sequence[str], iris: Iterable[str], timeout: float = RESOLVE_TIMEOUT
    ) -> None:
        """Look unknown IRIs up at their endpoints. A slow answer is stored when it comes."""
        unknown = list(dict.fromkeys(iris))
        syncs = [self._synchronizer(name) for name in names]
        if not any(sync.settings.remote for sync in syncs):
            return
        with suppress(KnowledgeBaseError):
            for sync in syncs:
                unknown = sync.unknown(unknown)
            threads = [thread for sync in syncs if (thread := sync.resolve(unknown))]
            deadline = time.monotonic() + timeout
            for thread in threads:
                thread.join(max(0.0, deadline - time.monotonic()))

    def open(self, names: Sequence[str], offline: bool = False) -> Browsable:
        """The newest state; the same object for as long as nothing changes.

        `offline`, it asks no endpoint: of a live one it knows only the entities linked so far.
        """
        parts = [self._open(name, offline) for name in names]
        if len(parts) == 1:
            return parts[0]
        with self._lock:
            known = self._merged.get(key := (offline, *names))
            if known is None or known[0] != parts:
                known = self._merged[key] = parts, Merged(parts)
            return known[1]

    def status(self, name: str) -> Status:
        sync = self._synchronizer(name)
        state = sync.store.read()
        error = sync.error(state)
        return Status(
            source=sync.settings.location,
            ready=sync.is_ready(state),
            live=sync.settings.live is not None,
            entities=state.entities + state.added,
            last_sync=state.synced_at,
            progress=state.progress,
            error=error,
            degraded=error is not None,
            warnings=state.warnings,
        )

    def graph(self, name: str) -> Graph:
        sync = self._synchronizer(name)
        if sync.settings.live:
            raise KnowledgeBaseError(f"'{name}' is searched live, so its graph is not known here")
        if sync.settings.remote:
            self.build(name)
        else:
            sync.update(None)  # A broken file must not be aligned as it once was.
        if sync.store.read().additions:
            with suppress(KnowledgeBaseError):
                self.refresh(name)
        return read_graph(sync.store.folder / sync.store.read().index)

    def _synchronizer(self, name: str) -> Synchronizer:
        if name not in self._syncs:
            known = ", ".join(self._syncs) or "none"
            raise KnowledgeBaseError(f"There is no knowledge base '{name}'. Known: {known}")
        return self._syncs[name]

    def _open(self, name: str, offline: bool) -> Browsable:
        if (kb := self._synchronizer(name).open(offline)) is None:
            status = self.status(name)
            reason = status.error or status.progress or "it has not been read"
            raise KnowledgeBaseError(f"The knowledge base '{name}' has no index yet: {reason}")
        return kb

    def _tidy(self) -> None:
        with suppress(OSError):
            used = {sync.store.folder for sync in self._syncs.values()}
            for folder in self._folder.glob("kb-" + "[0-9a-f]" * 16):
                idle = time.time() - folder.stat().st_mtime
                if folder in used and idle > 3600:
                    folder.touch()
                elif idle > UNUSED_SECONDS:
                    shutil.rmtree(folder)


def _synchronizer(settings: KnowledgeBaseSettings, folder: Path) -> Synchronizer:
    """The folder is named after the settings, so an index never answers for other ones."""
    settings = settings.relative_to(Path.cwd())
    digest = hashlib.sha256(settings.model_dump_json(exclude=_ACCESS).encode()).hexdigest()
    kind = (
        LiveSynchronizer
        if settings.live
        else EndpointSynchronizer
        if settings.remote
        else FileSynchronizer
    )
    return kind(settings, IndexStore(folder / f"kb-{digest[:16]}"))


def _log_warnings(name: str, state: State) -> None:
    for warning in state.warnings:
        log.warning("Knowledge base '%s': %s", name, warning)
