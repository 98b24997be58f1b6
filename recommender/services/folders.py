"""What lies where in the data folder. All that the service creates is closed to other users."""

import os
import socket
import stat
from pathlib import Path

from kb.catalog import Catalog
from recommender.errors import InvalidInput
from recommender.linking.embeddings import Embeddings
from recommender.settings import Settings
from recommender.storage.database import Database
from recommender.storage.owners import digest

_PUBLIC = stat.S_ISVTX | stat.S_IWOTH


def data_folder(settings: Settings) -> Path:
    """Created if need be. One that exists keeps its permissions, since others may use it."""
    folder = settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot use {folder} as the data folder: {error.strerror}.") from None
    if folder.stat().st_mode & _PUBLIC == _PUBLIC:
        raise InvalidInput(f"{folder} is shared by all users. Set data_dir to a folder in it.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InvalidInput(f"This user may not write to the data folder {folder}.")
    return folder


def private_folder(settings: Settings, name: str) -> Path:
    folder = data_folder(settings) / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def private_file(settings: Settings, name: str) -> Path:
    file = data_folder(settings) / name
    if not file.exists():
        file.touch(mode=0o600)
    return file


def node(settings: Settings) -> str:
    """Equal for the processes that share a data folder, and so its indexes."""
    return digest(f"{socket.gethostname()} {settings.data_dir}".encode())[:12]


def open_catalog(settings: Settings) -> Catalog:
    return Catalog(settings.knowledge_bases, private_folder(settings, "indexes"))


def open_embeddings(settings: Settings) -> Embeddings | None:
    if settings.embeddings is None:
        return None
    return Embeddings(settings.embeddings, private_folder(settings, "vectors"))


def database_file(settings: Settings) -> Path:
    return settings.data_dir / "linkwright.db"


def open_database(settings: Settings) -> Database:
    if settings.database_url:
        return Database(settings.database_url.get_secret_value())
    # SQLite gives its log files the same permissions.
    return Database(private_file(settings, database_file(settings).name))
