"""What lies where in the data folder."""

import os
import stat
from pathlib import Path

from kb.catalog import Catalog
from recommender.errors import InvalidInput
from recommender.linking.embeddings import Embeddings
from recommender.settings import Settings
from recommender.storage.database import Database


def data_folder(settings: Settings) -> Path:
    """Created if need be, and closed to other users, since it holds annotated texts."""
    folder = settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that everyone shares, such as /tmp, must not be taken from the others.
        if folder.stat().st_mode & stat.S_ISVTX:
            raise InvalidInput(f"{folder} is shared by all users. Set data_dir to a folder in it.")
        if folder.stat().st_mode & 0o077 and folder.stat().st_uid == os.getuid():
            folder.chmod(0o700)
    except OSError as error:
        raise InvalidInput(f"Cannot use {folder} as the data folder: {error.strerror}.") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InvalidInput(f"This user may not write to the data folder {folder}.")
    return folder


def open_catalog(settings: Settings) -> Catalog:
    return Catalog(settings.knowledge_bases, data_folder(settings) / "indexes")


def open_embeddings(settings: Settings) -> Embeddings | None:
    if settings.embeddings is None:
        return None
    return Embeddings(settings.embeddings, data_folder(settings) / "vectors")


def database_file(settings: Settings) -> Path:
    return settings.data_dir / "linkwright.db"


def open_database(settings: Settings) -> Database:
    if settings.database_url:
        return Database(settings.database_url.get_secret_value())
    data_folder(settings)
    file = database_file(settings)
    # SQLite gives its log files the same permissions.
    if not file.exists():
        file.touch(mode=0o600)
    return Database(file)
