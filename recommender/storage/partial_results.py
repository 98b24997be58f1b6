"""Where each unfinished prediction stopped, so that the next can go on in any process."""

import time

import msgspec
from sqlalchemy import Column, Double, LargeBinary, Table, Text, bindparam, select

from recommender.documents import Mention
from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, owner_column, owners, text_digest
from recommender.storage.tables import metadata

_KEPT_SECONDS = 24 * 3600

_partial_results = Table(
    "partial_results",
    metadata,
    owner_column(),
    Column("offered_by", Text, primary_key=True),
    Column("text", Text, primary_key=True),
    Column("made", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
_FRESH = select(_partial_results.c.data).where(
    *(column == bindparam(column.name) for column in _partial_results.primary_key),
    _partial_results.c.made > bindparam("since"),
)


class Progress(msgspec.Struct):
    mentions: list[Mention] = []
    cursor: int = 0
    """The offset at which to go on."""
    covered: int = 0
    """The offset up to which any pass has come."""


class PartialResults:
    """For one annotator, recommender and text."""

    def __init__(self, database: Database, key: ModelKey, recommender: str, text: str) -> None:
        self._database = database
        self._key = key
        self._row = {"owner": key.digest, "offered_by": recommender, "text": text_digest(text)}

    def load(self) -> Progress | None:
        with self._database.read() as connection:
            data = connection.scalar(_FRESH, self._row | {"since": time.time() - _KEPT_SECONDS})
        return msgspec.msgpack.decode(data, type=Progress) if data else None

    def save(self, progress: Progress) -> None:
        data = msgspec.msgpack.encode(progress, enc_hook=lambda number: number.item())
        now, database = time.time(), self._database
        with database.write() as connection:
            database.upsert(connection, owners, **self._key.row())
            database.upsert(connection, _partial_results, **self._row, made=now, data=data)
            old = _partial_results.c.made <= now - _KEPT_SECONDS
            connection.execute(_partial_results.delete().where(old))

    def discard(self) -> None:
        with self._database.write() as connection:
            connection.execute(_partial_results.delete().filter_by(**self._row))
