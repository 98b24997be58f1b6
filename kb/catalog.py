"""The named knowledge bases of one installation: builds, refreshes and opens them."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from kb.collector import Collector
from kb.errors import KnowledgeBaseError
from kb.graph import Graph, read_graph
from kb.index import Index
from kb.merged import Browsable, Merged
from kb.schema import Schema
from kb.settings import KnowledgeBaseSettings
from kb.shelf import Shelf
from kb.sources.files import read_file

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Status:
    source: str
    """Without credentials."""
    ready: bool
    """Whether it can be opened."""
    live: bool
    entities: int
    last_sync: float | None
    """Seconds since the epoch."""
    progress: str | None
    """What a running build is doing."""
    error: str | None
    degraded: bool


class Catalog:
    def __init__(self, settings: Mapping[str, KnowledgeBaseSettings], folder: Path) -> None:
        self._settings = settings
        self._shelves = {name: Shelf(folder / f"kb-{quote(name, safe='')}") for name in settings}
        self._opened: dict[tuple[str, ...], tuple[list[str], Browsable]] = {}
        self._lock = threading.Lock()

    def build(self, name: str, progress: Progress | None = None) -> None:
        settings, shelf = self._settings[name], self._shelves[name]
        with shelf.lock("index"):
            try:
                stat = Path(settings.source).stat()
            except OSError as error:
                raise KnowledgeBaseError(f"{settings.source}: {error.strerror}") from error
            stamp = f"{stat.st_size} {stat.st_mtime_ns} {settings}"
            state = shelf.read()
            if state.stamp == stamp and shelf.is_whole(state.index):
                return
            collector = Collector(Schema(settings))
            collector.add(read_file(settings, collector.schema))
            members = collector.members()
            index = shelf.write_index(
                "index", collector.entities(members), collector.links(members)
            )
            shelf.update(index=index, stamp=stamp, entities=len(members), synced_at=time.time())

    def refresh(self, name: str) -> None:
        self.build(name)

    def refresh_due(self) -> None:
        for name in self._settings:
            with suppress(KnowledgeBaseError):
                self.build(name)

    def resolve(self, names: Sequence[str], iris: Iterable[str]) -> None:
        pass

    def open(self, names: Sequence[str]) -> Browsable:
        indexes = [self._shelves[name].read().index for name in names]
        if not all(indexes):
            raise KnowledgeBaseError(f"The knowledge base {names[0]} is not indexed yet")
        with self._lock:
            key = tuple(names)
            if key not in self._opened or self._opened[key][0] != indexes:
                parts = [
                    Index(self._shelves[n].folder / i) for n, i in zip(names, indexes, strict=True)
                ]
                self._opened[key] = indexes, parts[0] if len(parts) == 1 else Merged(parts)
            return self._opened[key][1]

    def status(self, name: str) -> Status:
        state = self._shelves[name].read()
        return Status(
            self._settings[name].location,
            bool(state.index),
            False,
            state.entities,
            state.synced_at,
            None,
            None,
            False,
        )

    def graph(self, name: str) -> Graph:
        self.build(name)
        shelf = self._shelves[name]
        return read_graph(shelf.folder / shelf.read().index)
