"""Indexes a file again whenever it has changed, and its writer has finished."""

import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from kb.errors import KnowledgeBaseError
from kb.sources.files import read_file, source_files
from kb.sync.base import Progress, Synchronizer
from kb.sync.store import State

SETTLING_SECONDS = 1.0
"""A file that changed this recently may still be being written."""
STALLED_SECONDS = 15.0
"""The same for a file that looks cut off, as one does whose copying has stalled."""
SHRUNK = 0.9
ATTEMPTS = 5


@dataclass(frozen=True)
class _Files:
    fingerprint: str
    size: int = 0
    changed_at: float = 0.0
    ends_line: bool = False

    def unsettled_for(self, seconds: float) -> float:
        """A time in the future is another machine's clock, and says nothing."""
        age = time.time() - self.changed_at
        return seconds - age if 0 <= age < seconds else 0.0

    def looks_cut_off(self, state: State) -> bool:
        return self.size < SHRUNK * state.size or (state.ends_line and not self.ends_line)


class FileSynchronizer(Synchronizer):
    def is_due(self, state: State) -> bool:
        files = self._files()
        if files.fingerprint == state.fingerprint:
            return state.error is not None and time.time() >= state.next_sync_at
        quiet = STALLED_SECONDS if files.looks_cut_off(state) else SETTLING_SECONDS
        return not (state.index and files.unsettled_for(quiet))

    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None:
        if whole and self._files().fingerprint == state.fingerprint and not (state.error or forced):
            return
        for attempt in range(ATTEMPTS):
            files = self._files()
            if attempt or (whole and files.looks_cut_off(state)):
                time.sleep(files.unsettled_for(SETTLING_SECONDS))
            try:
                if self._read(files, state, whole, progress):
                    return
            except KnowledgeBaseError as error:
                if self._files() == files:
                    self.store.update(fingerprint=files.fingerprint, error=str(error))
                    raise
        raise KnowledgeBaseError(f"{self.settings.source} is still being written")

    def _read(self, files: _Files, state: State, whole: bool, progress: Progress) -> bool:
        """False if the files have changed meanwhile, so that what was read is of no use."""
        changes: dict[str, object] = {}
        if (digest := self._digest()) != state.digest or not whole:
            progress("reading")
            builder = read_file(self.settings, progress)
            if self._files() != files:
                return False
            changes = self._index(builder, state, progress, {})
            changes |= {"digest": digest, "synced_at": time.time()}
        if self._files() != files:
            return False
        changes |= {"size": files.size, "ends_line": files.ends_line}
        self.store.update(fingerprint=files.fingerprint, error=None, **changes)
        return True

    def _files(self) -> _Files:
        try:
            stats = {path: path.stat() for path in source_files(self.settings)}
            ends_line = all(map(_ends_line, list(stats)[:1]))
        except OSError:
            return _Files("absent")
        signs = [(str(name), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]
        return _Files(
            hashlib.sha256(repr(signs).encode()).hexdigest(),
            sum(stat.st_size for stat in stats.values()),
            max((stat.st_mtime for stat in stats.values()), default=0.0),
            ends_line,
        )

    def _digest(self) -> str:
        digest = hashlib.sha256()
        try:
            for path in source_files(self.settings):
                with path.open("rb") as file:
                    digest.update(bytes(path) + hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            source = error.filename or self.settings.source
            raise KnowledgeBaseError(f"{source} cannot be read: {error.strerror}") from error
        return digest.hexdigest()


def _ends_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        return file.read(1) == b"\n"
