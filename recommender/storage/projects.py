"""The names under which projects have been seen. Ids are unique only within one INCEpTION."""

import time

from sqlalchemy import Column, ColumnElement, Connection, Double, Table, select

from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, owner_column, owners
from recommender.storage.tables import AnyText, metadata

_names = Table(
    "project_names",
    metadata,
    owner_column(),
    Column("name", AnyText, primary_key=True),
    Column("seen", Double, nullable=False),
)


def record_name(database: Database, connection: Connection, key: ModelKey, name: str) -> None:
    if name:
        database.upsert(connection, _names, owner=key.digest, name=name, seen=time.time())


def find_names(connection: Connection, which: ColumnElement[bool]) -> list[tuple[ModelKey, str]]:
    """The most recently seen come last."""
    found = select(owners, _names.c.name).join(_names).where(which).order_by(_names.c.seen)
    return [(ModelKey.of(row), row.name) for row in connection.execute(found)]
