"""Background work as wanted and finished generations, so that a crash loses none of it.

A job is a lane and a key. Wanting it again before it ran adds no second run, and its handler
reads the newest state. A worker holds a job by a lease, which runs out if the worker dies.
"""

import secrets
import time
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Integer,
    Table,
    Text,
    delete,
    func,
    select,
    update,
)

from recommender.errors import Unavailable
from recommender.storage.database import Database
from recommender.storage.queue import Queue
from recommender.storage.tables import AnyText, metadata

LEASE_SECONDS = 10.0
_LONGEST_DELAY = 30.0
"""However steadily a job is wanted again, it is not put off for longer."""
_LONGEST_RETRY = 900.0

_jobs = Table(
    "jobs",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("wanted", BigInteger, nullable=False),
    Column("finished", BigInteger, nullable=False, default=0),
    Column("failed", BigInteger, nullable=False, default=0),
    Column("error", AnyText),
    Column("attempts", Integer, nullable=False, default=0),
    Column("urgent", Boolean, nullable=False, default=False),
    Column("due", Double, nullable=False),
    Column("waiting_since", Double),
    Column("rested", Double, nullable=False, default=0.0),
    Column("lease", Text),
    Column("leased_until", Double, nullable=False, default=0.0),
)
_pending = _jobs.c.wanted > _jobs.c.finished


class Job(NamedTuple):
    lane: str
    key: str
    generation: int
    lease: str
    started: float


class JobState(NamedTuple):
    wanted: int = 0
    finished: int = 0
    running: bool = False
    error: str | None = None
    """Why the latest run failed. It will be tried again."""

    @property
    def pending(self) -> bool:
        return self.wanted > self.finished


class Jobs:
    def __init__(self, database: Database, queue: Queue) -> None:
        self._database = database
        self.queue = queue

    def want(self, connection: Connection, lane: str, key: str, quiet: float = 0.0) -> int:
        """Asks for a run, as part of the caller's write, and returns the generation to wait for.

        With `quiet`, the run starts once the job has not been wanted for that many seconds, and
        has rested for as long as its last run took.
        """
        now = time.time()
        row = connection.execute(select(_jobs).where(_named(lane, key))).first()
        since = (row and row.waiting_since) or now
        due = min(now + quiet, since + _LONGEST_DELAY)
        if row and quiet:
            due = now if row.urgent else max(due, row.rested)
        wanted = row.wanted + 1 if row else 1
        values = {"wanted": wanted, "due": due, "waiting_since": since, "attempts": 0}
        self._database.upsert(connection, _jobs, lane=lane, key=key, **values)
        return wanted

    def wake(self, lane: str) -> None:
        """Saves the worker's polling interval. Call it once the write is committed."""
        self.queue.wake(lane)

    def wait(self, lane: str, key: str, generation: int, timeout: float) -> bool:
        """Puts the job first in its lane, and says whether it finished in time."""
        deadline = time.monotonic() + timeout
        unstarted = _named(lane, key) & _jobs.c.waiting_since.is_not(None)
        with self._database.write() as connection:
            connection.execute(update(_jobs).where(unstarted).values(urgent=True, due=0))
        self.wake(lane)
        pause = 0.01
        while True:
            with self._database.read() as connection:
                row = connection.execute(select(_jobs).where(_named(lane, key))).first()
            if not row or row.finished >= min(generation, row.wanted):
                return True
            if row.failed >= generation:
                raise Unavailable(row.error)
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(pause * 1.1, 0.25)

    def state(self, lane: str, key: str) -> JobState:
        with self._database.read() as connection:
            row = connection.execute(select(_jobs).where(_named(lane, key))).first()
        return _state(row) if row else JobState()

    def states(self, lane: str) -> dict[str, JobState]:
        with self._database.read() as connection:
            rows = connection.execute(select(_jobs).where(_jobs.c.lane == lane))
            return {row.key: _state(row) for row in rows}

    def backlog(self) -> dict[str, int]:
        """The number of unfinished jobs in each lane."""
        counts = select(_jobs.c.lane, func.count()).where(_pending).group_by(_jobs.c.lane)
        with self._database.read() as connection:
            return {row[0]: row[1] for row in connection.execute(counts)}

    def drop(self, connection: Connection, lane: str, key: str | None = None) -> None:
        """Forgets a job, or a whole lane. A run in progress no longer `holds` it."""
        which = _jobs.c.lane == lane if key is None else _named(lane, key)
        connection.execute(delete(_jobs).where(which))

    def claim(self, lane: str) -> Job | None:
        now = time.time()
        ready = (
            select(_jobs)
            .where(_jobs.c.lane == lane, _pending, _jobs.c.due <= now, _jobs.c.leased_until < now)
            .order_by(_jobs.c.urgent.desc(), _jobs.c.due)
            .limit(1)
        )
        with self._database.read() as connection:
            if not connection.execute(ready).first():
                return None
        with self._database.write() as connection:
            if not (row := connection.execute(ready).first()):
                return None
            job = Job(lane, row.key, row.wanted, secrets.token_hex(8), now)
            connection.execute(
                update(_jobs)
                .where(_named(lane, row.key))
                .values(
                    lease=job.lease,
                    leased_until=now + LEASE_SECONDS,
                    waiting_since=None,
                    urgent=False,
                    # Set beforehand, so that a job that kills its worker backs off too.
                    attempts=row.attempts + 1,
                    due=now + min(2.0 * 3 ** min(row.attempts, 10), _LONGEST_RETRY),
                )
            )
        return job

    def holds(self, connection: Connection, job: Job) -> bool:
        """False once the job was dropped or taken over: its result must then be thrown away."""
        return connection.execute(select(_jobs.c.key).where(_held(job))).first() is not None

    def renew(self, connection: Connection, job: Job) -> None:
        until = time.time() + LEASE_SECONDS
        connection.execute(update(_jobs).where(_held(job)).values(leased_until=until))

    def release(self, job: Job) -> None:
        """Hands an unfinished job to the next worker."""
        self._end(job, due=0, attempts=0)

    def finish(self, job: Job) -> None:
        now = time.time()
        self._end(job, finished=job.generation, error=None, rested=now + (now - job.started))

    def fail(self, job: Job, error: str) -> None:
        self._end(job, failed=job.generation, error=error)

    def _end(self, job: Job, **values: Any) -> None:
        with self._database.write() as connection:
            if rested := values.get("rested"):
                # A debounced run that was wanted meanwhile must not follow this one back to back.
                debounced = (_jobs.c.due > _jobs.c.waiting_since) & ~_jobs.c.urgent
                early = _held(job) & debounced & (_jobs.c.due < rested)
                connection.execute(update(_jobs).where(early).values(due=rested))
            ended = update(_jobs).where(_held(job)).values(lease=None, leased_until=0, **values)
            connection.execute(ended)


def _named(lane: str, key: str) -> ColumnElement[bool]:
    return (_jobs.c.lane == lane) & (_jobs.c.key == key)


def _held(job: Job) -> ColumnElement[bool]:
    return _named(job.lane, job.key) & (_jobs.c.lease == job.lease)


def _state(row: Any) -> JobState:
    return JobState(row.wanted, row.finished, row.leased_until > time.time(), row.error)
