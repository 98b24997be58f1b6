"""Handing slow work to the worker, and collecting the outcome from any web process."""

import threading

import msgspec

from recommender import errors
from recommender.alignment.graphs import SIDES
from recommender.alignment.strategies import needs_gcn
from recommender.alignment.task import check_trainable
from recommender.services.alignment.schemas import Candidates, CreateWithFiles, Export, Import, Rank
from recommender.services.alignment.state import State, read_state
from recommender.services.alignment.tasks import FILES, GCN, lane_of
from recommender.services.service import Service
from recommender.storage.alignments import find_task
from recommender.storage.jobs import Request

Order = CreateWithFiles | Import | Rank | Candidates | Export
ORDERS: dict[str, type[Order]] = {
    kind.__name__: kind for kind in (CreateWithFiles, Import, Rank, Candidates, Export)
}
# The other threads of a web process are kept for predictions.
_waiting = threading.Semaphore(16)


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


def wait_for_fit(service: Service, name: str, timeout: float) -> None:
    """Until the fit reflects every label."""
    if request := submit(service, name, Export()):
        try:
            outcome(service, name, request.key, timeout, insist=True)
        finally:
            discard(service, request)


def discard(service: Service, request: Request) -> None:
    with service.database.write() as connection:
        service.jobs.drop(connection, request.lane, request.key)


def progress(service: Service, request: Request) -> str:
    if not service.jobs.state(request.lane, request.key).running:
        return "Waiting for the worker"
    with service.database.read() as connection:
        task = find_task(connection, request.subject)
    return "Reading" if request.lane == FILES else (task and task.progress) or "Computing"


def _checked_lane(state: State, order: Order) -> str:
    if isinstance(order, Import):
        return FILES
    if isinstance(order, Candidates):
        state.graphs[SIDES.index(order.side)].locate(order.nodes or (), order.side)
    if isinstance(order, Rank):
        check_trainable(order.strategy, state.graphs, state.labels)
        if needs_gcn(order.strategy):
            return GCN
    return lane_of(state.task)


def _find(service: Service, name: str, request_id: str) -> Request:
    if request := service.jobs.find_request(name, request_id):
        return request
    raise errors.NotFound(
        f"The task '{name}' has no such request. Outcomes are kept for a day, and go with the task."
    )
