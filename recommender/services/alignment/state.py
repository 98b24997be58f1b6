"""A task as it stands, with its large parts cached in each process."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from cachetools import TTLCache
from sqlalchemy import Connection

from recommender.alignment.decisions import Decisions
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.views import PairViewer
from recommender.services.service import Service
from recommender.storage import alignments as store
from recommender.storage.alignment_decisions import read_decisions
from recommender.storage.alignments import TaskRecord

_T = TypeVar("_T")


class Cache(Generic[_T]):
    """The few things last used, by a random version. They are large, so few are kept."""

    def __init__(self, size: int) -> None:
        self._items: TTLCache[str, _T] = TTLCache(size, ttl=3600)
        self._lock = threading.Lock()

    def get(self, key: str, make: Callable[[], _T]) -> _T:
        with self._lock:
            item = self._items.get(key)
        item = make() if item is None else item
        with self._lock:
            self._items[key] = item
        return item


cached_graphs = Cache[Graphs](4)
_cached_decisions = Cache[Decisions](16)
_cached_fits = Cache[tuple[Matching, Matching]](4)


def decisions_of(connection: Connection, task: TaskRecord) -> Decisions:
    return _cached_decisions.get(task.version, lambda: read_decisions(connection, task.name))


@dataclass(frozen=True)
class State:
    task: TaskRecord
    graphs: Graphs
    decisions: Decisions

    @classmethod
    def read(cls, connection: Connection, name: str) -> "State":
        task = store.get_task(connection, name)
        graphs = cached_graphs.get(task.revision, lambda: store.read_graphs(connection, task))
        return cls(task, graphs, decisions_of(connection, task))

    @property
    def labels(self) -> Labels:
        return self.decisions.labels

    def locate(self, side: str, node: str) -> tuple[int, int]:
        return SIDES.index(side), int(self.graphs[SIDES.index(side)].locate([node], side)[0])

    def matching(self, connection: Connection) -> Matching:
        """The latest fit, less the pairs that were decided since."""
        return self._fit(connection)[0].given(self.labels)

    def inferred(self, connection: Connection) -> Matching:
        return self._fit(connection)[1].given(self.labels)

    def likely_pairs(self, connection: Connection, least: float) -> np.ndarray:
        matching = self._fit(connection)[0]
        return matching.pairs[matching.scores >= least]

    def viewer(self, connection: Connection) -> PairViewer:
        matching = self._fit(connection)[0]
        return PairViewer(self.graphs, self.decisions, matching, self.inferred(connection))

    def is_fitted(self, connection: Connection) -> bool:
        fit = store.find_fit(connection, self.task)
        return fit is not None and fit.version == self.task.version

    def _fit(self, connection: Connection) -> tuple[Matching, Matching]:
        """Every likely pair, and the links among them."""
        if not (fit := store.find_fit(connection, self.task)):
            return Matching.empty(), Matching.empty()

        def read() -> tuple[Matching, Matching]:
            matching = store.read_matching(connection, fit)
            return matching, matching.inferred()

        return _cached_fits.get(fit.blob, read)


def read_state(service: Service, name: str) -> State:
    with service.database.read() as connection:
        return State.read(connection, name)
