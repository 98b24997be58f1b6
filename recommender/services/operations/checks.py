"""The examination that `linkwright doctor` makes."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from kb.errors import LinkwrightError
from kb.wording import counted
from recommender.errors import Unavailable
from recommender.services import folders
from recommender.settings import Settings
from recommender.storage.workers import living_workers

_ROOM_BYTES = 500e6


class Finding(NamedTuple):
    level: Literal["ok", "warning", "FAILED"]
    subject: str
    detail: str


class _Concern(Exception):
    """The service will run, but not at its best."""


def examine(settings: Settings) -> Iterator[Finding]:
    yield Finding("ok", "Settings", f"recommenders {', '.join(settings.recommenders)}")
    yield (folder := _run("Data folder", _data_folder, settings))
    if folder.level == "FAILED":
        return
    yield _run("Database", _database, settings)
    for name in settings.knowledge_bases:
        yield _run(f"Knowledge base '{name}'", partial(_knowledge_base, name), settings)
    if settings.knowledge_bases:
        yield _run("Embeddings", _embeddings, settings)


def _run(subject: str, check: Callable[[Settings], str], settings: Settings) -> Finding:
    try:
        return Finding("ok", subject, check(settings))
    except _Concern as concern:
        return Finding("warning", subject, str(concern))
    except (LinkwrightError, OSError) as error:
        return Finding("FAILED", subject, str(error))


def _data_folder(settings: Settings) -> str:
    folder = folders.data_folder(settings)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"?")
    free = shutil.disk_usage(folder).free
    if free < _ROOM_BYTES:
        raise _Concern(f"{folder} has only {free / 1e6:.0f} MB free")
    file = folders.database_file(settings)
    if file.exists() and folder.stat().st_mode & 0o001 and file.stat().st_mode & 0o004:
        raise _Concern(f"other users can read {file}; its owner should run chmod o-rwx on it")
    return f"{folder}, {free / 1e9:.1f} GB free"


def _database(settings: Settings) -> str:
    with closing(folders.open_database(settings)) as database:
        database.verify()
        with database.read() as connection:
            workers = sum(worker.refits for worker in living_workers(connection))
    if not settings.worker and not workers:
        raise _Concern("no worker is running, so models are not refitted: run `linkwright worker`")
    return f"{database.name}, workers running: {workers}"


def _knowledge_base(name: str, settings: Settings) -> str:
    catalog = folders.open_catalog(settings)
    # An endpoint is asked even if its index is fresh, to show that it can be reached.
    (catalog.refresh if settings.knowledge_bases[name].remote else catalog.build)(name)
    state = catalog.status(name)
    if state.error:
        raise Unavailable(state.error)
    size = "searched live" if state.live else counted(state.entities, "entity", "entities")
    return f"{size}, {state.source}"


def _embeddings(settings: Settings) -> str:
    if not (embeddings := folders.open_embeddings(settings)):
        return "switched off"
    if not embeddings.load():
        raise _Concern(embeddings.error)
    return str(settings.embeddings)
