"""Fitting a model, and noticing the models that are out of date."""

import logging
import time

from sqlalchemy import true

from kb.wording import counted
from recommender.linking.linker import Linker
from recommender.services.service import REFITS, Service
from recommender.storage.jobs import Job
from recommender.storage.models import Fit
from recommender.storage.owners import ModelKey, digest, find_keys, owners

_INDEXING_SECONDS = 60.0
_RESOLVE_SECONDS = 10.0

log = logging.getLogger(__name__)


def refit(service: Service, job: Job) -> None:
    which = owners.c.owner == job.key
    with service.database.read() as connection:
        found = find_keys(connection, which)
        stored = service.models.find(connection, which)
    if not found:
        return
    key = found[0]
    if key.recommender not in service.recommenders:
        log.warning("This worker's settings have no recommender '%s' to refit", key.recommender)
        return
    engine = service.recommender(key.recommender).engine
    engine.knowledge_base(timeout=_INDEXING_SECONDS)
    corpus = service.model_cache.current(key, with_model=False).corpus
    method, vectors = _method(service, key), _vectors(service, key)
    old = stored.get(key)
    if not corpus.by_sources or (old and old[1:4] == (corpus.version, method, vectors)):
        return

    engine.resolve(corpus.documents, _RESOLVE_SECONDS)
    started = time.monotonic()
    # A linker of its own, whose caches go with it: memory is dearer here than time.
    model = Linker(engine.knowledge_base(), engine.method, engine.embeddings).fit(corpus.documents)
    seconds = time.monotonic() - started
    # The fit may have found that the embedding model cannot load.
    vectors = vectors and _vectors(service, key)
    data = model.to_bytes()
    importance = {name: float(value) for name, value in model.importance().items()}
    fit = Fit(digest(data), corpus.version, method, vectors, time.time(), seconds, importance)
    with service.database.write() as connection:
        if service.jobs.holds(connection, job):
            service.models.publish(connection, key, fit, data)
    log.info(
        "Refitted a model of '%s' on %s in %.1f s",
        key.recommender,
        counted(len(corpus.by_sources), "document"),
        seconds,
    )


def enqueue_outdated(service: Service) -> None:
    """Queues the models that the settings, or newly complete vectors, have left behind."""
    with service.database.read() as connection:
        snapshots = service.snapshots.find(connection, true())
        fits = service.models.find(connection, true())
    states = service.jobs.states(REFITS)
    bases: dict[str, tuple[str, str]] = {}
    outdated = []
    for key in {t for s in snapshots if s.documents for t in service.model_keys(s.key)}:
        if key.digest in states and states[key.digest].pending:
            continue
        if not service.recommender(key.recommender).engine.ready():
            continue
        if key.recommender not in bases:
            bases[key.recommender] = _method(service, key), _vectors(service, key)
        method, vectors = bases[key.recommender]
        fit = fits.get(key)
        # Vectors are incomplete for a moment after each sync, which is no reason to refit.
        settled = vectors or service.embeddings is None
        if not fit or fit.method != method or (settled and fit.vectors != vectors):
            outdated.append(key)
    if outdated:
        with service.database.write() as connection:
            for key in outdated:
                service.enqueue_refit(connection, key)


def _method(service: Service, key: ModelKey) -> str:
    engine = service.recommender(key.recommender).engine
    return " ".join([engine.method.detector, engine.method.ranker, *engine.names])


def _vectors(service: Service, key: ModelKey) -> str:
    encoded = service.recommender(key.recommender).engine.encoded()
    return (encoded and service.settings.embeddings) or ""
