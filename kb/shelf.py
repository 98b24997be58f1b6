"""One knowledge base's folder: its indexes, and the record of which one is current."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.graph import write_links
from kb.index import build_index, read_manifest


class State(msgspec.Struct, frozen=True):
    settings: str = ""
    """The digest of the settings that the indexes were built with."""
    index: str = ""
    additions: str = ""
    """A small index of the entities that were looked up one by one since the last sync."""
    retired: tuple[str, ...] = ()
    """Kept for one more change, because another process may be just opening them."""
    entities: int = 0
    stamp: str = ""
    """A cheap sign of the source's content, such as a file's size and time."""
    digest: str = ""
    synced_at: float | None = None
    attempted_at: float = 0.0
    sync_seconds: float = 0.0
    progress: str | None = None
    error: str | None = None


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / "state.json"

    def lock(self, purpose: str) -> FileLock:
        """Held by one thread of one process; the system frees it when that process dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / f"{purpose}.lock")

    def read(self) -> State:
        try:
            return msgspec.json.decode(self._state.read_bytes(), type=State)
        except (FileNotFoundError, ValueError):
            return State()

    def update(self, **changes: Any) -> None:
        with self.lock("state"):
            old = self.read()
            new = msgspec.structs.replace(old, **changes)
            if replaced := {old.index, old.additions} - {new.index, new.additions, ""}:
                new = msgspec.structs.replace(new, retired=tuple(replaced))
            draft = self._state.with_suffix(".draft")
            draft.write_bytes(msgspec.json.encode(new))
            draft.replace(self._state)

    def write_index(
        self,
        kind: str,
        entities: Iterable[Entity],
        links: Iterable[tuple[str, str, str, bool]] = (),
    ) -> str:
        """Build an index that nobody uses yet, and return its name. Hold the kind's lock."""
        state = self.read()
        for folder in self.folder.glob(f"{kind}-*"):
            if folder.name not in (state.index, state.additions, *state.retired):
                shutil.rmtree(folder, ignore_errors=True)
        folder = self.folder / f"{kind}-{uuid.uuid4().hex}"
        folder.mkdir()
        try:
            write_links(links, folder)
            build_index(entities, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return folder.name

    def is_whole(self, name: str, thorough: bool = False) -> bool:
        try:
            read_manifest(self.folder / name, thorough)
        except KnowledgeBaseError:
            return False
        return True
