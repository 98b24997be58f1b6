"""What each annotator was offered, and how that compared with what they then chose."""

import time
from collections.abc import Collection
from enum import IntEnum

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    LargeBinary,
    Table,
    Text,
    delete,
    select,
)

from recommender.documents import Document, Mention
from recommender.storage.database import Database
from recommender.storage.owners import ModelKey, owner_column, owners, text_digest
from recommender.storage.tables import metadata

_OPEN_DOCUMENTS = 200
"""How many of an annotator's most recently predicted documents are remembered."""

_offers = Table(
    "offers",
    metadata,
    owner_column(),
    Column("offered_by", Text, primary_key=True),
    Column("text", Text, primary_key=True),
    Column("made", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
_outcomes = Table("outcomes", metadata, owner_column(), Column("data", LargeBinary, nullable=False))


class Outcome(IntEnum):
    """Of one link that an annotator made. Stored as one byte."""

    NOT_SUGGESTED = 0
    WRONG = 1
    MATCHED = 2


class Offered(msgspec.Struct, array_like=True):
    first: dict[tuple[int, int], str]
    """The first suggestion for each span."""
    settled: set[tuple[int, int]]
    """Spans that were linked already, or whose outcome has been counted."""

    @classmethod
    def of(cls, document: Document, mentions: list[Mention]) -> "Offered":
        first = {(int(m.begin), int(m.end)): m.candidates[0].id for m in mentions if m.candidates}
        return cls(first, {(a.begin, a.end) for a in document.annotations if a.labels})

    def settle(self, document: Document) -> list[Outcome]:
        outcomes = []
        for begin, end, labels in document.annotations:
            if labels and (begin, end) not in self.settled:
                self.settled.add((begin, end))
                if (first := self.first.get((begin, end))) is None:
                    outcomes.append(Outcome.NOT_SUGGESTED)
                else:
                    outcomes.append(Outcome.MATCHED if first in labels else Outcome.WRONG)
        return outcomes


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def offer(self, key: ModelKey, recommender: str, text: str, offered: Offered) -> None:
        theirs = _offers.c.owner == key.digest
        newest = select(_offers.c.made).where(theirs).order_by(_offers.c.made.desc())
        cutoff = newest.offset(_OPEN_DOCUMENTS).limit(1).scalar_subquery()
        with self._database.write() as connection:
            self._database.upsert(connection, owners, **key.row())
            self._store(connection, key, recommender, text, offered)
            connection.execute(delete(_offers).where(theirs, _offers.c.made <= cutoff))

    def settle(self, key: ModelKey, recommender: str, documents: Collection[Document]) -> None:
        """Compares the new links in edited documents with what was last offered for them."""
        by_text = {text_digest(document.text): document for document in documents}
        theirs = (_offers.c.owner == key.digest) & (_offers.c.offered_by == recommender)
        outcomes: list[Outcome] = []
        with self._database.write() as connection:
            texts = select(_offers.c.text).where(theirs).order_by(_offers.c.made)
            for text in filter(by_text.__contains__, connection.scalars(texts).all()):
                found = select(_offers.c.data).where(theirs, _offers.c.text == text)
                data = connection.execute(found).scalar_one()
                offered = msgspec.msgpack.decode(data, type=Offered)
                outcomes += offered.settle(by_text[text])
                self._store(connection, key, recommender, text, offered)
            if outcomes:
                earlier = self.outcomes(connection, owners.c.owner == key.digest).get(key, b"")
                data = earlier + bytes(outcomes)
                self._database.upsert(connection, _outcomes, owner=key.digest, data=data)

    def outcomes(self, connection: Connection, which: ColumnElement[bool]) -> dict[ModelKey, bytes]:
        """Each owner's outcomes, oldest first."""
        rows = connection.execute(select(owners, _outcomes.c.data).join(_outcomes).where(which))
        return {ModelKey.of(row): row.data for row in rows}

    def _store(
        self, connection: Connection, key: ModelKey, recommender: str, text: str, offered: Offered
    ) -> None:
        self._database.upsert(
            connection,
            _offers,
            owner=key.digest,
            offered_by=recommender,
            text=text,
            made=time.time(),
            data=msgspec.msgpack.encode(offered),
        )
