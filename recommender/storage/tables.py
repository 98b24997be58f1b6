"""What the modules of this package declare their tables with."""

from sqlalchemy import Column, Dialect, MetaData, Table, Text, TypeDecorator

metadata = MetaData()


class AnyText(TypeDecorator[str]):
    """Text from users, which may hold the NULs and lone surrogates that databases refuse."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else value.encode("unicode_escape").decode("ascii")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else value.encode("ascii").decode("unicode_escape")


facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
RUNNING_SETTINGS = "settings"
"""The fact that describes the running processes, and so is in no backup."""
