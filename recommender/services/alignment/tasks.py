"""Listing, describing and deleting alignment tasks, and asking for their refits."""

import json
from typing import Any

import numpy as np
from sqlalchemy import Connection

from recommender.alignment.graphs import SIDES
from recommender.alignment.labels import NOBODY, Labels, Verdict
from recommender.alignment.matching import Estimate
from recommender.services.alignment.state import decisions_of
from recommender.services.service import Service
from recommender.storage import alignments as store
from recommender.storage.alignment_leases import has_queue
from recommender.storage.alignments import TaskRecord

# A lane each, so that minutes of GCN training or a large upload hold up nobody's labelling.
QUICK, GCN, FILES = LANES = "align", "align-gcn", "align-files"
REFIT = "refit:"
_DEBOUNCE_SECONDS = 0.3
_NO_ESTIMATE = Estimate(None, None, 0, False)


def lane_of(task: TaskRecord) -> str:
    return GCN if task.aligner == "gcn" else QUICK


def enqueue_refit(service: Service, connection: Connection, task: TaskRecord) -> None:
    service.jobs.enqueue(connection, lane_of(task), REFIT + task.name, _DEBOUNCE_SECONDS)


def list_tasks(service: Service) -> list[dict[str, Any]]:
    with service.database.read() as connection:
        tasks = store.list_tasks(connection)
        described = [_describe(service, connection, task) for task in tasks]
    for task, each in zip(tasks, described, strict=True):
        _ensure_refit(service, task, each["fit"])
    return described


def describe(service: Service, name: str) -> dict[str, Any]:
    with service.database.read() as connection:
        task = store.get_task(connection, name)
        described = _describe(service, connection, task)
    _ensure_refit(service, task, described["fit"])
    return described


def delete(service: Service, name: str) -> None:
    with service.database.write() as connection:
        if not service.jobs.drop_requests(connection, subject=name):
            store.get_task(connection, name)
        blobs = remove(service, connection, name)
    store.delete_blobs(service.database, blobs)


def remove(service: Service, connection: Connection, name: str) -> list[str]:
    """The task and its refits. Returns the keys of its blobs, to delete afterwards."""
    for lane in (QUICK, GCN):
        service.jobs.drop(connection, lane, REFIT + name)
    return store.delete_task(connection, name)


def count_labels(labels: Labels) -> dict[str, Any]:
    """The counts beyond `matches` and `exclusive` are there only if they are not zero."""
    exclusive = dict(zip(SIDES, map(len, labels.exclusive), strict=True))
    others = {each.name.lower(): len(labels.pairs(each)) for each in Verdict if each}
    counts = {"matches": len(labels.matches), "exclusive": exclusive}
    return counts | {relation: count for relation, count in others.items() if count}


def _describe(service: Service, connection: Connection, task: TaskRecord) -> dict[str, Any]:
    decisions, fit = decisions_of(connection, task), store.find_fit(connection, task)
    summary = json.loads(task.summary)
    for side, nodes in zip(SIDES, decisions.labels.rows.T, strict=True):
        labelled = len(np.unique(nodes[nodes != NOBODY]))
        summary[side]["unlabelled"] = summary[side]["nodes"] - labelled
    current = fit is not None and fit.version == task.version
    estimates = store.read_estimates(connection, task, limit=1).values()
    stated = int(decisions.stated.sum())
    return {
        "name": task.name,
        "aligner": task.aligner,
        "remove_exclusives": task.remove_exclusives,
        "created": task.created,
        "generation": task.generation,
        **summary,
        "labels": count_labels(decisions.labels),
        "stated": stated,
        "answers": len(decisions.rows) - stated,
        "inferred": fit.inferred if fit else 0,
        "estimate": next(iter(estimates), _NO_ESTIMATE)._asdict(),
        "fit": {
            "ready": has_queue(connection, task.name),
            "current": current,
            "progress": None if current else task.progress,
            "error": service.jobs.state(lane_of(task), REFIT + task.name).error,
        },
    }


def _ensure_refit(service: Service, task: TaskRecord, fit: dict[str, Any]) -> None:
    """A migration or the deletion of a name outdates a fit without asking for another."""
    outdated = not (fit["current"] and fit["ready"])
    if outdated and not service.jobs.state(lane_of(task), REFIT + task.name).pending:
        with service.database.write() as connection:
            if store.find_task(connection, task.name):
                enqueue_refit(service, connection, task)
