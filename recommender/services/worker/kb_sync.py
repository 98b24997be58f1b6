"""Keeping this machine's indexes and vectors up to date."""

import logging
import threading
from functools import partial

from recommender.errors import NotFound, Unavailable
from recommender.linking.text.language import telling_words
from recommender.services.folders import open_catalog
from recommender.services.linking.recommenders import Engine
from recommender.services.service import Service
from recommender.settings import Settings
from recommender.storage.jobs import Job
from recommender.storage.workers import living_workers

_SYNC_SECONDS = 1500.0
# Keys of the lane's jobs. A knowledge base's bare name is a refresh that someone asked for.
_SCHEDULED, _ENCODE = "scheduled:", "encode:"

log = logging.getLogger(__name__)


def sync_lane(node: str) -> str:
    """Every machine has indexes of its own, and so a lane of its own."""
    return f"sync@{node}"


def index_files(settings: Settings) -> None:
    """Before serving, so that no answer comes from an older file. Endpoints sync meanwhile."""
    catalog = open_catalog(settings)
    for name, base in settings.knowledge_bases.items():
        if not base.remote:
            catalog.build(name, partial(log.info, "Knowledge base '%s': %s", name))


def has_every_index(settings: Settings) -> bool:
    catalog, bases = open_catalog(settings), settings.knowledge_bases
    return all(base.remote or catalog.status(name).ready for name, base in bases.items())


def refresh(service: Service, name: str, wait: bool) -> None:
    """Has every machine read the knowledge base again."""
    if name not in service.settings.knowledge_bases:
        there = ", ".join(service.settings.knowledge_bases) or "none"
        raise NotFound(f"There is no knowledge base '{name}' (configured: {there}).")
    with service.database.write() as connection:
        nodes = {service.node} | {worker.node for worker in living_workers(connection)}
        lanes = map(sync_lane, nodes)
        wanted = {lane: service.jobs.enqueue(connection, lane, name) for lane in lanes}
    if wait and not all(
        service.jobs.wait(lane, name, generation, _SYNC_SECONDS)
        for lane, generation in wanted.items()
    ):
        raise Unavailable(f"The refresh of '{name}' has not finished. See /status.")


def enqueue_syncs(service: Service) -> None:
    for name in service.catalog.due():
        _enqueue_once(service, _SCHEDULED + name)


def enqueue_encoding(service: Service) -> None:
    if any(e.embeddings and e.embeddings.load(retry=True) for e in _unencoded(service)):
        _enqueue_once(service, _ENCODE)


def handle(service: Service, job: Job) -> None:
    if job.key == _ENCODE:
        for engine in _unencoded(service):
            if engine.embeddings and (kb := engine.knowledge_base()) is not None:
                engine.embeddings.encode_knowledge_base(kb, should_stop=service.stopping.is_set)
    elif (name := job.key.removeprefix(_SCHEDULED)) in service.settings.knowledge_bases:
        (service.catalog.refresh if name == job.key else service.catalog.update)(name)


def warm_up(service: Service) -> None:
    """For a web process: starts to load what its first prediction would wait for."""
    embeddings = next(
        filter(None, (engine.embeddings for engine in service.engines.values())), None
    )
    if service.settings.knowledge_bases:
        threading.Thread(target=telling_words, name="languages", daemon=True).start()
    if embeddings:
        embeddings.load_in_background()


def _unencoded(service: Service) -> list[Engine]:
    return [
        engine for engine in service.engines.values() if engine.ready() and not engine.encoded()
    ]


def _enqueue_once(service: Service, key: str) -> None:
    lane = sync_lane(service.node)
    if not service.jobs.state(lane, key).pending:
        with service.database.write() as connection:
            service.jobs.enqueue(connection, lane, key)
