"""Indexes a file again whenever it has changed."""

import hashlib
import time
from pathlib import Path

from kb.errors import KnowledgeBaseError
from kb.sources.files import read_file
from kb.sync.base import Progress, Synchronizer
from kb.sync.store import State

SETTLING_SECONDS = 1.0
"""A file that changed this recently may still be being written."""


class FileSynchronizer(Synchronizer):
    def is_due(self, state: State) -> bool:
        fingerprint, changed_at = self._fingerprint()
        if fingerprint == state.fingerprint:
            return state.error is not None and time.time() >= state.next_sync_at
        return not (state.index and 0 <= time.time() - changed_at < SETTLING_SECONDS)

    def _catch_up(self, state: State, whole: bool, forced: bool, progress: Progress) -> None:
        fingerprint, _ = self._fingerprint()
        if whole and fingerprint == state.fingerprint and not state.error and not forced:
            return
        try:
            digest = self._digest()
            if not whole or digest != state.digest:
                progress("reading")
                index, count = self._index(read_file(self.settings, progress), progress, {})
                self.store.update(index=index, entities=count, digest=digest, synced_at=time.time())
        except KnowledgeBaseError as error:
            self.store.update(fingerprint=fingerprint, error=str(error))
            raise
        self.store.update(fingerprint=fingerprint, error=None)

    def _fingerprint(self) -> tuple[str, float]:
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
