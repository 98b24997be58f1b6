"""Keeps one knowledge base's index in step with its source."""

import hashlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kb.collector import Collector
from kb.errors import KnowledgeBaseError
from kb.graph import LINKS, encode_links
from kb.merged import Browsable
from kb.settings import KnowledgeBaseSettings
from kb.shelf import Shelf, State
from kb.sources.files import read_file

Progress = Callable[[str], None]

RETRY_SECONDS = 10.0
SETTLING_SECONDS = 1.0
"""A file that changed this recently may still be being written."""


class Keeper(ABC):
    def __init__(self, settings: KnowledgeBaseSettings, shelf: Shelf) -> None:
        self.settings = settings
        self.shelf = shelf
        self._verified = False
        self._opened: tuple[tuple[str, str], Browsable] | None = None
        self._opening = threading.Lock()

    @abstractmethod
    def is_due(self, state: State) -> bool:
        """Whether the schedule asks for `_catch_up`. Cheap."""

    @abstractmethod
    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None: ...

    def _assemble(self, state: State) -> Browsable:
        return self.shelf.open(state.index)

    def resolve(self, iris: Sequence[str]) -> threading.Thread | None:
        """Start looking up IRIs that are not in the index, where the source allows it."""
        return None

    def unknown(self, iris: Sequence[str]) -> list[str]:
        """Those that are not stored here."""
        known = stored.entities(iris) if (stored := self._stored()) is not None else {}
        return [iri for iri in iris if iri not in known]

    def _stored(self) -> Browsable | None:
        return self.open()

    def trouble(self, state: State) -> str | None:
        return state.error

    def needs_work(self) -> bool:
        state = self.shelf.read()
        damaged = not state.error and not (self._verified and self.shelf.is_whole(state.index))
        return damaged or state.progress is not None or self.is_due(state)

    def update(self, progress: Progress | None, forced: bool = False, wait: bool = True) -> None:
        """Without `wait`, raises `filelock.Timeout` if another process is at it."""

        def report(message: str) -> None:
            self.shelf.update(progress=message)
            if progress:
                progress(message)

        try:
            with self.shelf.lock("index", -1 if wait else 0):
                self._update(forced, report)
        except TimeoutError:
            raise
        except OSError as error:
            raise KnowledgeBaseError(f"{self.shelf.folder} cannot be used: {error}") from error

    def _update(self, forced: bool, progress: Progress) -> None:
        started = time.time()
        try:
            state = self.shelf.read()
            thorough = forced or not self._verified
            if state.additions and not self.shelf.is_whole(state.additions, thorough):
                self.shelf.update(additions="", added=0, stamp="")
            if not (whole := self.shelf.is_whole(state.index, thorough)):
                self.shelf.update(index="", entities=0)
            self._verified = True
            self._catch_up(self.shelf.read(), whole, forced, progress)
        except Exception as error:  # Whatever failed, it must show, and must not be tried at once.
            now = time.time()
            pause = max(RETRY_SECONDS, now - started, getattr(error, "retry_after", 0.0))
            reason = str(error) if isinstance(error, KnowledgeBaseError) else repr(error)
            self.shelf.update(error=reason, next_sync_at=now + pause, next_look_at=now + pause)
            raise
        finally:
            with suppress(OSError):
                self.shelf.update(progress=None)

    def is_ready(self, state: State) -> bool:
        opened = self._opened
        return bool(opened and opened[0][0] == state.index) or self.shelf.is_whole(state.index)

    def open(self) -> Browsable | None:
        """The same object for as long as nothing changes; None before the first build."""
        with self._opening:
            state = self.shelf.read()
            folders = state.index, state.additions
            if state.index and (self._opened is None or self._opened[0] != folders):
                self._opened = folders, self._assemble(state)
            return self._opened[1] if self._opened else None

    def _index(
        self,
        collector: Collector,
        progress: Progress,
        files: Mapping[str, Iterable[bytes]],
        contents: Callable[[], str] = str,
    ) -> tuple[str, int]:
        """The new index's name and size. An empty source is an error, and the old index stays."""
        if not (members := collector.members()):
            found = f"{collector.why_empty()} {contents()}".strip()
            raise KnowledgeBaseError(f"{self.settings.location} holds no entities. {found}")
        progress(f"indexing {len(members):,} entities")
        files = {LINKS: encode_links(collector.links(members)), **files}
        entities = collector.entities(members)
        return self.shelf.write_index("index", entities, files, collector.deprecated), len(members)


class FileKeeper(Keeper):
    def is_due(self, state: State) -> bool:
        stamp, changed_at = self._stamp()
        if stamp == state.stamp:
            return state.error is not None and time.time() >= state.next_sync_at
        return not (state.index and 0 <= time.time() - changed_at < SETTLING_SECONDS)

    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None:
        stamp, _ = self._stamp()
        if whole and stamp == state.stamp and not state.error and not forced:
            return
        try:
            digest = self._digest()
            if not whole or digest != state.digest:
                progress("reading")
                index, count = self._index(read_file(self.settings, progress), progress, {})
                self.shelf.update(index=index, entities=count, digest=digest, synced_at=time.time())
        except KnowledgeBaseError as error:
            self.shelf.update(stamp=stamp, error=str(error))
            raise
        self.shelf.update(stamp=stamp, error=None)

    def _stamp(self) -> tuple[str, float]:
        try:
            stat = Path(self.settings.source).stat()
        except OSError:
            return "absent", 0.0
        return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}", stat.st_mtime

    def _digest(self) -> str:
        try:
            with Path(self.settings.source).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            source = self.settings.source
            raise KnowledgeBaseError(f"{source} cannot be read: {error.strerror}") from error
