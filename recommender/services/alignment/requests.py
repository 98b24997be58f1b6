"""Handing slow work to the worker, and collecting the outcome from any web process."""

import threading
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from recommender import errors
from recommender.alignment.formats.export import list_links, write_links
from recommender.alignment.graphs import SIDES
from recommender.alignment.matching import Matching
from recommender.alignment.strategies import needs_gcn
from recommender.alignment.task import check_trainable
from recommender.services.alignment.schemas import Candidates, CreateWithFiles, Export, Import, Rank
from recommender.services.alignment.tasks import FILES, GCN, State, lane_of, read_state
from recommender.services.service import Service
from recommender.storage.alignments import find_task
from recommender.storage.jobs import Request

Order = CreateWithFiles | Import | Rank | Candidates | Export
ORDERS: dict[str, type[Order]] = {
    kind.__name__: kind for kind in (CreateWithFiles, Import, Rank, Candidates, Export)
}
# The other threads of a web process are kept for predictions.
_waiting = threading.Semaphore(16)
_NODES_AT_ONCE = 500


def submit(service: Service, name: str, order: Order) -> Request | None:
    """Refuses at once what can be seen to be wrong. None if the latest fit can answer it."""
    lane = FILES
    if not isinstance(order, CreateWithFiles):
        state = read_state(service, name)
        lane = _checked_lane(state, order)
        with service.database.read() as connection:
            if isinstance(order, Candidates | Export) and state.is_fitted(connection):
                return None
        if isinstance(order, Export) and not order.inferred:
            return None
    author = order.annotator if isinstance(order, Import) else ""
    body = msgspec.msgpack.encode(order)
    return service.jobs.submit(lane, type(order).__name__, name, author, body)


def outcome(service: Service, name: str, request_id: str, timeout: float, insist: bool) -> Request:
    """Raises what the worker refused it with. Its `result` is None while it is still at work.

    When too many wait already, the answer is immediate: a refusal if the caller would `insist`.
    """
    request = _find(service, name, request_id)
    if request.result is None and timeout:
        if _waiting.acquire(blocking=False):
            try:
                service.jobs.wait(request.lane, request.key, 1, timeout)
            finally:
                _waiting.release()
            request = _find(service, name, request_id)
        elif insist:
            raise errors.Unavailable("Too many alignment requests are waiting. Try again later.")
    return request


def discard(service: Service, request: Request) -> None:
    with service.database.write() as connection:
        service.jobs.drop(connection, request.lane, request.key)


def progress(service: Service, request: Request) -> str:
    if not service.jobs.state(request.lane, request.key).running:
        return "Waiting for the worker"
    with service.database.read() as connection:
        task = find_task(connection, request.subject)
    return "Reading" if request.lane == FILES else (task and task.progress) or "Computing"


def candidates(service: Service, name: str, order: Candidates) -> Iterator[bytes]:
    """JSON in pieces, since the answer for every node is large."""
    state, matching = _latest(service, name)
    side = SIDES.index(order.side)
    own, other = state.graphs[side], state.graphs[1 - side]
    if order.nodes is None:
        nodes = np.flatnonzero(state.labels.unlabelled(state.graphs)[side])
    else:
        nodes = np.unique(own.locate(order.nodes, order.side))
        matching = matching.where(np.isin(matching.pairs[:, side], nodes))
    best = matching.best(side, order.limit)
    starts = np.searchsorted(best.pairs[:, side], np.arange(len(own) + 1))

    def offered(node: int) -> list[dict[str, Any]]:
        rows = slice(starts[node], starts[node + 1])
        scored = zip(best.pairs[rows, 1 - side].tolist(), best.scores[rows].tolist(), strict=True)
        return [{"node": other.nodes[partner], "score": score} for partner, score in scored]

    def pieces() -> Iterator[bytes]:
        yield b'{"candidates":{'
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            part = {
                own.nodes[n]: offered(n) for n in nodes[start : start + _NODES_AT_ONCE].tolist()
            }
            yield (b"," if start else b"") + msgspec.json.encode(part)[1:-1]
        yield b"}}"

    return pieces()


def export(service: Service, name: str, order: Export) -> Iterator[str]:
    state, matching = _latest(service, name)
    inferred = matching.inferred(order.threshold) if order.inferred else Matching.empty()
    return write_links(list_links(state.graphs, state.labels, inferred), order.format, name)


def _latest(service: Service, name: str) -> tuple[State, Matching]:
    with service.database.read() as connection:
        state = State.read(connection, name)
        return state, state.matching(connection)


def _checked_lane(state: State, order: Order) -> str:
    if isinstance(order, Import):
        return FILES
    if isinstance(order, Candidates):
        state.graphs[SIDES.index(order.side)].locate(order.nodes or (), order.side)
    if isinstance(order, Rank):
        check_trainable(order.strategy, state.labels)
        if needs_gcn(order.strategy):
            return GCN
    return lane_of(state.task)


def _find(service: Service, name: str, request_id: str) -> Request:
    if request := service.jobs.find_request(name, request_id):
        return request
    raise errors.NotFound(
        f"The task '{name}' has no such request. Outcomes are kept for a day, and go with the task."
    )
