"""Keeps one knowledge base's index in step with its source."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from kb.builder import EntityBuilder
from kb.errors import KnowledgeBaseError
from kb.graph import LINKS, encode_links
from kb.search import Browsable
from kb.settings import KnowledgeBaseSettings
from kb.sync.store import IndexStore, State
from kb.wording import counted

Progress = Callable[[str], None]

RETRY_SECONDS = 10.0


class Synchronizer(ABC):
    def __init__(self, settings: KnowledgeBaseSettings, store: IndexStore) -> None:
        self.settings = settings
        self.store = store
        self._verified = False
        self._opened: tuple[tuple[str, str], Browsable] | None = None
        self._opening = threading.Lock()

    @abstractmethod
    def is_due(self, state: State) -> bool:
        """Whether the schedule asks for `_catch_up`. Cheap."""

    @abstractmethod
    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None: ...

    def _assemble(self, state: State) -> Browsable:
        return self.store.open(state.index)

    def resolve(self, iris: Sequence[str]) -> threading.Thread | None:
        """Start looking up IRIs that are not in the index, where the source allows it."""
        return None

    def unknown(self, iris: Sequence[str]) -> list[str]:
        """Those that are not stored here."""
        known = stored.entities(iris) if (stored := self.open(offline=True)) is not None else {}
        return [iri for iri in iris if iri not in known]

    def error(self, state: State) -> str | None:
        return state.error

    def needs_work(self) -> bool:
        state = self.store.read()
        damaged = not state.error and not (self._verified and self.store.is_whole(state.index))
        return damaged or state.progress is not None or self.is_due(state)

    def update(
        self, progress: Progress | None, forced: bool = False, scheduled: bool = False
    ) -> None:
        """If `scheduled`, it does only what is due, and raises `filelock.Timeout` if another
        process is at it."""

        def report(message: str) -> None:
            self.store.update(progress=message)
            if progress:
                progress(message)

        try:
            with self.store.lock("index", 0 if scheduled else -1):
                self._update(forced, scheduled, report)
        except TimeoutError:
            raise
        except OSError as error:
            raise KnowledgeBaseError(f"{self.store.folder} cannot be used: {error}") from error

    def _update(self, forced: bool, scheduled: bool, progress: Progress) -> None:
        started = time.time()
        try:
            state = self.store.read()
            thorough = forced or not self._verified
            if state.additions and not self.store.is_whole(state.additions, thorough):
                self.store.update(additions="", added=0, fingerprint="")
            if not (whole := self.store.is_whole(state.index, thorough)):
                self.store.update(index="", entities=0)
            self._verified = True
            state = self.store.read()
            if not (scheduled and whole) or self.is_due(state):
                self._catch_up(state, whole, forced, progress)
        except Exception as error:  # Whatever failed, it must show, and must not be tried at once.
            now = time.time()
            pause = max(RETRY_SECONDS, now - started, getattr(error, "retry_after", 0.0))
            reason = str(error) if isinstance(error, KnowledgeBaseError) else repr(error)
            self.store.update(error=reason, next_sync_at=now + pause, next_poll_at=now + pause)
            raise
        finally:
            with suppress(OSError):
                self.store.update(progress=None)

    def is_ready(self, state: State) -> bool:
        opened = self._opened
        return bool(opened and opened[0][0] == state.index) or self.store.is_whole(state.index)

    def open(self, offline: bool = False) -> Browsable | None:
        """The same object for as long as nothing changes; None before the first build."""
        with self._opening:
            state = self.store.read()
            folders = state.index, state.additions
            if state.index and (self._opened is None or self._opened[0] != folders):
                self._opened = folders, self._assemble(state)
            return self._opened[1] if self._opened else None

    def _index(
        self,
        builder: EntityBuilder,
        before: State,
        progress: Progress,
        files: Mapping[str, Iterable[bytes]],
        contents: Callable[[], str] = str,
    ) -> dict[str, object]:
        """Returns the changes to the state that put it in use. An empty source is an error."""
        if not (members := builder.members):
            found = " ".join(filter(None, [builder.why_empty(), contents(), *builder.warnings[:3]]))
            raise KnowledgeBaseError(f"{self.settings.location} holds no entities. {found}")
        progress(f"indexing {counted(len(members), 'entity', 'entities')}")
        files = {LINKS: encode_links(builder.links()), **files}
        retired = dict.fromkeys(builder.deprecated, "") | builder.replacements
        index = self.store.write_index("index", builder.entities(), files, retired)
        warnings, count = builder.warnings, len(members)
        if 2 * count < before.entities:
            left = counted(count, "entity", "entities")
            warnings.insert(0, f"It has shrunk from {before.entities:,} to {left}")
        return {"index": index, "entities": count, "warnings": tuple(warnings)}
