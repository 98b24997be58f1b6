"""Large values, stored a part at a time so that other writers take turns in between."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, Connection, Integer, LargeBinary, Table, delete, insert, select

from recommender.storage.database import Database

_PART_BYTES = 4 << 20


def part_columns() -> list[Column[Any]]:
    """For a table whose other key columns say which value a part belongs to."""
    return [
        Column("part", Integer, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    ]


def write_parts(database: Database, table: Table, data: bytes, /, **key: Any) -> None:
    """Not atomic, so publish the key only afterwards."""
    for part, start in enumerate(range(0, len(data), _PART_BYTES)):
        content = data[start : start + _PART_BYTES]
        with _turn(database, rest=start + _PART_BYTES < len(data)) as connection:
            connection.execute(insert(table).values(part=part, content=content, **key))


def read_parts(connection: Connection, table: Table, /, **key: Any) -> bytes:
    parts = select(table.c.content).filter_by(**key).order_by(table.c.part)
    return b"".join(connection.scalars(parts))


def delete_parts(database: Database, table: Table, /, **key: Any) -> None:
    with database.read() as connection:
        parts = connection.scalars(select(table.c.part).filter_by(**key)).all()
    for part in parts:
        with _turn(database, rest=part != parts[-1]) as connection:
            connection.execute(delete(table).filter_by(part=part, **key))


@contextmanager
def _turn(database: Database, rest: bool) -> Iterator[Connection]:
    """Other processes poll for SQLite's lock, and would miss a gap that is too short."""
    with database.write() as connection:
        started = time.monotonic()
        yield connection
    if rest:
        time.sleep(time.monotonic() - started)
