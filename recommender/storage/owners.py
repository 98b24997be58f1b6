"""Whose data a row is."""

import hashlib
import json
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Table,
    Text,
    and_,
    delete,
    select,
    true,
)

from recommender.storage.tables import AnyText, metadata

CURATOR = "CURATION_USER"
"""The user under whose name INCEpTION sends curated documents."""


class ModelKey(NamedTuple):
    """Names a model and, if it has a user, that annotator's documents."""

    recommender: str
    project: str
    """Its id in INCEpTION. A name follows, after a space, if another project had that id first."""
    layer: str
    feature: str
    user: str | None
    """None for what all annotators of the project share."""

    @property
    def digest(self) -> str:
        return digest(json.dumps(self).encode())

    @property
    def project_id(self) -> int:
        return int(self.project.partition(" ")[0])

    def learns_from(self, annotator: "ModelKey") -> bool:
        return self in (annotator, annotator._replace(user=None))

    def row(self) -> dict[str, Any]:
        return {"owner": self.digest, **self._asdict()}

    @classmethod
    def of(cls, row: Any) -> "ModelKey":
        return cls(row.recommender, row.project, row.layer, row.feature, row.user)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def text_digest(text: str) -> str:
    """Recognises a document across edits, users and project exports."""
    return digest(text.encode("utf-8", "surrogatepass"))


# Every table of annotators' data refers to this one, so deleting a row here deletes all of it.
owners = Table(
    "owners",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("recommender", Text, nullable=False),
    Column("project", AnyText, nullable=False, index=True),
    Column("layer", AnyText, nullable=False),
    Column("feature", AnyText, nullable=False),
    Column("user", AnyText),
)


def owner_column() -> Column[str]:
    reference = ForeignKey(owners.c.owner, ondelete="CASCADE")
    return Column("owner", Text, reference, primary_key=True)


@lru_cache(256)
def matching(**fields: str | None) -> ColumnElement[bool]:
    """A field that is None matches anything."""
    stated = {name: owners.c[name] == value for name, value in fields.items() if value is not None}
    if "project" in stated:
        stated["project"] |= owners.c.project.startswith(f"{fields['project']} ", autoescape=True)
    return and_(true(), *stated.values())


def find_keys(connection: Connection, which: ColumnElement[bool]) -> list[ModelKey]:
    return [ModelKey.of(row) for row in connection.execute(select(owners).where(which))]


def delete_data(connection: Connection, key: ModelKey) -> None:
    connection.execute(delete(owners).where(owners.c.owner == key.digest))
