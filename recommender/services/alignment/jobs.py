"""The worker's part of alignment: refits, and the requests that web processes hand over."""

import time
from typing import Any

import msgspec

from recommender.alignment.task import Progress, Task
from recommender.errors import Conflict, NotFound
from recommender.services.alignment import creating
from recommender.services.alignment.requests import ORDERS, Order
from recommender.services.alignment.schemas import CreateWithFiles, Import, Rank
from recommender.services.alignment.state import Cache, State, read_state
from recommender.services.alignment.tasks import LANES, REFIT
from recommender.services.service import Service
from recommender.storage import alignment_leases as leases
from recommender.storage import alignments as store
from recommender.storage.jobs import Job

_QUEUE_LENGTH = 300
_REPORT_SECONDS = 2.0
_cached_tasks = Cache[Task](3)


def handle(service: Service, job: Job) -> bytes | None:
    if not job.kind:
        _refit(service, job.key.removeprefix(REFIT))
        return None
    order = msgspec.msgpack.decode(service.jobs.payload(job), type=ORDERS[job.kind])
    return msgspec.json.encode(_answer(service, job, job.subject, order))


HANDLERS = dict.fromkeys(LANES, handle)


def _answer(service: Service, job: Job, name: str, order: Order) -> Any:
    if isinstance(order, CreateWithFiles):
        answer = creating.create(service, job, name, order)
        _task(read_state(service, name)).prepare()
        return answer
    state = read_state(service, name)
    if isinstance(order, Import):
        return creating.import_labels(service, state, order)
    if isinstance(order, Rank):
        pool: Any = order.pool
        report = _reporter(service, state)
        ranked = _task(state).rank(
            state.labels, order.strategy, order.limit, order.seed, pool, report
        )
        return {"nodes": [each._asdict() for each in ranked]}
    _publish_fit(service, state)
    # The web process writes the answer from the stored fit.
    return order


def _refit(service: Service, name: str) -> None:
    try:
        state = read_state(service, name)
        _publish_fit(service, state)
        queue = _task(state).rank(
            state.labels, "auto", _QUEUE_LENGTH, progress=_reporter(service, state)
        )
    except (NotFound, Conflict):
        return  # It was deleted, or replaced by a task that has its own refit.
    with service.database.write() as connection:
        if store.set_progress(connection, state.task, None):
            leases.put_queue(connection, name, queue)


def _publish_fit(service: Service, state: State) -> None:
    with service.database.read() as connection:
        if state.is_fitted(connection):
            return
    matching = _task(state).fit(state.labels, _reporter(service, state))
    answers = int((~state.decisions.stated).sum())
    store.put_fit(service.database, state.task, matching, answers, matching.estimate(state.labels))


def _task(state: State) -> Task:
    record = state.task
    return _cached_tasks.get(
        record.revision, lambda: Task(state.graphs, record.aligner, record.remove_exclusives)
    )


def _reporter(service: Service, state: State) -> Progress:
    """Also stops the work once its task is gone."""
    reported = time.monotonic()

    def report(progress: str) -> None:
        nonlocal reported
        if time.monotonic() - reported < _REPORT_SECONDS:
            return
        reported = time.monotonic()
        with service.database.write() as connection:
            if not store.set_progress(connection, state.task, progress):
                raise Conflict(f"The task '{state.task.name}' was deleted or replaced meanwhile.")

    return report
