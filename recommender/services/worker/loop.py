"""The background worker. Each kind of work has a thread, so that none holds up another."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial

from kb.errors import LinkwrightError
from recommender.services import runtime
from recommender.services.alignment import jobs as alignment_work
from recommender.services.linking import refitting
from recommender.services.service import REFITS, Service
from recommender.services.worker import kb_sync as upkeep
from recommender.storage.jobs import LEASE_SECONDS, Job
from recommender.storage.workers import WorkerRecord, remove_silent_workers, workers

Handler = Callable[[Service, Job], None]

HANDLERS: dict[str, Handler] = {REFITS: refitting.refit, **alignment_work.HANDLERS}
"""The lanes that any machine's worker may serve."""

_IDLE_SECONDS = 0.5
_RETRY_SECONDS = 5.0

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, service: Service, refits: bool = True) -> None:
        """Without `refits`, it only looks after this machine's knowledge bases."""
        self._service = service
        self._refits = refits
        self._id = secrets.token_hex(8)
        self._stop = threading.Event()
        self._running: dict[str, Job] = {}
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        service = self._service
        lanes: dict[str, Handler] = {upkeep.sync_lane(service.node): _sync}
        chores: list[tuple[Callable[[], None], float]] = [
            (self._beat, LEASE_SECONDS / 4),
            (service.catalog.refresh_due, 2.0),
            (partial(upkeep.encode_pending, service, self._stop), 1.0),
        ]
        if self._refits:
            lanes |= HANDLERS
            chores.append((partial(refitting.want_outdated, service), 5.0))
        chores += [(partial(self._serve, lane, handler), 0.0) for lane, handler in lanes.items()]
        for chore in chores:
            self._threads.append(threading.Thread(target=self._repeat, args=chore, daemon=True))
            self._threads[-1].start()

    def stop(self, patience: float = 1.0) -> None:
        """Work that has not ended within `patience` seconds is left to the next worker."""
        self._stop.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for job in list(self._running.values()):
            self._service.jobs.release(job)
        with self._service.database.write() as connection:
            connection.execute(workers.delete().where(workers.c.id == self._id))

    def _repeat(self, chore: Callable[[], None], pause: float) -> None:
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

    def _serve(self, lane: str, handler: Handler) -> None:
        jobs = self._service.jobs
        if not (job := jobs.claim(lane)):
            jobs.queue.sleep(lane, _IDLE_SECONDS, self._stop)
            return
        self._running[lane] = job
        try:
            if lane in HANDLERS:
                runtime.import_numeric_libraries()
            handler(self._service, job)
        except Exception as error:
            jobs.fail(job, _report(f"A job in the lane '{lane}' failed", error))
        else:
            jobs.finish(job)
        finally:
            del self._running[lane]
            runtime.return_freed_memory()

    def _beat(self) -> None:
        service = self._service
        record = WorkerRecord(self._id, service.node, self._refits, time.time())
        with service.database.write() as connection:
            service.database.upsert(connection, workers, **record._asdict())
            for job in list(self._running.values()):
                service.jobs.renew(connection, job)
            for node in remove_silent_workers(connection):
                service.jobs.drop(connection, upkeep.sync_lane(node))


def _sync(service: Service, job: Job) -> None:
    if job.key in service.settings.knowledge_bases:
        service.catalog.refresh(job.key)


def _report(what: str, error: Exception) -> str:
    """Logs the error, and returns what users may be told of it."""
    if isinstance(error, LinkwrightError):
        log.warning("%s: %s", what, error)
        return str(error)
    log.error(what, exc_info=error)
    return f"an internal error ({type(error).__name__}); the worker's log has the details"
