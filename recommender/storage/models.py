"""Fitted models. Each can be fitted again from the snapshots."""

from typing import NamedTuple

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Double,
    LargeBinary,
    Table,
    Text,
    bindparam,
    delete,
    select,
)

from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, digest, owner_column, owners
from recommender.storage.tables import metadata

_models = Table(
    "models",
    metadata,
    owner_column(),
    Column("checksum", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("vectors", Text, nullable=False),
    Column("fitted", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("importance", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)


class Fit(NamedTuple):
    """What a model was made from, and when."""

    checksum: str
    version: str
    """Of the snapshots."""
    method: str
    vectors: str
    """The embedding model, if the knowledge base had been encoded with one."""
    fitted: float
    seconds: float
    importance: dict[str, float]


_CHECKSUM = select(_models.c.checksum).where(_models.c.owner == bindparam("owner"))


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, connection: Connection, which: ColumnElement[bool]) -> dict[ModelKey, Fit]:
        figures = [_models.c[name] for name in Fit._fields]
        rows = connection.execute(select(owners, *figures).join(_models).where(which))
        return {ModelKey.of(row): Fit(*row[-len(figures) :]) for row in rows}

    def checksum(self, connection: Connection, key: ModelKey) -> str | None:
        return connection.scalar(_CHECKSUM, {"owner": key.digest})

    def read(self, connection: Connection, key: ModelKey) -> bytes:
        found = select(_models.c.checksum, _models.c.data).where(_models.c.owner == key.digest)
        checksum, data = connection.execute(found).one()
        if digest(data) != checksum:
            raise ValueError("the stored model does not match its checksum")
        return data

    def publish(self, connection: Connection, key: ModelKey, fit: Fit, data: bytes) -> None:
        self._database.upsert(connection, owners, **key.row())
        self._database.upsert(connection, _models, owner=key.digest, data=data, **fit._asdict())

    def discard(self, connection: Connection, key: ModelKey) -> None:
        connection.execute(delete(_models).where(_models.c.owner == key.digest))
