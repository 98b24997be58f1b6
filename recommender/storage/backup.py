"""A backup is a SQLite file holding every table, whichever database it was taken from."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, create_engine, delete, exc, insert, select, true

from recommender.errors import InvalidInput
from recommender.storage import schema
from recommender.storage.database import Database
from recommender.storage.tables import facts, metadata
from recommender.storage.workers import workers


def write_backup(database: Database, file: Path) -> None:
    """Of one moment, while others go on writing. The file appears only when it is complete."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
        draft = Path(folder, "backup")
        with closing(Database(draft)) as copy:
            with copy.write() as target, database.read() as source:
                _copy(source, target)
            # Closing would do this too, but would keep quiet if the disk were full.
            copy.checkpoint()
        draft.chmod(0o600)
        draft.replace(file)


def restore_backup(database: Database, file: Path, scratch: Path) -> None:
    """Replaces everything in one transaction, so readers see the old state or the new."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".restore-") as folder:
        # An older format is upgraded, and the user's file must stay as it is.
        draft = Path(shutil.copyfile(file, Path(folder, "backup")))
        with closing(Database(draft)) as copy, copy.read() as source, database.write() as target:
            _copy(source, target)


def check_backup(file: Path) -> None:
    unchanging = f"{file.absolute().as_uri()}?immutable=1"
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(unchanging, uri=True))
    try:
        with engine.connect() as connection:
            whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            if whole := whole and schema.is_ours(connection):
                schema.is_current(connection, f"The backup {file}")
    except exc.DatabaseError:
        whole = False
    finally:
        engine.dispose()
    if not whole:
        raise InvalidInput(f"{file} is not a Linkwright backup, or is damaged.")


def _copy(source: Connection, target: Connection) -> None:
    tables = [table for table in metadata.sorted_tables if table is not workers]
    # A generated token stays valid if the backup brings none.
    replaced = facts.c.name.in_(source.scalars(select(facts.c.name)).all())
    for table in reversed(tables):
        target.execute(delete(table).where(replaced if table is facts else true()))
    for table in tables:
        rows = source.execute(select(table).execution_options(yield_per=50))
        for batch in rows.mappings().partitions():
            target.execute(insert(table), list(map(dict, batch)))
