"""Which workers are alive, and on which machines."""

import time
from typing import NamedTuple

from sqlalchemy import Boolean, Column, Connection, Double, Table, Text, delete, select

from recommender.storage.tables import metadata

_SILENCE_SECONDS = 30.0

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("node", Text, nullable=False),
    Column("refits", Boolean, nullable=False),
    Column("seen", Double, nullable=False),
)


class WorkerRecord(NamedTuple):
    id: str
    node: str
    """Stands for one machine's data folder, and so for one copy of the indexes."""
    refits: bool
    seen: float


def living_workers(connection: Connection) -> list[WorkerRecord]:
    alive = workers.c.seen > time.time() - _SILENCE_SECONDS
    return [WorkerRecord(*row) for row in connection.execute(select(workers).where(alive))]


def remove_silent_workers(connection: Connection) -> set[str]:
    """Returns the nodes that are left without a worker."""
    silent = workers.c.seen <= time.time() - _SILENCE_SECONDS
    nodes = set(connection.scalars(delete(workers).where(silent).returning(workers.c.node)))
    return nodes - {worker.node for worker in living_workers(connection)}
