"""One knowledge base's folder: its indexes, and the record of which one is current."""

import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.index.local import Index, build_index, read_manifest
from kb.plumbing import replacing


class State(msgspec.Struct, frozen=True):
    """Times are seconds since the epoch."""

    index: str = ""
    additions: str = ""
    """A small index of the entities that were looked up one by one since the last sync."""
    retired: tuple[str, ...] = ()
    """Kept for one more change, because another process may be just opening them."""
    entities: int = 0
    added: int = 0
    fingerprint: str = ""
    """A cheap sign of the source's content, such as a file's size and time."""
    size: int = 0
    ends_line: bool = False
    """Both of the files that were last read, to tell whether the next look cut off."""
    digest: str = ""
    """A sure sign of the content."""
    synced_at: float | None = None
    next_sync_at: float = 0.0
    next_poll_at: float = 0.0
    progress: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


class IndexStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / "state.json"

    def lock(self, purpose: str, timeout: float = -1) -> FileLock:
        """Held by one thread of one process; the system frees it when that process dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / f"{purpose}.lock", timeout=timeout)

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
            if new != old:
                with replacing(self._state) as draft:
                    draft.write_bytes(msgspec.json.encode(new))

    def write_index(
        self,
        kind: str,
        entities: Iterable[Entity],
        files: Mapping[str, Iterable[bytes]],
        deprecated: Mapping[str, str] | None = None,
    ) -> str:
        """Build an index that nobody uses yet, and return its name. Hold the kind's lock."""
        state = self.read()
        for folder in self.folder.glob(f"{kind}-*"):
            if folder.name not in (state.index, state.additions, *state.retired):
                shutil.rmtree(folder, ignore_errors=True)
        folder = self.folder / f"{kind}-{uuid.uuid4().hex}"
        try:
            folder.mkdir()
            for name, content in files.items():
                with (folder / name).open("wb") as file:
                    file.writelines(content)
            build_index(entities, folder, deprecated)
        except (OSError, ValueError, RuntimeError) as error:  # As tantivy and marisa report it.
            shutil.rmtree(folder, ignore_errors=True)
            raise KnowledgeBaseError(
                f"No index can be written in {self.folder}: {error}"
            ) from error
        return folder.name

    def open(self, name: str) -> Index:
        return Index(self.folder / name)

    def is_whole(self, name: str, thorough: bool = False) -> bool:
        try:
            read_manifest(self.folder / name, thorough)
        except KnowledgeBaseError:
            return False
        return True
