"""Alignment tasks: their graphs, their labels, and the latest fit. Callers own the transaction."""

import secrets
import time
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from recommender.alignment.graphs import Graph, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.task import AlignerName
from recommender.errors import NotFound
from recommender.storage.tables import AnyText, metadata

_tasks = Table(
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
    return Column("task", ForeignKey(_tasks.c.name, ondelete="CASCADE"), primary_key=True)


_graphs = Table(
    "alignment_graphs",
    metadata,
    task_column(),
    Column("side", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
_batches = Table(
    "alignment_labels",
    metadata,
    task_column(),
    Column("number", BigInteger, primary_key=True),
    Column("annotator", AnyText, nullable=False),
    Column("stored", Double, nullable=False),
    # The rows of `Labels`, as little-endian 32-bit positions in the task's graphs.
    Column("content", LargeBinary, nullable=False),
)
_fits = Table(
    "alignment_fits",
    metadata,
    task_column(),
    Column("version", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("inferred", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)


class TaskRecord(NamedTuple):
    name: str
    revision: str
    """Random, and new whenever the graphs or settings are."""
    aligner: AlignerName
    remove_exclusives: bool
    summary: str
    """The graphs' sources and sizes, as JSON."""
    created: float
    version: str
    """Random, and new whenever the labels are."""
    generation: int
    progress: str | None = None


class Batch(NamedTuple):
    """The labels that one request added, which one undo takes back."""

    number: int
    annotator: str
    stored: float
    labels: Labels


class FitRecord(NamedTuple):
    version: str
    generation: int
    inferred: int


def list_tasks(connection: Connection) -> list[TaskRecord]:
    return [TaskRecord(*row) for row in connection.execute(select(_tasks).order_by("name"))]


def find_task(connection: Connection, name: str) -> TaskRecord | None:
    row = connection.execute(select(_tasks).where(_tasks.c.name == name)).first()
    return TaskRecord(*row) if row else None


def get_task(connection: Connection, name: str) -> TaskRecord:
    if task := find_task(connection, name):
        return task
    raise NotFound(f"There is no alignment task '{name}'. GET /alignments lists them.")


def put_task(
    connection: Connection, task: TaskRecord, graphs: list[bytes], batches: list[Batch]
) -> None:
    delete_task(connection, task.name)
    connection.execute(insert(_tasks).values(task._asdict()))
    for side, content in enumerate(graphs):
        connection.execute(insert(_graphs).values(task=task.name, side=side, content=content))
    if batches:
        connection.execute(insert(_batches), [_batch_row(task, batch) for batch in batches])


def delete_task(connection: Connection, name: str) -> bool:
    return connection.execute(delete(_tasks).where(_tasks.c.name == name)).rowcount > 0


def set_progress(connection: Connection, task: TaskRecord, progress: str | None) -> bool:
    """False once the task is deleted or replaced."""
    same = (_tasks.c.name == task.name) & (_tasks.c.revision == task.revision)
    return connection.execute(update(_tasks).where(same).values(progress=progress)).rowcount > 0


def read_graphs(connection: Connection, task: TaskRecord) -> Graphs:
    stored = select(_graphs.c.content).where(_graphs.c.task == task.name).order_by("side")
    left, right = map(Graph.from_bytes, connection.scalars(stored))
    return left, right


def read_labels(connection: Connection, task: TaskRecord) -> Labels:
    parts = connection.scalars(select(_batches.c.content).where(_batches.c.task == task.name))
    return _labels(b"".join(parts))


def read_batches(connection: Connection, task: TaskRecord, **equal: Any) -> list[Batch]:
    """Oldest first."""
    rows = connection.execute(
        select(_batches).filter_by(task=task.name, **equal).order_by("number")
    )
    return [Batch(row.number, row.annotator, row.stored, _labels(row.content)) for row in rows]


def latest_batch(connection: Connection, task: TaskRecord, annotator: str) -> int | None:
    own = (_batches.c.task == task.name) & (_batches.c.annotator == annotator)
    return connection.scalar(select(func.max(_batches.c.number)).where(own))


def add_batch(connection: Connection, task: TaskRecord, annotator: str, labels: Labels) -> int:
    number = _advance(connection, task)
    batch = Batch(number, annotator, time.time(), labels)
    connection.execute(insert(_batches).values(_batch_row(task, batch)))
    return number


def shrink_batch(connection: Connection, task: TaskRecord, batch: Batch, remaining: Labels) -> None:
    _advance(connection, task)
    connection.execute(delete(_batches).filter_by(task=task.name, number=batch.number))
    if len(remaining):
        connection.execute(
            insert(_batches).values(_batch_row(task, batch._replace(labels=remaining)))
        )


def find_fit(connection: Connection, task: TaskRecord) -> FitRecord | None:
    columns = _fits.c.version, _fits.c.generation, _fits.c.inferred
    row = connection.execute(select(*columns).where(_fits.c.task == task.name)).first()
    return FitRecord(*row) if row else None


def read_matching(connection: Connection, task: TaskRecord) -> Matching:
    content = connection.scalar(select(_fits.c.content).where(_fits.c.task == task.name))
    return Matching.from_bytes(content) if content else Matching.empty()


def put_fit(connection: Connection, task: TaskRecord, inferred: int, content: bytes) -> None:
    """`task` is the state that was fitted. A fit of newer labels is never replaced."""
    stored = find_fit(connection, task)
    if set_progress(connection, task, None) and not (
        stored and stored.generation > task.generation
    ):
        connection.execute(delete(_fits).where(_fits.c.task == task.name))
        fit = FitRecord(task.version, task.generation, inferred)
        connection.execute(insert(_fits).values(task=task.name, content=content, **fit._asdict()))


def new_version() -> str:
    return secrets.token_hex(8)


def _advance(connection: Connection, task: TaskRecord) -> int:
    changed = update(_tasks).where(_tasks.c.name == task.name).returning(_tasks.c.generation)
    advanced = changed.values(version=new_version(), generation=_tasks.c.generation + 1)
    return connection.execute(advanced).scalar_one()


def _batch_row(task: TaskRecord, batch: Batch) -> dict[str, Any]:
    row = batch._asdict()
    return {"task": task.name, "content": row.pop("labels").rows.astype("<i4").tobytes(), **row}


def _labels(content: bytes) -> Labels:
    return Labels(np.frombuffer(content, "<i4").reshape(-1, 2))
