"""The tables of release 0.1.0, which a database without a revision has."""

revision = "format_1"
down_revision = None


def upgrade() -> None:
    pass
