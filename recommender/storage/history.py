"""What each annotator was offered, and how that compared with what they then chose."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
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
_links = Table(
    "link_outcomes",
    metadata,
    owner_column(),
    Column("text", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

_Span = tuple[int, int]


class Outcome(IntEnum):
    """Of one link that an annotator made."""

    NOT_SUGGESTED = 0
    WRONG = 1
    MATCHED = 2


class Offered(msgspec.Struct, array_like=True):
    first: dict[_Span, str]
    """The first suggestion for each span."""
    linked: set[_Span]
    """Spans that were linked already."""


class _Link(msgspec.Struct, array_like=True):
    made: float
    suggested: str | None
    """What came first when the span was first linked, and so before the model learnt the link."""
    outcome: Outcome | None = None
    """As of the last train. None while the span has no link."""


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def offer(
        self, key: ModelKey, recommender: str, document: Document, mentions: list[Mention]
    ) -> None:
        text, linked = text_digest(document.text), _labels(document)
        first = {(int(m.begin), int(m.end)): m.candidates[0].id for m in mentions if m.candidates}
        data = msgspec.msgpack.encode(Offered(first, set(linked)))
        theirs = _offers.c.owner == key.digest
        newest = select(_offers.c.made).where(theirs).order_by(_offers.c.made.desc())
        cutoff = newest.offset(_OPEN_DOCUMENTS).limit(1).scalar_subquery()
        with self._database.write() as connection:
            self._database.upsert(connection, owners, **key.row())
            # A predict may hold links that no train has brought yet.
            self._save(connection, key, text, self._load(connection, key, text, linked))
            row = {"owner": key.digest, "offered_by": recommender, "text": text}
            self._database.upsert(connection, _offers, **row, made=time.time(), data=data)
            connection.execute(delete(_offers).where(theirs, _offers.c.made <= cutoff))

    def settle(self, key: ModelKey, changed: Mapping[str, Document | None]) -> None:
        """Judges the links of these texts, by digest, as they stand now. None has no links left."""
        with self._database.write() as connection:
            for text, document in changed.items():
                linked = _labels(document) if document else {}
                links = self._load(connection, key, text, linked)
                for span, link in links.items():
                    link.outcome = _outcome(link.suggested, linked.get(span))
                self._save(connection, key, text, links)

    def outcomes(self, connection: Connection, which: ColumnElement[bool]) -> dict[ModelKey, bytes]:
        """Each annotator's outcomes, oldest first."""
        found: dict[ModelKey, list[tuple[float, int]]] = defaultdict(list)
        for row in connection.execute(select(owners, _links.c.data).join(_links).where(which)):
            links = _decode(row.data).values()
            found[ModelKey.of(row)] += [(x.made, x.outcome) for x in links if x.outcome is not None]
        return {key: bytes(outcome for _, outcome in sorted(each)) for key, each in found.items()}

    def _load(
        self, connection: Connection, key: ModelKey, text: str, linked: Collection[_Span]
    ) -> dict[_Span, _Link]:
        """With those of `linked` that have been made since the last suggestions."""
        row = {"owner": key.digest, "text": text}
        data = connection.scalar(select(_links.c.data).filter_by(**row))
        links = _decode(data) if data else {}
        found = select(_offers.c.data).filter_by(**row).order_by(_offers.c.made.desc())
        offers = [msgspec.msgpack.decode(one, type=Offered) for one in connection.scalars(found)]
        for span in linked:
            if offers and span not in links and not any(span in one.linked for one in offers):
                suggested = next((one.first[span] for one in offers if span in one.first), None)
                links[span] = _Link(time.time(), suggested)
        return links

    def _save(
        self, connection: Connection, key: ModelKey, text: str, links: dict[_Span, _Link]
    ) -> None:
        if links:
            data = msgspec.msgpack.encode(links)
            self._database.upsert(connection, _links, owner=key.digest, text=text, data=data)


def _decode(data: bytes) -> dict[_Span, _Link]:
    return msgspec.msgpack.decode(data, type=dict[_Span, _Link])


def _labels(document: Document) -> dict[_Span, set[str]]:
    labels: dict[_Span, set[str]] = defaultdict(set)
    for begin, end, linked in document.annotations:
        if linked:
            labels[begin, end].update(linked)
    return labels


def _outcome(suggested: str | None, labels: set[str] | None) -> Outcome | None:
    if not labels:
        return None
    if suggested is None:
        return Outcome.NOT_SUGGESTED
    return Outcome.MATCHED if suggested in labels else Outcome.WRONG
