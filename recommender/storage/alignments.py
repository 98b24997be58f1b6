"""Alignment tasks with their graphs and their latest fit. Callers own the transaction."""

import secrets
import time
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from recommender.alignment.graphs import Graph, Graphs
from recommender.alignment.matching import Estimate, Matching
from recommender.alignment.task import AlignerName
from recommender.errors import NotFound
from recommender.storage import parts
from recommender.storage.database import Database
from recommender.storage.tables import metadata

_ABANDONED_SECONDS = 24 * 3600
# A side that was narrowed or renamed is also kept as it was read, this many slots further.
AS_READ = 2

tasks = Table(
    "alignment_tasks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", Text, nullable=False),
    Column("aligner", Text, nullable=False),
    Column("remove_exclusives", Boolean, nullable=False),
    Column("summary", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("version", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("progress", Text),
)


def task_column() -> Column[str]:
    """Deleting a task deletes every row that has this column."""
    return Column("task", ForeignKey(tasks.c.name, ondelete="CASCADE"), primary_key=True)


# Graphs and fits are large, so they are written before the row that names them.
_blobs = Table(
    "alignment_blobs",
    metadata,
    Column("key", Text, primary_key=True),
    Column("slot", Integer, primary_key=True),
    *parts.part_columns(),
    Column("written", Double, nullable=False),
)
_fits = Table(
    "alignment_fits",
    metadata,
    task_column(),
    Column("version", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("inferred", Integer, nullable=False),
    Column("blob", Text, nullable=False),
)
_estimates = Table(
    "alignment_estimates",
    metadata,
    task_column(),
    Column("answers", Integer, primary_key=True),
    Column("precision", Double),
    Column("recall", Double),
    Column("in_doubt", Integer, nullable=False),
    Column("settled", Boolean, nullable=False),
)


class TaskRecord(NamedTuple):
    name: str
    revision: str
    """Random, and new whenever the graphs or settings are. It is the key of the graphs."""
    aligner: AlignerName
    remove_exclusives: bool
    summary: str
    """What was read from each side, as JSON."""
    created: float
    version: str
    """Random, and new whenever the labels are."""
    generation: int
    """Counts changes from `first_generation` on."""
    progress: str | None = None


class FitRecord(NamedTuple):
    version: str
    generation: int
    inferred: int
    blob: str


def first_generation(created: float) -> int:
    """Taken from the clock, so that no number of an earlier task of the same name recurs."""
    return int(created * 1e6)


def new_version() -> str:
    return secrets.token_hex(8)


def list_tasks(connection: Connection) -> list[TaskRecord]:
    return [TaskRecord(*row) for row in connection.execute(select(tasks).order_by("name"))]


def find_task(connection: Connection, name: str) -> TaskRecord | None:
    row = connection.execute(select(tasks).filter_by(name=name)).first()
    return TaskRecord(*row) if row else None


def get_task(connection: Connection, name: str) -> TaskRecord:
    if task := find_task(connection, name):
        return task
    raise NotFound(f"There is no alignment task '{name}'. GET /alignments lists them.")


def add_task(connection: Connection, task: TaskRecord) -> None:
    connection.execute(insert(tasks).values(task._asdict()))


def delete_task(connection: Connection, name: str) -> list[str]:
    """Returns the keys of its blobs, to delete afterwards."""
    keys = connection.scalars(select(_fits.c.blob).filter_by(task=name)).all()
    deleted = delete(tasks).filter_by(name=name).returning(tasks.c.revision)
    return [*keys, *connection.scalars(deleted)]


def advance(connection: Connection, name: str) -> int:
    """Notes a change of the labels, and returns the new generation."""
    changed = update(tasks).filter_by(name=name).returning(tasks.c.generation)
    advanced = changed.values(version=new_version(), generation=tasks.c.generation + 1)
    return connection.execute(advanced).scalar_one()


def set_progress(connection: Connection, task: TaskRecord, progress: str | None) -> bool:
    """False once the task is deleted or replaced."""
    same = update(tasks).filter_by(name=task.name, revision=task.revision)
    return connection.execute(same.values(progress=progress)).rowcount > 0


def write_blob(database: Database, key: str, slot: int, content: bytes) -> None:
    parts.write_parts(database, _blobs, content, key=key, slot=slot, written=time.time())


def delete_blobs(database: Database, keys: Iterable[str]) -> None:
    """Those of these that nothing names, and any that a crash has left behind."""
    blobs = _blobs.c
    unused = blobs.key.not_in(select(tasks.c.revision)) & blobs.key.not_in(select(_fits.c.blob))
    chosen = blobs.key.in_(list(keys)) | (blobs.written < time.time() - _ABANDONED_SECONDS)
    with database.read() as connection:
        found = connection.execute(select(blobs.key, blobs.slot).where(unused, chosen).distinct())
        doomed = found.all()
    for key, slot in doomed:
        parts.delete_parts(database, _blobs, key=key, slot=slot)


def read_graphs(connection: Connection, task: TaskRecord) -> Graphs:
    left, right = (Graph.from_bytes(_blob(connection, task.revision, side)) for side in (0, 1))
    return left, right


def read_unselected(connection: Connection, task: TaskRecord, side: int) -> Graph:
    content = _blob(connection, task.revision, side + AS_READ)
    return Graph.from_bytes(content or _blob(connection, task.revision, side))


def find_fit(connection: Connection, task: TaskRecord) -> FitRecord | None:
    columns = (_fits.c[name] for name in FitRecord._fields)
    row = connection.execute(select(*columns).filter_by(task=task.name)).first()
    return FitRecord(*row) if row else None


def read_matching(connection: Connection, fit: FitRecord) -> Matching:
    return Matching.from_bytes(_blob(connection, fit.blob, 0))


def put_fit(
    database: Database, task: TaskRecord, matching: Matching, answers: int, estimate: Estimate
) -> None:
    """`task` is the state that was fitted. A fit of newer labels is never replaced."""
    fit = FitRecord(task.version, task.generation, len(matching.inferred().scores), new_version())
    write_blob(database, fit.blob, 0, matching.to_bytes())
    with database.write() as connection:
        stored = find_fit(connection, task)
        if set_progress(connection, task, None) and not (
            stored and stored.generation > task.generation
        ):
            database.upsert(connection, _fits, task=task.name, **fit._asdict())
            undone = _estimates.c.answers >= answers
            connection.execute(delete(_estimates).filter_by(task=task.name).where(undone))
            point = insert(_estimates).values(task=task.name, answers=answers)
            connection.execute(point.values(estimate._asdict()))
    delete_blobs(database, [fit.blob, (stored or fit).blob])


def read_estimates(
    connection: Connection, task: TaskRecord, limit: int | None = None
) -> dict[int, Estimate]:
    """By the number of answers that each fit had, the latest first."""
    columns = (_estimates.c[name] for name in ("answers", *Estimate._fields))
    latest = select(*columns).filter_by(task=task.name).order_by(_estimates.c.answers.desc())
    return {answers: Estimate(*rest) for answers, *rest in connection.execute(latest.limit(limit))}


def _blob(connection: Connection, key: str, slot: int) -> bytes:
    return parts.read_parts(connection, _blobs, key=key, slot=slot)
