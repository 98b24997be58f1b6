"""Predictions that were answered less well than they could be, for the console to show."""

import time
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Double, Integer, Table, Text, select

from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, owner_column, owners
from recommender.storage.tables import AnyText, metadata

_SHOWN_SECONDS = 7 * 24 * 3600

_notices = Table(
    "notices",
    metadata,
    owner_column(),
    Column("offered_by", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("times", Integer, nullable=False),
    Column("last", Double, nullable=False),
    Column("detail", AnyText, nullable=False),
)


class Notice(NamedTuple):
    key: ModelKey
    offered_by: str
    kind: str
    times: int
    last: float
    detail: str


def add_notice(database: Database, key: ModelKey, recommender: str, kind: str, detail: str) -> int:
    """Returns how often this has happened since it last stayed away for a week."""
    row = {"owner": key.digest, "offered_by": recommender, "kind": kind}
    with database.write() as connection:
        earlier = select(_notices.c.times).filter_by(**row).where(_is_recent())
        times = (connection.scalar(earlier) or 0) + 1
        database.upsert(connection, owners, **key.row())
        database.upsert(connection, _notices, **row, times=times, last=time.time(), detail=detail)
    return times


def clear_notices(database: Database, key: ModelKey, recommender: str, kind: str) -> None:
    with database.write() as connection:
        stale = _notices.delete().filter_by(owner=key.digest, offered_by=recommender, kind=kind)
        connection.execute(stale)


def find_notices(connection: Connection, which: ColumnElement[bool]) -> list[Notice]:
    """Those of the last week, oldest first."""
    fields = [_notices.c[name] for name in Notice._fields[1:]]
    found = select(owners, *fields).join(_notices).where(which, _is_recent())
    rows = connection.execute(found.order_by(_notices.c.last))
    return [Notice(ModelKey.of(row), *row[-len(fields) :]) for row in rows]


def _is_recent() -> ColumnElement[bool]:
    return _notices.c.last > time.time() - _SHOWN_SECONDS
