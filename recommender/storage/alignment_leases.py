"""Who is asked about which node: the queue from the latest ranking, leases and skips."""

import time
from typing import NamedTuple

import msgspec
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Table,
    delete,
    insert,
    select,
)

from recommender.alignment.task import Ranked
from recommender.storage.alignments import task_column
from recommender.storage.tables import AnyText, metadata

LEASE_SECONDS = 300
SKIP_SECONDS = 24 * 3600

_queues = Table(
    "alignment_queues", metadata, task_column(), Column("content", LargeBinary, nullable=False)
)
_leases = Table(
    "alignment_leases",
    metadata,
    task_column(),
    Column("annotator", AnyText, primary_key=True),
    Column("side", Integer, primary_key=True),
    Column("node", Integer, primary_key=True),
    Column("skipped", Boolean, nullable=False),
    Column("until", Double, nullable=False),
)


class Lease(NamedTuple):
    """Keeps a node from the others or, if it was skipped, from this annotator."""

    annotator: str
    side: int
    node: int
    skipped: bool = False


def put_queue(connection: Connection, task: str, ranked: list[Ranked]) -> None:
    connection.execute(delete(_queues).filter_by(task=task))
    connection.execute(insert(_queues).values(task=task, content=msgspec.msgpack.encode(ranked)))


def has_queue(connection: Connection, task: str) -> bool:
    return connection.scalar(select(_queues.c.task).filter_by(task=task)) is not None


def read_queue(connection: Connection, task: str) -> list[Ranked]:
    content = connection.scalar(select(_queues.c.content).where(_queues.c.task == task))
    return msgspec.msgpack.decode(content, type=list[Ranked]) if content else []


def read_leases(connection: Connection, task: str) -> list[Lease]:
    current = (_leases.c.task == task) & (_leases.c.until > time.time())
    rows = connection.execute(select(*(_leases.c[name] for name in Lease._fields)).where(current))
    return [Lease(*row) for row in rows]


def put_lease(connection: Connection, task: str, lease: Lease) -> None:
    """Ends the annotator's lease, since each holds one at a time."""
    now, columns = time.time(), _leases.c
    same_node = (columns.side == lease.side) & (columns.node == lease.node)
    replaced = (columns.annotator == lease.annotator) & (same_node | ~columns.skipped)
    connection.execute(
        delete(_leases).where(columns.task == task, replaced | (columns.until <= now))
    )
    until = now + (SKIP_SECONDS if lease.skipped else LEASE_SECONDS)
    connection.execute(insert(_leases).values(task=task, until=until, **lease._asdict()))


def forget_skips(connection: Connection, task: str, annotator: str) -> None:
    connection.execute(delete(_leases).filter_by(task=task, annotator=annotator, skipped=True))


def forget_annotator(connection: Connection, annotator: str) -> None:
    connection.execute(delete(_leases).filter_by(annotator=annotator))
