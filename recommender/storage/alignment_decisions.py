"""The batches of labels of each alignment task. Callers own the transaction."""

import time
from collections.abc import Sequence

import numpy as np
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    LargeBinary,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from recommender.alignment.decisions import Batch, Decisions, Origin
from recommender.storage import alignment_leases
from recommender.storage.alignments import advance, task_column
from recommender.storage.tables import AnyText, metadata

DELETED_ANNOTATOR = "(deleted)"

_batches = Table(
    "alignment_labels",
    metadata,
    task_column(),
    Column("number", BigInteger, primary_key=True),
    Column("annotator", AnyText, nullable=False),
    Column("stored", Double, nullable=False),
    Column("origin", Text, nullable=False, server_default="person"),
    # The batch's rows as little-endian 32-bit numbers. Nodes are positions in the task's graphs.
    Column("content", LargeBinary, nullable=False),
)


def read_decisions(connection: Connection, task: str) -> Decisions:
    columns = (_batches.c[name] for name in (*Batch._fields[:-1], "content"))
    return Decisions(
        Batch(number, annotator, stored, origin, np.frombuffer(content, "<i4").reshape(-1, 3))
        for number, annotator, stored, origin, content in connection.execute(
            select(*columns).filter_by(task=task)
        )
    )


def add_batch(
    connection: Connection, task: str, annotator: str, origin: Origin, rows: np.ndarray
) -> Batch:
    batch = Batch(advance(connection, task), annotator, time.time(), origin, rows)
    put_batches(connection, task, [batch])
    return batch


def put_batches(connection: Connection, task: str, batches: Sequence[Batch]) -> None:
    values = [batch._asdict() for batch in batches]
    for row in values:
        row.update(task=task, content=row.pop("rows").astype("<i4").tobytes())
    if values:
        connection.execute(insert(_batches), values)


def delete_batch(connection: Connection, task: str, number: int) -> int:
    """Returns the task's new generation."""
    connection.execute(delete(_batches).filter_by(task=task, number=number))
    return advance(connection, task)


def forget_annotator(connection: Connection, annotator: str) -> int:
    """Their decisions stay, without the name. Returns the number of tasks that had some."""
    alignment_leases.forget_annotator(connection, annotator)
    renamed = update(_batches).filter_by(annotator=annotator).values(annotator=DELETED_ANNOTATOR)
    tasks = set(connection.scalars(renamed.returning(_batches.c.task)))
    for task in tasks:
        advance(connection, task)
    return len(tasks)
