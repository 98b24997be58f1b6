"""Fitting an owner's model, and noticing the models that are out of date."""

import logging
import time

from sqlalchemy import true

from recommender.services.service import REFITS, Service
from recommender.storage.jobs import Job
from recommender.storage.models import Fit
from recommender.storage.owners import Owner, digest, find_owners, owners

_INDEXING_SECONDS = 60.0

log = logging.getLogger(__name__)


def refit(service: Service, job: Job) -> None:
    which = owners.c.owner == job.key
    with service.database.read() as connection:
        found = find_owners(connection, which)
        stored = service.models.find(connection, which)
    if not found:
        return
    owner = found[0]
    if owner.recommender not in service.recommenders:
        log.warning("This worker's settings have no recommender '%s' to refit", owner.recommender)
        return
    engine = service.recommender(owner.recommender).engine
    engine.knowledge_base(patience=_INDEXING_SECONDS)
    corpus = service.learnt.current(owner, with_model=False).corpus
    method, vectors = _method(service, owner), _vectors(service, owner)
    old = stored.get(owner)
    if not corpus.made or (old and old[1:4] == (corpus.version, method, vectors)):
        return

    started = time.monotonic()
    model = engine.linker().fit(corpus.documents)
    seconds = time.monotonic() - started
    data = model.to_bytes()
    importance = {name: float(value) for name, value in model.importance().items()}
    fit = Fit(digest(data), corpus.version, method, vectors, time.time(), seconds, importance)
    with service.database.write() as connection:
        if service.jobs.holds(connection, job):
            service.models.publish(connection, owner, fit, data)
    log.info(
        "Refitted a model of '%s' on %d documents in %.1f s",
        owner.recommender,
        len(corpus.made),
        seconds,
    )


def want_outdated(service: Service) -> None:
    """Queues the models that the settings, or newly complete vectors, have left behind."""
    with service.database.read() as connection:
        snapshots = service.snapshots.find(connection, true())
        fits = service.models.find(connection, true())
    states = service.jobs.states(REFITS)
    bases: dict[str, tuple[str, str]] = {}
    outdated = []
    for owner in {t for s in snapshots if s.documents for t in service.teachers(s.owner)}:
        if owner.key in states and states[owner.key].pending:
            continue
        if not service.recommender(owner.recommender).engine.ready():
            continue
        if owner.recommender not in bases:
            bases[owner.recommender] = _method(service, owner), _vectors(service, owner)
        method, vectors = bases[owner.recommender]
        fit = fits.get(owner)
        # Vectors are incomplete for a moment after each sync, which is no reason to refit.
        settled = vectors or service.embeddings is None
        if not fit or fit.method != method or (settled and fit.vectors != vectors):
            outdated.append(owner)
    if outdated:
        with service.database.write() as connection:
            for owner in outdated:
                service.want_refit(connection, owner)


def _method(service: Service, owner: Owner) -> str:
    engine = service.recommender(owner.recommender).engine
    return " ".join([engine.method.detector, engine.method.ranker, *engine.names])


def _vectors(service: Service, owner: Owner) -> str:
    encoded = service.recommender(owner.recommender).engine.encoded()
    return (encoded and service.settings.embeddings) or ""
