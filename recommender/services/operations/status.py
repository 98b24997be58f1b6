"""Whether the service works, and what it has learnt."""

import shutil
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from threading import Lock
from typing import Any, Literal, NamedTuple

from cachetools import LRUCache, cached

from recommender.errors import Unavailable
from recommender.services.linking import notices
from recommender.services.linking.instructions import INCEPTION_SETTINGS
from recommender.services.linking.model_cache import version_of
from recommender.services.linking.recommenders import Engine, Recommender
from recommender.services.operations.access import Grant
from recommender.services.service import REFITS, Service
from recommender.settings import Settings
from recommender.storage.history import Outcome
from recommender.storage.jobs import JobState
from recommender.storage.owners import ModelKey, owners
from recommender.storage.projects import find_names
from recommender.storage.snapshots import Snapshot
from recommender.storage.workers import living_workers

_FULL_BYTES = 10e6
_EVERYTHING = Grant()
_FLUSH_SECONDS = 1.0
_CHART_POINTS = 40
_SMALLEST_STEP = 5
_WORKER_START_SECONDS = 30.0
_DEAD_LINKS: LRUCache[object, int] = LRUCache(10_000)
_DEAD_LINKS_LOCK = Lock()


class Health(NamedTuple):
    status: Literal["ok", "degraded", "unavailable"]
    problems: list[str]


def health(service: Service, grant: Grant = _EVERYTHING) -> Health:
    """Of what the grant opens."""
    try:
        with service.database.read() as connection:
            workers = living_workers(connection)
    except Unavailable as error:
        return Health("unavailable", [str(error) if grant.full else "The database cannot be used."])

    problems, starting = [], False
    bases = _knowledge_bases(service, grant)
    for name in bases:
        state = service.catalog.status(name)
        if state.error or state.degraded:
            problems.append(f"Knowledge base '{name}': {state.error or 'its endpoint is slow'}")
        elif not state.ready:
            problems.append(f"Knowledge base '{name}' is being indexed for the first time.")
            starting = True
    if service.uptime() > _WORKER_START_SECONDS and not any(w.refits for w in workers):
        problems.append("No worker is running, so models are not refitted.")
    if shutil.disk_usage(service.settings.data_dir).free < _FULL_BYTES:
        problems.append("The disk that holds the data folder is full, or nearly.")
    for lane in dict.fromkeys(lane for lane, _ in service.jobs.given_up() if grant.full):
        job = "A refit" if lane == REFITS else "A sync" if "@" in lane else "An alignment job"
        problems.append(
            f"{job} was given up, because its worker died each time. The likeliest cause is too"
            " little memory."
        )
    engines = [r.engine for r in service.recommenders.values() if grant.opens(r.name)]
    if starting and not any(engine.names and engine.ready() for engine in engines):
        return Health("unavailable", problems)
    return Health("degraded" if problems else "ok", problems)


def status(service: Service, grant: Grant, url: str) -> dict[str, Any]:
    """Only what the grant opens. `url` is the service's, with the caller's own token."""
    recommenders = [r for r in service.recommenders.values() if grant.opens(r.name)]
    state = health(service, grant)
    service.acceptance.flush(_FLUSH_SECONDS)
    answer: dict[str, Any] = {
        "status": state.status,
        "problems": state.problems,
        "notices": notices.recent(service, recommenders),
        "version": version("linkwright"),
        "full_access": grant.full,
        "knowledge_bases": [
            knowledge_base_status(service, name) for name in _knowledge_bases(service, grant)
        ],
        "recommenders": [recommender_status(service, r, url) for r in recommenders],
        "models": _models(service, recommenders),
    }
    if grant.full:
        with service.database.read() as connection:
            answer["workers"] = sum(worker.refits for worker in living_workers(connection))
        answer["jobs"] = service.jobs.backlog()
    return answer


def _knowledge_bases(service: Service, grant: Grant) -> list[str]:
    used = {n for r in service.recommenders.values() if grant.opens(r.name) for n in r.engine.names}
    return [name for name in service.settings.knowledge_bases if grant.full or name in used]


def knowledge_base_status(service: Service, name: str) -> dict[str, Any]:
    return {"name": name, **asdict(service.catalog.status(name))}


def recommender_status(service: Service, recommender: Recommender, url: str) -> dict[str, Any]:
    url = f"{url}/{recommender.name}"
    return {
        "name": recommender.name,
        "url": url,
        "lookup_url": f"{url}/lookup" if recommender.engine.names else None,
        "inception": {"Remote URL": url, **INCEPTION_SETTINGS},
        **recommender.settings.model_dump(),
        "embeddings": _embeddings(service.settings, recommender.engine),
    }


def _embeddings(settings: Settings, engine: Engine) -> dict[str, Any]:
    if engine.embeddings is None:
        return {"state": "off"}
    kb = engine.knowledge_base() if engine.ready() else None
    state = {"state": "waiting"} if kb is None else engine.embeddings.status(kb)
    return {"model": settings.embeddings, **state}


def _models(service: Service, recommenders: list[Recommender]) -> list[dict[str, Any]]:
    which = owners.c.recommender.in_({recommender.home for recommender in recommenders})
    with service.database.read() as connection:
        snapshots = service.snapshots.find(connection, which)
        fits = service.models.find(connection, which)
        outcomes = service.history.outcomes(connection, which)
        names = {(key.recommender, key.project): n for key, n in find_names(connection, which)}
    jobs = service.jobs.states(REFITS)

    sources: dict[ModelKey, dict[Snapshot, None]] = {}
    users: dict[ModelKey, dict[str, None]] = {}
    for snapshot in snapshots:
        for recommender in recommenders:
            key = recommender.model_key(snapshot.key)
            if key.learns_from(snapshot.key):
                sources.setdefault(key, {})[snapshot] = None
                users.setdefault(key, {})[recommender.name] = None

    models = []
    for key, parts in sources.items():
        fit, job = fits.get(key), jobs.get(key.digest, JobState())
        learnt = version_of(list(parts))
        current = fit is not None and fit.version == learnt
        models.append(
            {
                "recommenders": list(users[key]),
                "project": key.project_id,
                "project_name": names.get((key.recommender, key.project)),
                "layer": key.layer,
                "feature": key.feature,
                "user": key.user,
                "documents": sum(part.documents for part in parts),
                "annotations": sum(part.annotations for part in parts),
                "rejections": sum(part.rejections for part in parts),
                "dead_links": _dead_links(service, key, learnt),
                "last_train": max(part.updated for part in parts),
                "last_fit": fit and fit.fitted,
                "fit_seconds": fit and round(fit.seconds, 3),
                "state": _state(job, current),
                "error": job.error,
                "importance": fit.importance if fit else {},
                "history": _chart([outcomes.get(part.key, b"") for part in parts]),
            }
        )
    return models


def _dead_links(service: Service, key: ModelKey, learnt: str) -> int:
    """How many links lead to ids that the knowledge base lacks or has deprecated."""
    engine = service.recommender(key.recommender).engine
    if (kb := engine.local_knowledge_base()) is None:
        return 0
    # Of a live endpoint's entities, only the deprecated ones are known to be gone.
    live = any(service.settings.knowledge_bases[name].live for name in engine.names)

    @cached(_DEAD_LINKS, key=lambda: (key, learnt, kb.version), lock=_DEAD_LINKS_LOCK)
    def count() -> int:
        documents = service.model_cache.current(key, with_model=False).corpus.documents
        links = Counter(iri for d in documents for a in d.annotations for iri in a.labels)
        iris = list(links)
        dead = kb.deprecated(iris) if live else links.keys() - kb.entities(iris).keys()
        return sum(links[iri] for iri in dead)

    return count()


def _state(job: JobState, current: bool) -> str:
    if job.running:
        return "fitting"
    if job.error:
        return "failed"
    return "fitted" if current and not job.pending else "waiting"


def _chart(histories: list[bytes]) -> list[dict[str, int]]:
    """Equal steps through the links made. Several annotators' first links come first."""
    total = sum(map(len, histories))
    points = min(_CHART_POINTS, -(-total // _SMALLEST_STEP))
    chart, seen = [], 0
    for point in range(points):
        step = b"".join(
            history[len(history) * point // points : len(history) * (point + 1) // points]
            for history in histories
        )
        seen += len(step)
        if step:
            chart.append(
                {
                    "until": seen,
                    "links": len(step),
                    "suggested": len(step) - step.count(Outcome.NOT_SUGGESTED),
                    "matched": step.count(Outcome.MATCHED),
                }
            )
    return chart
