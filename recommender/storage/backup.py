"""A backup is a SQLite file holding every table, whichever database it was taken from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, create_engine, delete, exc, insert, inspect, select

from recommender.errors import InvalidInput, Unavailable
from recommender.storage import schema
from recommender.storage.database import Database
from recommender.storage.tables import RUNNING_SETTINGS, facts, metadata
from recommender.storage.workers import workers


def write_backup(database: Database, file: Path) -> None:
    """Of one moment, while others go on writing. The file must be new."""
    file.touch(mode=0o600)
    try:
        with _connected(sqlite3.connect(file)) as target, database.read() as source:
            schema.upgrade(target)
            _copy(source, target)
            target.commit()
    except exc.OperationalError as error:
        raise Unavailable(f"The backup could not be written: {error.orig}.") from None
    # Rows that were deleted meanwhile had to stay in the log.
    database.checkpoint()


def restore_backup(database: Database, file: Path) -> None:
    """Replaces everything in one transaction, so readers see the old state or the new."""
    # An older format is upgraded in a nameless file, of which no crash leaves anything behind.
    copy = sqlite3.connect("")
    with closing(_read_only(file)) as original:
        try:
            original.backup(copy)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"{file} could not be copied to TMPDIR: {error}.") from None
    with _connected(copy) as source:
        schema.upgrade(source)
        with database.write() as target:
            _copy(source, target)


def check_backup(file: Path) -> None:
    try:
        with _connected(_read_only(file)) as connection:
            whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            if whole := whole and schema.is_ours(connection):
                schema.is_current(connection, f"The backup {file}")
    except exc.DatabaseError:
        whole = False
    if not whole:
        raise InvalidInput(f"{file} is not a Linkwright backup, or is damaged.")


def is_backup(file: Path) -> bool:
    """As opposed to a service's own database, which has the same tables."""
    if any(Path(f"{file.resolve()}{suffix}").exists() for suffix in ("-wal", ".lock")):
        return False
    with file.open("rb") as stream:
        logged = stream.read(19)[18:] == b"\2"
    try:
        with _connected(_read_only(file)) as connection:
            # Only in format 1 do backups have a write-ahead log as databases do.
            live = logged and inspect(connection).has_table("alembic_version")
            return not live and schema.is_ours(connection)
    except exc.DatabaseError:
        return False


def _read_only(file: Path) -> sqlite3.Connection:
    """Leaves no file beside it, yet reads the log of a database that was copied with one."""
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
    try:
        return sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", uri=True)
    except sqlite3.OperationalError as error:
        raise InvalidInput(f"{file} cannot be read: {error}.") from None


@contextmanager
def _connected(sqlite: sqlite3.Connection) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: sqlite, hide_parameters=True)
    with closing(sqlite), engine.connect() as connection:
        yield connection


def _copy(source: Connection, target: Connection) -> None:
    tables = [table for table in metadata.sorted_tables if table not in (workers, facts)]
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=20))
        for batch in rows.mappings().partitions():
            target.execute(insert(table), list(map(dict, batch)))
    # One at a time, so that a generated token stays valid if the backup brings none.
    for fact in source.execute(select(facts).where(facts.c.name != RUNNING_SETTINGS)).mappings():
        target.execute(delete(facts).filter_by(name=fact["name"]))
        target.execute(insert(facts), dict(fact))
