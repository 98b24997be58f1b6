"""Alignment tasks and their labels: the quick work, which any process may do."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from cachetools import TTLCache
from sqlalchemy import Connection

from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.errors import Conflict, NotFound
from recommender.services.alignment.schemas import LabelSet, Undo
from recommender.services.service import Service
from recommender.storage import alignments as store
from recommender.storage.alignments import TaskRecord

# A lane each, so that minutes of GCN training or a large upload hold up nobody's labelling.
QUICK, GCN, FILES = LANES = "align", "align-gcn", "align-files"
REFIT = "refit:"
_QUIET_SECONDS = 0.5

_T = TypeVar("_T")


class Recent:
    """The few things last used, by a random version. They are large, so few are kept."""

    def __init__(self, size: int) -> None:
        self._items: TTLCache[str, Any] = TTLCache(size, ttl=3600)
        self._lock = threading.Lock()

    def get(self, key: str, make: Callable[[], _T]) -> _T:
        with self._lock:
            item = self._items.get(key)
        item = make() if item is None else item
        with self._lock:
            self._items[key] = item
        return item


recent_graphs, _recent_matchings = Recent(4), Recent(4)


@dataclass(frozen=True)
class State:
    task: TaskRecord
    graphs: Graphs
    labels: Labels

    @classmethod
    def read(cls, connection: Connection, name: str) -> "State":
        task = store.get_task(connection, name)
        graphs = recent_graphs.get(task.revision, lambda: store.read_graphs(connection, task))
        return cls(task, graphs, store.read_labels(connection, task))

    def matching(self, connection: Connection) -> Matching:
        """The latest fit, less the nodes that were labelled since."""
        if not (fit := store.find_fit(connection, self.task)):
            return Matching.empty()
        stored = _recent_matchings.get(
            fit.version, lambda: store.read_matching(connection, self.task)
        )
        if fit.version == self.task.version:
            return stored
        return stored.among(self.labels.unlabelled(self.graphs))

    def is_fitted(self, connection: Connection) -> bool:
        fit = store.find_fit(connection, self.task)
        return fit is not None and fit.version == self.task.version


def read_state(service: Service, name: str) -> State:
    with service.database.read() as connection:
        return State.read(connection, name)


def lane_of(task: TaskRecord) -> str:
    return GCN if task.aligner == "gcn" else QUICK


def want_refit(service: Service, connection: Connection, task: TaskRecord) -> None:
    service.jobs.enqueue(connection, lane_of(task), REFIT + task.name, _QUIET_SECONDS)


def list_tasks(service: Service) -> list[dict[str, Any]]:
    with service.database.read() as connection:
        return [_describe(service, connection, task) for task in store.list_tasks(connection)]


def describe(service: Service, name: str) -> dict[str, Any]:
    with service.database.read() as connection:
        return _describe(service, connection, store.get_task(connection, name))


def delete(service: Service, name: str) -> None:
    with service.database.write() as connection:
        if not service.jobs.drop_requests(connection, subject=name):
            store.get_task(connection, name)
        store.delete_task(connection, name)
        for lane in (QUICK, GCN):
            service.jobs.drop(connection, lane, REFIT + name)


def add_labels(service: Service, name: str, given: LabelSet) -> dict[str, Any]:
    state = read_state(service, name)
    return store_labels(
        service, state, Labels.locate(given.labels(), state.graphs), given.annotator
    )


def store_labels(service: Service, read: State, labels: Labels, annotator: str) -> dict[str, Any]:
    """All or nothing. Labels that are already stored stay in the batch that brought them."""
    with _changing(service, read) as (connection, state):
        (state.labels | labels).check(state.graphs)
        new = labels - state.labels
        batch = store.add_batch(connection, state.task, annotator, new) if len(new) else None
    return {"batch": batch, "added": len(new), "labels": _counts(state.labels | new)}


def remove_labels(service: Service, name: str, given: LabelSet) -> dict[str, Any]:
    read = read_state(service, name)
    labels = Labels.locate(given.labels(), read.graphs)
    with _changing(service, read) as (connection, state):
        for left, right in (labels - state.labels).named(state.graphs):
            missing = (
                f"match of {left!r} and {right!r}"
                if left and right
                else f"exclusive {left or right!r}"
            )
            raise NotFound(f"No {missing} is stored, so nothing was removed.")
        for batch in store.read_batches(connection, state.task):
            if len(remaining := batch.labels - labels) < len(batch.labels):
                store.shrink_batch(connection, state.task, batch, remaining)
    return _removal(state, labels)


def undo(service: Service, name: str, order: Undo) -> dict[str, Any]:
    """Takes back the given batch, or else the annotator's latest."""
    with _changing(service, read_state(service, name)) as (connection, state):
        number = order.batch
        if number is None:
            number = store.latest_batch(connection, state.task, order.annotator)
        if not (found := store.read_batches(connection, state.task, number=number)):
            raise Conflict("There is nothing to undo.")
        store.shrink_batch(connection, state.task, found[0], Labels())
    return {"batch": number} | _removal(state, found[0].labels)


def list_labels(service: Service, name: str) -> dict[str, Any]:
    state = read_state(service, name)
    return _as_sent(state.labels, state.graphs)


@contextmanager
def _changing(service: Service, read: State) -> Iterator[tuple[Connection, State]]:
    """`read` comes from before, so that no other writer waits while graphs load."""
    with service.database.write() as connection:
        state = State.read(connection, read.task.name)
        if state.task.revision != read.task.revision:
            raise Conflict(f"The task '{read.task.name}' was just replaced. Send this again.")
        yield connection, state
        want_refit(service, connection, state.task)


def _removal(before: State, labels: Labels) -> dict[str, Any]:
    return {"removed": _as_sent(labels, before.graphs), "labels": _counts(before.labels - labels)}


def _as_sent(labels: Labels, graphs: Graphs) -> dict[str, Any]:
    exclusive = {
        side: [graph.nodes[node] for node in nodes.tolist()]
        for side, graph, nodes in zip(SIDES, graphs, labels.exclusive, strict=True)
    }
    return {"matches": Labels(labels.matches).named(graphs), "exclusive": exclusive}


def _counts(labels: Labels) -> dict[str, Any]:
    exclusive = dict(zip(SIDES, map(len, labels.exclusive), strict=True))
    return {"matches": len(labels.matches), "exclusive": exclusive}


def _describe(service: Service, connection: Connection, task: TaskRecord) -> dict[str, Any]:
    labels, fit = store.read_labels(connection, task), store.find_fit(connection, task)
    sides = json.loads(task.summary)
    for side, nodes in zip(SIDES, labels.rows.T, strict=True):
        sides[side]["unlabelled"] = sides[side]["nodes"] - len(set(nodes[nodes >= 0].tolist()))
    current = fit is not None and fit.version == task.version
    return {
        "name": task.name,
        "aligner": task.aligner,
        "remove_exclusives": task.remove_exclusives,
        "created": task.created,
        **sides,
        "labels": _counts(labels),
        "inferred": fit.inferred if fit else 0,
        "fit": {
            "current": current,
            "progress": None if current else task.progress,
            "error": service.jobs.state(lane_of(task), REFIT + task.name).error,
        },
    }
