"""Processes that share a database must agree on their settings, or they undo each other's work."""

import fcntl
import json
import time
from contextlib import closing
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, select

from recommender.errors import Conflict
from recommender.services import folders
from recommender.settings import Settings
from recommender.storage.database import Database
from recommender.storage.jobs import LEASE_SECONDS
from recommender.storage.owners import digest
from recommender.storage.tables import RUNNING_SETTINGS, facts
from recommender.storage.workers import living_workers

_EXIT_SECONDS = 3.0
"""How long the processes of a killed server may take to notice."""
_KB_ACCESS = {"username", "password", "token", "ca_file", "contact"}
_KB_ACCESS |= {"refresh_seconds", "timeout_seconds"}
_MODEL_SETTINGS = {"knowledge_bases", "detector", "ranker", "model", "sharing"}


def join_database(settings: Settings) -> IO[bytes]:
    """Refuses to run beside a service with other settings. Keep the result open while running.

    Processes in this data folder are known by their lock on that file, others by their heartbeat.
    """
    own = _fingerprints(settings)
    with closing(folders.open_database(settings)) as database:
        lock = folders.private_file(settings, f"running-{digest(database.name.encode())[:8]}.lock")
        presence = lock.open("rb")
        deadline = time.monotonic() + _EXIT_SECONDS + (0 if database.file else LEASE_SECONDS)
        while differing := _try_to_join(database, settings, own, presence):
            if time.monotonic() > deadline:
                presence.close()
                cure = "--data-dir" if database.file else "database_url"
                raise Conflict(
                    f"Another Linkwright is running on {database.name} with other settings for"
                    f" {', '.join(differing)}. Stop it first, or give this one a {cure} of its own."
                )
            time.sleep(0.5)
    return presence


def _try_to_join(
    database: Database, settings: Settings, own: dict[str, str], presence: IO[bytes]
) -> list[str]:
    with database.write() as connection:
        stored = connection.scalar(select(facts.c.value).filter_by(name=RUNNING_SETTINGS))
        theirs = json.loads(stored) if stored else own
        differing = sorted({name for name, _ in own.items() ^ theirs.items()})
        if differing and (
            _is_held(presence) or (not database.file and _beats(connection, settings))
        ):
            return differing
        fcntl.flock(presence, fcntl.LOCK_SH)
        database.upsert(connection, facts, name=RUNNING_SETTINGS, value=json.dumps(own))
    return []


def _is_held(presence: IO[bytes]) -> bool:
    try:
        fcntl.flock(presence, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(presence, fcntl.LOCK_UN)
    return False


def _beats(connection: Connection, settings: Settings) -> bool:
    recently, here = time.time() - LEASE_SECONDS, folders.node(settings)
    return any(w.seen > recently and w.node != here for w in living_workers(connection))


def _fingerprints(settings: Settings) -> dict[str, str]:
    """Of all that decides what a model learns from."""
    parts: dict[str, object] = {"embeddings": settings.embeddings}
    for name, base in settings.knowledge_bases.items():
        stated = base.model_dump(mode="json", exclude=_KB_ACCESS, exclude_defaults=True)
        if settings.database_url and not base.remote:
            # Each machine may keep its copy in another folder.
            stated.pop("further_sources", None)
            stated["source"] = [Path(each).name for each in (base.source, *base.further_sources)]
        parts[f"the knowledge base '{name}'"] = stated
    for name, recommender in settings.recommenders.items():
        parts[f"the recommender '{name}'"] = recommender.model_dump(include=_MODEL_SETTINGS)
    return {name: digest(json.dumps(part).encode()) for name, part in parts.items()}
