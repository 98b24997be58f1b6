"""One database, SQLite or PostgreSQL, whose committed writes survive any crash."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from recommender.errors import InvalidInput, Unavailable
from recommender.storage import schema

_LOCK_SECONDS = 20
_POLL_SECONDS = 0.025
_CHANNEL = "linkwright"
_WRITER_LOCK = 0x4C696E6B
_POSTGRESQL_DISK_FULL = "53100"
_upgrading = threading.Lock()
"""Alembic keeps its context in a global."""


class DiskFull(Unavailable):
    """A write was refused for lack of space, and the earlier state stands."""


class Damaged(Unavailable):
    """The SQLite file cannot be read."""


class Database:
    def __init__(self, location: Path | str) -> None:
        """Opens a SQLite file or a PostgreSQL URL, creating or upgrading its tables."""
        self.file = location if isinstance(location, Path) else None
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgresql(location)
        self.name = str(self.file or self._engine.url.set(query={}).render_as_string())
        # Threads queue here, since SQLite's own lock is polled and serves them in no order.
        self._writer = threading.Lock()
        with self.read() as connection:
            current = schema.is_current(connection, f"The database {self.name}")
        if not current:
            self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, whatever is written meanwhile."""
        with self._connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, row_locks: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Writers take turns.

        On PostgreSQL, one that locks the rows that it reads (`row_locks`) needs no turn.
        """
        turn = bool(self.file) or not row_locks
        with self._writer if turn else nullcontext(), self._connect() as connection:
            if turn:
                self._begin_write(connection)
            yield connection
            connection.commit()

    def notify(self, connection: Connection) -> None:
        """Wakes those who `listen`, once the caller's write is committed."""
        if not self.file:
            connection.exec_driver_sql(f"NOTIFY {_CHANNEL}")

    def listen(self, wake: Callable[[], None], stop: threading.Event) -> None:
        """Until `stop`. SQLite has no notifications, so there any commit counts as one."""
        with self._connect() as connection:
            driver: Any = connection.connection.driver_connection
            connection.detach()
            if self.file:
                seen = None
                while not stop.wait(_POLL_SECONDS):
                    if (version := driver.execute("PRAGMA data_version").fetchone()) != seen:
                        seen = version
                        wake()
                return
            connection.exec_driver_sql(f"LISTEN {_CHANNEL}")
            connection.commit()
            try:
                while not stop.is_set():
                    for _ in driver.notifies(timeout=0.5):
                        wake()
            except connection.dialect.loaded_dbapi.Error as error:
                raise self._refusal(error) from error

    def upsert(self, connection: Connection, table: Table, /, **row: Any) -> None:
        insert: Any = sqlite.insert if self.file else postgresql.insert
        statement = insert(table).values(row)
        changed = {name: statement.excluded[name] for name in row}
        key = list(table.primary_key)
        connection.execute(statement.on_conflict_do_update(index_elements=key, set_=changed))

    def checkpoint(self) -> bool:
        """Empties SQLite's log, which ends every trace of deleted rows, unless a reader needs it.

        It does not wait for readers, because every writer would have to wait meanwhile.
        """
        if not self.file:
            return True
        with self._connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}")

    def verify(self) -> None:
        with self.read() as connection:
            if self.file and connection.exec_driver_sql("PRAGMA quick_check").scalar() != "ok":
                raise self._damaged()

    def close(self) -> None:
        self._engine.dispose()

    def _begin_write(self, connection: Connection) -> None:
        if self.file:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    def _upgrade(self) -> None:
        with _upgrading, self._connect() as connection:
            if self.file:
                # SQLite alters a table by dropping it, which would cascade to the rows of others.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.detach()
            self._begin_write(connection)
            schema.upgrade(connection)
            connection.commit()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
            raise
        except exc.DBAPIError as error:
            raise self._refusal(error.orig) from error
        except exc.TimeoutError as error:
            raise Unavailable(f"Every connection to {self.name} is busy.") from error

    def _refusal(self, cause: BaseException | None) -> Unavailable:
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
            # With no room for its shared memory file, SQLite reports a plain I/O error.
            or (self.file and not shutil.disk_usage(self.file.parent).free)
        ):
            return DiskFull(
                f"The disk that holds {self.name} is full, so this was not stored. What was"
                " stored before is intact. Ask the service's administrator to free some space."
            )
        if getattr(cause, "sqlite_errorcode", 0) in {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}:
            return self._damaged()
        reason = str(cause).partition("\n")[0]
        return Unavailable(f"The database {self.name} cannot be used: {reason}.")

    def _damaged(self) -> Damaged:
        return Damaged(
            f"The database {self.name} is damaged. Stop the service and run"
            " `linkwright restore`, or move the file away to start afresh."
        )


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # `read` and `write` begin transactions themselves; the driver would leave out DDL.
        connect_args={"timeout": _LOCK_SECONDS, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # Two processes that switch at once get "locked", whatever the timeout.
            with FileLock(f"{path}.lock"):
                connection.execute("PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")

    return engine


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = None
    # An '@' in the host is the rest of an unescaped password, which messages would then show.
    if not url or url.get_backend_name() not in {"postgres", "postgresql"} or "@" in str(url.host):
        raise InvalidInput(
            "database_url must look like postgresql://user:password@host/database,"
            " with an '@' in the password written as %40."
        )
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
            pool_pre_ping=True,
            max_overflow=15,
            hide_parameters=True,
        )
    except ImportError:
        raise InvalidInput("PostgreSQL needs Linkwright's 'cluster' extra: install it.") from None
