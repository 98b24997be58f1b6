"""The version of the stored format, and the steps from each version to the next."""

import importlib
import pkgutil
from collections.abc import Callable

from sqlalchemy import Connection, delete, insert, inspect, select

from recommender import storage
from recommender.errors import InvalidInput
from recommender.storage.tables import facts, metadata

MIGRATIONS: list[Callable[[Connection], None]] = []
"""The first step turns format 1 into 2, and so on. A new table needs no step."""

_FORMAT = "format"


def current_format() -> int:
    return len(MIGRATIONS) + 1


def stored_format(connection: Connection) -> int | None:
    if not inspect(connection).has_table(facts.name):
        return None
    value = connection.scalar(select(facts.c.value).where(facts.c.name == _FORMAT))
    return None if value is None else int(value)


def is_current(connection: Connection) -> bool:
    _declare_tables()
    present = set(inspect(connection).get_table_names())
    return present >= metadata.tables.keys() and stored_format(connection) == current_format()


def check_readable(stored: int, where: str) -> None:
    if stored > current_format():
        raise InvalidInput(
            f"{where} is in format {stored}, written by a newer Linkwright; this one reads up to"
            f" format {current_format()}. Upgrade Linkwright, or use an older backup."
        )


def upgrade(connection: Connection, where: str) -> None:
    """Within one transaction, so that a failed upgrade leaves the old format intact."""
    _declare_tables()
    stored = stored_format(connection) or current_format()
    check_readable(stored, where)
    for step in MIGRATIONS[stored - 1 :]:
        step(connection)
    metadata.create_all(connection)
    connection.execute(delete(facts).where(facts.c.name == _FORMAT))
    connection.execute(insert(facts).values(name=_FORMAT, value=str(current_format())))


def _declare_tables() -> None:
    for module in pkgutil.iter_modules(storage.__path__):
        importlib.import_module(f"{storage.__name__}.{module.name}")
