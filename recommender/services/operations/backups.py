"""Backing up and restoring, without ever destroying the only copy of something."""

import time
from contextlib import closing
from pathlib import Path

from recommender.errors import InvalidInput
from recommender.services import folders
from recommender.settings import Settings
from recommender.storage.backup import check_backup, restore_backup, write_backup
from recommender.storage.database import Damaged


def back_up(settings: Settings, file: Path) -> None:
    live = folders.database_file(settings)
    if not settings.database_url and not live.exists():
        raise InvalidInput(f"There is nothing to back up in {live.parent}. Check --data-dir.")
    if file.resolve() == live.resolve():
        raise InvalidInput(f"{file} is the database itself. Choose another name for the backup.")
    if file.is_file() and file.stat().st_size:
        with file.open("rb") as existing:
            if existing.read(6) != b"SQLite":
                raise InvalidInput(f"{file} exists and is no backup. Choose another name.")
    if not file.parent.is_dir():
        raise InvalidInput(f"There is no folder {file.parent}.")
    with closing(folders.open_database(settings)) as database:
        write_backup(database, file)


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
        restore_backup(database, file, folder)
    return earlier
