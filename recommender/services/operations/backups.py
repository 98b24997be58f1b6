"""Backing up and restoring, without ever destroying the only copy of something."""

import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kb.plumbing import DRAFT_PREFIX, replacing
from recommender.errors import InvalidInput
from recommender.overwriting import check_outputs
from recommender.services import folders
from recommender.settings import Settings
from recommender.storage.backup import check_backup, is_backup, restore_backup, write_backup
from recommender.storage.database import Damaged

_DRAFTS = (f"{DRAFT_PREFIX}*/*.db", ".restore-*/backup*", ".backup-*/backup*")
"""What a killed backup or restore leaves in the data folder; release 0.1.0 left the last two."""


def back_up(settings: Settings, file: Path) -> None:
    live = folders.database_file(settings)
    if not settings.database_url and not live.exists():
        raise InvalidInput(f"There is nothing to back up in {live.parent}. Check --data-dir.")
    if file.resolve() in {Path(f"{live.resolve()}{end}") for end in ("", "-wal", "-shm", ".lock")}:
        raise InvalidInput(f"{file} is the database itself. Choose another name for the backup.")
    check_outputs([file], [live, *settings.input_files], is_backup, force=True)
    if not file.parent.is_dir():
        raise InvalidInput(f"There is no folder {file.parent}.")
    with (
        closing(folders.open_database(settings)) as database,
        _lock(settings),
        replacing(file) as draft,
    ):
        write_backup(database, draft)


def restore(settings: Settings, file: Path) -> Path | None:
    """Returns where the state that it replaced was saved, if there was any."""
    check_backup(file)
    folder, live = folders.data_folder(settings), folders.database_file(settings)
    earlier = None
    if settings.database_url or live.exists():
        earlier = folder / f"before-restore-{time.time_ns() // 1_000_000}.db"
        try:
            back_up(settings, earlier)
        except Damaged:
            for part in folder.glob(f"{live.name}*"):
                part.rename(folder / part.name.replace(live.name, earlier.name))
    with closing(folders.open_database(settings)) as database:
        restore_backup(database, file)
    return earlier


def remove_drafts(settings: Settings) -> None:
    drafts = {file.parent for pattern in _DRAFTS for file in settings.data_dir.glob(pattern)}
    if drafts:
        with suppress(Timeout), _lock(settings).acquire(blocking=False):
            for draft in drafts:
                shutil.rmtree(draft, ignore_errors=True)


def _lock(settings: Settings) -> FileLock:
    return FileLock(folders.data_folder(settings) / "backup.lock", mode=0o600)
