"""Each annotator's documents, stored by content so that a train writes only what changed."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    Executable,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
)

from recommender.documents import Annotation, Document, Rejection
from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, digest, owner_column, owners, text_digest
from recommender.storage.tables import metadata

Unread = Mapping[str, Callable[[], Document]]
"""Documents by digest, each read only if it is not stored yet."""

_snapshots = Table(
    "snapshots",
    metadata,
    owner_column(),
    Column("version", Text, nullable=False),
    Column("documents", Integer, nullable=False),
    Column("annotations", Integer, nullable=False),
    Column("rejections", Integer, nullable=False),
    Column("updated", Double, nullable=False),
    Column("manifest", LargeBinary, nullable=False),
    # When the annotations, and the rejections, were known to be as stored.
    Column("as_of", Double, nullable=False, server_default="0"),
    Column("rejections_as_of", Double, nullable=False, server_default="0"),
)
_documents = Table(
    "documents",
    metadata,
    owner_column(),
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


class Entry(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    """Of the document as it was received."""
    text: str
    """A digest of its text alone."""
    annotations: int
    rejections: int
    unopened: bool = False
    """Whether its annotations are only those that it was imported with."""


class Manifest(msgspec.Struct, frozen=True):
    documents: tuple[Entry, ...] = ()
    rejected: tuple[Entry, ...] = ()
    """Documents without annotations that carry the rejections of the last project export."""


class Snapshot(NamedTuple):
    key: ModelKey
    version: str
    documents: int
    annotations: int
    rejections: int
    updated: float


class _Stored(msgspec.Struct, array_like=True):
    text: str
    annotations: tuple[Annotation, ...]
    tokens: bytes
    sentences: bytes
    rejections: tuple[Rejection, ...]
    name: str
    span_types: dict[tuple[int, int], str] = {}
    date: str = ""
    correspondents: tuple[str, ...] = ()


class Update(NamedTuple):
    """All of an annotator's documents at one moment."""

    documents: Unread
    as_of: float
    """In seconds since the epoch, by the database's clock."""
    unopened: Collection[str] = ()
    """Digests."""
    rejected: Unread | None = None
    """None leaves the stored rejections."""


class Replaced(NamedTuple):
    changed: bool
    overtaken: bool
    """Whether newer annotations were stored already, and so stay."""


def encode(document: Document) -> bytes:
    tokens, sentences = (a.astype("<i4").tobytes() for a in (document.tokens, document.sentences))
    return msgspec.msgpack.encode(
        _Stored(
            document.text,
            document.annotations,
            tokens,
            sentences,
            document.rejections,
            document.name,
            dict(document.span_types),
            document.date,
            document.correspondents,
        )
    )


def _decode(data: bytes) -> Document:
    stored = msgspec.msgpack.decode(data, type=_Stored)
    tokens, sentences = (
        np.frombuffer(spans, "<i4").reshape(-1, 2).astype(np.int32)
        for spans in (stored.tokens, stored.sentences)
    )
    fields = msgspec.structs.asdict(stored)
    fields.update(tokens=tokens, sentences=sentences)
    return Document(**fields)


def by_content(documents: list[Document]) -> Unread:
    """Documents that are already parsed, in the form that `Snapshots.replace` takes."""
    return {digest(encode(document)): partial(replace, document) for document in documents}


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, connection: Connection, which: ColumnElement[bool]) -> list[Snapshot]:
        """Most recently trained first."""
        rows = connection.execute(_newest_first(which))
        return [Snapshot(ModelKey.of(row), *row[len(owners.c) :]) for row in rows]

    def manifest(self, connection: Connection, key: ModelKey) -> Manifest:
        data = connection.scalar(
            select(_snapshots.c.manifest).where(_snapshots.c.owner == key.digest)
        )
        return msgspec.msgpack.decode(data, type=Manifest) if data else Manifest()

    def documents(
        self, connection: Connection, key: ModelKey, digests: Collection[str]
    ) -> Iterator[tuple[str, Document]]:
        for which in _among(key, digests):
            found = select(_documents.c.digest, _documents.c.data).where(which)
            yield from ((row.digest, _decode(row.data)) for row in connection.execute(found))

    def clock_offset(self, connection: Connection) -> float:
        """How far the database's clock, which all machines share, is provably ahead of ours."""
        if self._database.file:
            return 0.0
        asked = time.time()
        told = float(connection.scalar(select(func.extract("epoch", func.clock_timestamp()))) or 0)
        return told - min(max(told, asked), time.time())

    def replace(self, connection: Connection, key: ModelKey, update: Update) -> Replaced:
        """Keeps whichever is newer, and reads only the documents whose digests are new."""
        theirs = _snapshots.c.owner == key.digest
        old = self.manifest(connection, key)
        stored = {entry.digest: entry for entry in old.documents + old.rejected}
        self._database.upsert(connection, owners, **key.row())

        def entries(documents: Unread) -> Iterator[Entry]:
            for name, read in documents.items():
                if name not in stored:
                    document = read()
                    counts = len(document.annotations), len(document.rejections)
                    stored[name] = Entry(name, text_digest(document.text), *counts)
                    row = {"owner": key.digest, "digest": name, "data": encode(document)}
                    connection.execute(insert(_documents), row)
                yield msgspec.structs.replace(stored[name], unopened=name in update.unopened)

        now = time.time() + self.clock_offset(connection)
        as_of = min(update.as_of, now)
        times, parts = {}, {}
        for part, column, documents in (
            ("documents", _snapshots.c.as_of, update.documents),
            ("rejected", _snapshots.c.rejections_as_of, update.rejected),
        ):
            # A stored time that is still to come means that the clock has been set back.
            newer = select(column).where(theirs, column > as_of, column <= now)
            if documents is not None and connection.scalar(newer) is None:
                times[column.name], parts[part] = as_of, tuple(entries(documents))

        new = msgspec.structs.replace(old, **parts)
        if new != old:
            kept = {entry.digest for entry in new.documents + new.rejected}
            for which in _among(key, stored.keys() - kept):
                connection.execute(delete(_documents).where(which))
            manifest = msgspec.msgpack.encode(new)
            self._database.upsert(
                connection,
                _snapshots,
                owner=key.digest,
                version=digest(manifest),
                documents=len(new.documents),
                annotations=sum(entry.annotations for entry in new.documents),
                rejections=sum(entry.rejections for entry in new.rejected),
                updated=time.time(),
                manifest=manifest,
            )
        if times:
            connection.execute(_snapshots.update().where(theirs).values(times))
        return Replaced(new != old, "documents" not in parts)


@lru_cache(256)
def _newest_first(which: ColumnElement[bool]) -> Executable:
    """Cached, as every prediction asks, and building it takes longer than running it."""
    figures = [_snapshots.c[name] for name in Snapshot._fields[1:]]
    found = select(owners, *figures).join(_snapshots).where(which)
    return found.order_by(_snapshots.c.updated.desc())


def _among(key: ModelKey, digests: Collection[str]) -> Iterator[ColumnElement[bool]]:
    """In batches, since a statement takes only so many parameters."""
    remaining = iter(digests)
    while batch := list(islice(remaining, 500)):
        yield (_documents.c.owner == key.digest) & _documents.c.digest.in_(batch)
