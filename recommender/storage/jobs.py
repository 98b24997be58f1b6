"""The queue of background work: a table, so that a job is stored with the change that needs it.

A job is a lane and a key. Enqueueing it again before it ran adds no second run, and its handler
reads the newest state. A request is a job that runs once, with a payload, and keeps its outcome.
A worker holds a job by a lease, which runs out if the worker dies.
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
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    Select,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from recommender import errors
from recommender.storage import parts
from recommender.storage.database import Database
from recommender.storage.tables import AnyText, metadata

LEASE_SECONDS = 10.0
MOST_CRASHES = 3
_LONGEST_DELAY = 30.0
"""However steadily a job is enqueued again, it is not put off for longer."""
_LONGEST_RETRY = 900.0
_OUTCOME_SECONDS = 24 * 3600
_CRASHED = (
    f"This work ended its process {MOST_CRASHES} times, perhaps for lack of memory, and was given"
    " up. It is tried again when it is next asked for, and when the worker starts."
)

_jobs = Table(
    "jobs",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("key", AnyText, primary_key=True),
    # Generations: the latest that was enqueued, that was finished, and that failed.
    Column("wanted", BigInteger, nullable=False),
    Column("finished", BigInteger, nullable=False, default=0),
    Column("failed", BigInteger, nullable=False, default=0),
    Column("error", AnyText),
    Column("attempts", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("urgent", Boolean, nullable=False, default=False),
    Column("due", Double, nullable=False),
    Column("waiting_since", Double),
    Column("rested", Double, nullable=False, default=0.0),
    Column("lease", Text),
    Column("leased_until", Double, nullable=False, default=0.0),
    # Only requests have these.
    Column("kind", Text),
    Column("subject", Text),
    Column("author", AnyText),
    Column("result", LargeBinary),
    Column("error_class", Text),
)
_payloads = Table(
    "job_payloads",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("key", AnyText, primary_key=True),
    *parts.part_columns(),
    ForeignKeyConstraint(["lane", "key"], [_jobs.c.lane, _jobs.c.key], ondelete="CASCADE"),
)
_pending = _jobs.c.wanted > _jobs.c.finished
_is_request = _jobs.c.kind.is_not(None)


class Job(NamedTuple):
    lane: str
    key: str
    generation: int
    lease: str
    started: float
    crashes: int
    """How often a process has died with it since it last ended."""
    kind: str
    """Empty unless it is a request."""
    subject: str


class JobState(NamedTuple):
    wanted: int = 0
    finished: int = 0
    running: bool = False
    error: str | None = None
    """Why the latest run failed."""

    @property
    def pending(self) -> bool:
        return self.wanted > self.finished


class Request(NamedTuple):
    lane: str
    key: str
    kind: str
    subject: str
    result: bytes | None = None
    """None until it has been answered."""


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enqueue(self, connection: Connection, lane: str, key: str, debounce: float = 0.0) -> int:
        """Asks for a run, as part of the caller's write, and returns the generation to wait for.

        With `debounce`, the run starts once the job has not been enqueued for that many seconds,
        and has rested for as long as its last run took.
        """
        now = time.time()
        row = connection.execute(_select(lane, key).with_for_update()).first()
        since = (row and row.waiting_since) or now
        due = min(now + debounce, since + _LONGEST_DELAY)
        if row and debounce:
            due = now if row.urgent else max(due, row.rested)
        wanted = row.wanted + 1 if row else 1
        crashes = min(row.crashes, MOST_CRASHES - 1) if row else 0
        values = {"wanted": wanted, "due": due, "waiting_since": since, "crashes": crashes}
        self._database.upsert(connection, _jobs, lane=lane, key=key, attempts=0, **values)
        self._database.notify(connection)
        return wanted

    def wait(self, lane: str, key: str, generation: int, timeout: float) -> bool:
        """Puts the job first in its lane, and says whether it finished in time."""
        deadline = time.monotonic() + timeout
        unstarted = _named(lane, key) & _jobs.c.waiting_since.is_not(None)
        with self._database.write() as connection:
            connection.execute(update(_jobs).where(unstarted).values(urgent=True, due=0))
            self._database.notify(connection)
        pause = 0.01
        while True:
            with self._database.read() as connection:
                row = connection.execute(_select(lane, key)).first()
            if not row or row.finished >= min(generation, row.wanted):
                return True
            if row.failed >= generation:
                raise errors.Unavailable(row.error)
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(pause * 1.1, 0.25)

    def submit(self, lane: str, kind: str, subject: str, author: str, payload: bytes) -> Request:
        request = Request(lane, secrets.token_hex(12), kind, subject)
        with self._database.write() as connection:
            row = insert(_jobs).values(wanted=0, due=time.time(), author=author)
            connection.execute(row.values(request._asdict()))
        parts.write_parts(self._database, _payloads, payload, lane=lane, key=request.key)
        with self._database.write() as connection:
            self.enqueue(connection, lane, request.key)
        return request

    def find_request(self, subject: str, key: str) -> Request | None:
        """Raises the error that the request has ended with."""
        with self._database.read() as connection:
            row = connection.execute(select(_jobs).filter_by(subject=subject, key=key)).first()
        if row and row.error:
            raise getattr(errors, row.error_class or "", errors.Unavailable)(row.error)
        return Request(row.lane, key, row.kind, subject, row.result) if row else None

    def payload(self, job: Job) -> bytes:
        with self._database.read() as connection:
            return parts.read_parts(connection, _payloads, lane=job.lane, key=job.key)

    def state(self, lane: str, key: str) -> JobState:
        with self._database.read() as connection:
            row = connection.execute(_select(lane, key)).first()
        return _state(row) if row else JobState()

    def states(self, lane: str) -> dict[str, JobState]:
        with self._database.read() as connection:
            rows = connection.execute(select(_jobs).filter_by(lane=lane))
            return {row.key: _state(row) for row in rows}

    def backlog(self) -> dict[str, int]:
        """The number of unfinished jobs in each lane."""
        counts = select(_jobs.c.lane, func.count()).where(_pending).group_by(_jobs.c.lane)
        with self._database.read() as connection:
            return {row[0]: row[1] for row in connection.execute(counts)}

    def given_up(self) -> list[tuple[str, str]]:
        """The lane and key of each job that is no longer tried."""
        jobs = select(_jobs.c.lane, _jobs.c.key).where(_jobs.c.crashes >= MOST_CRASHES, _pending)
        with self._database.read() as connection:
            return [(row.lane, row.key) for row in connection.execute(jobs)]

    def drop(self, connection: Connection, lane: str, key: str | None = None) -> None:
        """Forgets a job, or a whole lane. A run in progress no longer `holds` it."""
        which = _jobs.c.lane == lane if key is None else _named(lane, key)
        connection.execute(delete(_jobs).where(which))

    def drop_requests(self, connection: Connection, **equal: str) -> int:
        """By `subject` or `author`. Returns how many there were."""
        return connection.execute(delete(_jobs).filter_by(**equal)).rowcount

    def drop_old_outcomes(self, connection: Connection) -> None:
        old = _jobs.c.due < time.time() - _OUTCOME_SECONDS
        connection.execute(delete(_jobs).where(_is_request, ~_pending, old))

    def retry_given_up(self, connection: Connection) -> None:
        given_up = update(_jobs).where(_jobs.c.crashes >= MOST_CRASHES)
        connection.execute(given_up.values(crashes=MOST_CRASHES - 1))

    def claim(self, lane: str) -> Job | None:
        now = time.time()
        free = (_jobs.c.leased_until < now) & (_jobs.c.crashes < MOST_CRASHES)
        ready = (
            select(_jobs)
            .where(_jobs.c.lane == lane, _pending, _jobs.c.due <= now, free)
            .order_by(_jobs.c.urgent.desc(), _jobs.c.due)
            .limit(1)
        )
        with self._database.read() as connection:
            if not connection.execute(ready).first():
                return None
        with self._database.write(row_locks=True) as connection:
            if not (row := connection.execute(ready.with_for_update(skip_locked=True)).first()):
                return None
            # Only a process that died leaves its lease behind.
            crashes, lease = row.crashes + (row.lease is not None), secrets.token_hex(8)
            connection.execute(
                update(_jobs)
                .where(_named(lane, row.key))
                .values(
                    lease=lease,
                    leased_until=now + LEASE_SECONDS,
                    crashes=crashes,
                    waiting_since=None,
                    urgent=False,
                    # Set beforehand, since a process that dies cannot.
                    attempts=row.attempts + 1,
                    due=now + min(2.0 * 3 ** min(row.attempts, 10), _LONGEST_RETRY),
                )
            )
        job = Job(lane, row.key, row.wanted, lease, now, crashes, row.kind or "", row.subject or "")
        if crashes < MOST_CRASHES:
            return job
        self.fail(job, errors.Unavailable(_CRASHED))
        return None

    def holds(self, connection: Connection, job: Job) -> bool:
        """False once the job was dropped or taken over: its result must then be thrown away."""
        held = select(_jobs.c.key).where(_held(job)).with_for_update()
        return connection.execute(held).first() is not None

    def renew(self, connection: Connection, job: Job) -> None:
        until = time.time() + LEASE_SECONDS
        connection.execute(update(_jobs).where(_held(job)).values(leased_until=until))

    def expire(self, job: Job) -> None:
        """For a job whose process is known to have died."""
        with self._database.write() as connection:
            connection.execute(update(_jobs).where(_held(job)).values(leased_until=0, due=0))

    def release(self, job: Job) -> None:
        """Hands an unfinished job to the next worker."""
        self._end(job, due=0, attempts=0)

    def finish(self, job: Job, result: bytes | None = None) -> None:
        now = time.time()
        rested = now + (now - job.started)
        self._end(job, finished=job.generation, error=None, crashes=0, rested=rested, result=result)

    def fail(self, job: Job, error: Exception) -> None:
        """A job is tried again later. A request is not: its sender is told, and may ask again."""
        outcome = {"finished": job.generation, "error_class": type(error).__name__}
        self._end(job, failed=job.generation, error=str(error), **(outcome if job.kind else {}))

    def _end(self, job: Job, **values: Any) -> None:
        with self._database.write() as connection:
            if rested := values.get("rested"):
                # A debounced run that was enqueued meanwhile must not follow this one at once.
                debounced = (_jobs.c.due > _jobs.c.waiting_since) & ~_jobs.c.urgent
                early = _held(job) & debounced & (_jobs.c.due < rested)
                connection.execute(update(_jobs).where(early).values(due=rested))
            ended = update(_jobs).where(_held(job)).values(lease=None, leased_until=0, **values)
            answered = connection.execute(ended).rowcount and job.kind and "finished" in values
        if answered:
            parts.delete_parts(self._database, _payloads, lane=job.lane, key=job.key)


def _named(lane: str, key: str) -> ColumnElement[bool]:
    return (_jobs.c.lane == lane) & (_jobs.c.key == key)


def _select(lane: str, key: str) -> Select[Any]:
    return select(_jobs).where(_named(lane, key))


def _held(job: Job) -> ColumnElement[bool]:
    return _named(job.lane, job.key) & (_jobs.c.lease == job.lease)


def _state(row: Any) -> JobState:
    return JobState(row.wanted, row.finished, row.leased_until > time.time(), row.error)
