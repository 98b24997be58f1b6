"""Creating the tables, and bringing older ones up to date with Alembic."""

import importlib
import pkgutil

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, delete, insert, inspect, select

from recommender import storage
from recommender.errors import InvalidInput
from recommender.storage.tables import facts, metadata

SCRIPTS = "recommender.storage:migrations"
_FORMAT = 2
"""Tells release 0.1.0, which knows no revisions, that it cannot read the database."""


def is_ours(connection: Connection) -> bool:
    return _stored_format(connection) is not None


def is_current(connection: Connection, where: str) -> bool:
    """Refuses what a newer Linkwright has written."""
    declare_tables()
    scripts = ScriptDirectory.from_config(_config(connection))
    applied = set(MigrationContext.configure(connection).get_current_heads())
    known = {script.revision for script in scripts.walk_revisions()}
    if applied - known or (_stored_format(connection) or 0) > _FORMAT:
        raise InvalidInput(
            f"{where} was written by a newer Linkwright. Upgrade Linkwright, or use an older"
            " backup."
        )
    return applied == set(scripts.get_heads())


def upgrade(connection: Connection) -> None:
    """Within the caller's transaction, so that a failed upgrade leaves the old format intact."""
    if is_ours(connection):
        command.upgrade(_config(connection), "heads")
    else:
        metadata.create_all(connection)
        command.stamp(_config(connection), "heads")
    connection.execute(delete(facts).filter_by(name="format"))
    connection.execute(insert(facts).values(name="format", value=str(_FORMAT)))


def declare_tables() -> None:
    for module in pkgutil.iter_modules(storage.__path__):
        importlib.import_module(f"{storage.__name__}.{module.name}")


def _stored_format(connection: Connection) -> int | None:
    inspector = inspect(connection)
    if not (inspector.has_table(facts.name) and inspector.has_table("jobs")):
        return None
    value = connection.scalar(select(facts.c.value).filter_by(name="format"))
    return None if value is None else int(value)


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    return config
