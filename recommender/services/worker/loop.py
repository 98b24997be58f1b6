"""The background worker. Each lane of the job queue has a thread, so that none holds up another."""

import gc
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial

from kb.errors import LinkwrightError
from recommender.errors import Unavailable
from recommender.services import runtime
from recommender.services.alignment import jobs as alignment_jobs
from recommender.services.linking import refitting
from recommender.services.operations.deletion import erase_traces
from recommender.services.operations.logs import configure_logging
from recommender.services.service import REFITS, Service
from recommender.services.worker import kb_sync
from recommender.services.worker.supervisor import spawn
from recommender.settings import Settings
from recommender.storage.jobs import LEASE_SECONDS, Job
from recommender.storage.workers import WorkerRecord, remove_silent_workers, workers

Handler = Callable[[Service, Job], bytes | None]
"""Does a job, and returns the result if it is a request."""

HANDLERS: dict[str, Handler] = {REFITS: refitting.refit, **alignment_jobs.HANDLERS}
"""The lanes that any machine's worker may serve."""

_HEARTBEAT_SECONDS = LEASE_SECONDS / 4
_IDLE_SECONDS = 0.5
"""Nothing announces that a debounced job has become due, or that a lease has run out."""
_RETRY_SECONDS = 5.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, service: Service, refits: bool = True) -> None:
        """Without `refits`, it only looks after this machine's knowledge bases."""
        self._service = service
        self._refits = refits
        self._id = secrets.token_hex(8)
        self._stop = service.stopping
        self._wake_ups: list[threading.Event] = []
        self._running: set[Job] = set()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        service = self._service
        self._stop.clear()
        lanes: list[tuple[str, Handler]] = [(kb_sync.sync_lane(service.node), kb_sync.handle)]
        lanes *= len(service.settings.knowledge_bases) + 1  # one thread each, and one for vectors
        chores: list[tuple[Callable[[], object], float]] = [
            (self._heartbeat, _HEARTBEAT_SECONDS),
            (partial(service.database.listen, self._wake, self._stop), 0.0),
            (partial(kb_sync.enqueue_syncs, service), 2.0),
            (partial(kb_sync.enqueue_encoding, service), 1.0),
            (partial(erase_traces, service), 3.0),
        ]
        if self._refits:
            lanes += HANDLERS.items()
            chores.append((partial(refitting.enqueue_outdated, service), 5.0))
        for lane, handler in lanes:
            self._wake_ups.append(threading.Event())
            chores.append((partial(self._serve, lane, handler, self._wake_ups[-1]), 0.0))
        for chore in chores:
            self._threads.append(threading.Thread(target=self._repeat, args=chore, daemon=True))
            self._threads[-1].start()

    def stop(self, timeout: float = 1.0) -> None:
        """Work that has not ended within `timeout` seconds is left to the next worker."""
        self._stop.set()
        self._wake()
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for job in list(self._running):
            self._service.jobs.release(job)
        with self._service.database.write() as connection:
            connection.execute(workers.delete().where(workers.c.id == self._id))

    def _wake(self) -> None:
        for wake_up in self._wake_ups:
            wake_up.set()

    def _repeat(self, chore: Callable[[], object], pause: float) -> None:
        reported = None
        while not self._stop.is_set():
            try:
                chore()
            except Exception as error:
                if str(error) != reported:
                    _report("Background work failed", error)
                reported = str(error)
                self._stop.wait(_RETRY_SECONDS)
            else:
                reported = None
                self._stop.wait(pause)

    def _serve(self, lane: str, handler: Handler, wake_up: threading.Event) -> None:
        service = self._service
        wake_up.clear()
        if not (job := service.jobs.claim(lane)):
            wake_up.wait(_IDLE_SECONDS)
            return
        self._running.add(job)
        try:
            if not job.crashes:
                _run(service, handler, job)
            # It may be what killed the last worker, so it must not take other jobs with it.
            elif code := spawn("job", partial(_run_alone, service.settings, handler, job)).wait():
                log.warning("A job in the lane '%s' ended its process (status %d)", lane, code)
                self._running.remove(job)
                service.jobs.expire(job)
        finally:
            self._running.discard(job)
            if lane == REFITS:
                gc.collect()  # other jobs are awaited, and leave few cycles
            runtime.return_freed_memory()

    def _heartbeat(self) -> None:
        service = self._service
        record = WorkerRecord(self._id, service.node, self._refits, time.time())
        with service.database.write() as connection:
            known = connection.execute(workers.select().filter_by(id=self._id)).first()
            if not known:
                service.jobs.retry_given_up(connection)
            service.database.upsert(connection, workers, **record._asdict())
            for job in list(self._running):
                service.jobs.renew(connection, job)
            service.jobs.drop_old_outcomes(connection)
            for node in remove_silent_workers(connection):
                service.jobs.drop(connection, kb_sync.sync_lane(node))


def _run(service: Service, handler: Handler, job: Job) -> None:
    try:
        if job.lane in HANDLERS:
            runtime.import_numeric_libraries()
        result = handler(service, job)
    except Exception as error:
        service.jobs.fail(job, _report(f"A job in the lane '{job.lane}' failed", error))
    else:
        service.jobs.finish(job, result)


def _run_alone(settings: Settings, handler: Handler, job: Job) -> None:
    """A process for one job, which outlives a worker that dies but not the job's lease."""
    configure_logging(settings)
    service = Service(settings)
    thread = threading.Thread(target=_run, args=(service, handler, job), daemon=True)
    thread.start()
    held = True
    while held and thread.is_alive():
        with service.database.write() as connection:
            service.jobs.renew(connection, job)
            held = service.jobs.holds(connection, job)
        thread.join(_HEARTBEAT_SECONDS)
    os._exit(0)


def _report(what: str, error: Exception) -> LinkwrightError:
    """Logs the error, and returns what users may be told of it."""
    if isinstance(error, LinkwrightError):
        log.warning("%s: %s", what, error)
        return error
    log.error(what, exc_info=error)
    return Unavailable(f"The worker failed ({type(error).__name__}). Its log has the details.")
