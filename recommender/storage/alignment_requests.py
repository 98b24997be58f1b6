"""Requests that the web process hands to the worker, and their outcomes."""

import time
from typing import NamedTuple

from sqlalchemy import (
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

from recommender.storage.tables import AnyText, metadata

KEPT_SECONDS = 24 * 3600

_requests = Table(
    "alignment_requests",
    metadata,
    Column("id", Text, primary_key=True),
    # No foreign key, as a request may create the task.
    Column("task", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("refusal", Text),
    Column("detail", AnyText),
    Column("result", LargeBinary),
    Column("ended", Double),
    Column("body", LargeBinary, nullable=False),
)


class Request(NamedTuple):
    id: str
    task: str
    lane: str
    kind: str
    refusal: str | None = None
    """The name of the error's class, if it was refused."""
    detail: str | None = None
    result: bytes | None = None
    ended: float | None = None


def add(connection: Connection, request: Request, body: bytes) -> None:
    connection.execute(insert(_requests).values(body=body, **request._asdict()))


def find(connection: Connection, **equal: str) -> list[Request]:
    columns = (_requests.c[name] for name in Request._fields)
    return [Request(*row) for row in connection.execute(select(*columns).filter_by(**equal))]


def read_body(connection: Connection, request: Request) -> bytes:
    return connection.execute(select(_requests.c.body).filter_by(id=request.id)).scalar_one()


def end(connection: Connection, request: Request, **outcome: str | bytes) -> None:
    ended = update(_requests).filter_by(id=request.id)
    connection.execute(ended.values(body=b"", ended=time.time(), **outcome))


def remove(connection: Connection, **equal: str) -> list[tuple[str, str]]:
    """Takes the expired ones too. Returns the lane and id of each."""
    columns, removed = _requests.c, []
    expired = delete(_requests).where(columns.ended < time.time() - KEPT_SECONDS)
    for statement in delete(_requests).filter_by(**equal), expired:
        rows = connection.execute(statement.returning(columns.lane, columns.id))
        removed += [(row.lane, row.id) for row in rows]
    return removed
