"""Dates the snapshots, keeps outcomes link by link, and adds what predictions leave behind."""

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "linking_state"
down_revision = "format_1"


def upgrade() -> None:
    for name in ("as_of", "rejections_as_of"):
        op.add_column("snapshots", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.execute("UPDATE snapshots SET as_of = updated")

    _create("project_names", ["name"], seen=sa.Double)
    _create("notices", ["offered_by", "kind"], times=sa.Integer, last=sa.Double, detail=sa.Text)
    _create("partial_results", ["offered_by", "text"], made=sa.Double, data=sa.LargeBinary)
    links = _create("link_outcomes", ["text"], data=sa.LargeBinary)

    # The old outcomes do not say whose link they judge, so they are filed under no text.
    for owner, outcomes in op.get_bind().exec_driver_sql("SELECT owner, data FROM outcomes").all():
        old = {(n, n): (n, None, outcome) for n, outcome in enumerate(bytes(outcomes))}
        op.execute(links.insert().values(owner=owner, text="", data=msgspec.msgpack.encode(old)))
    op.drop_table("outcomes")


def _create(name: str, key: list[str], **columns: type[sa.types.TypeEngine]) -> sa.Table:
    owner = sa.ForeignKey("owners.owner", ondelete="CASCADE")
    return op.create_table(
        name,
        sa.Column("owner", sa.Text, owner, primary_key=True),
        *(sa.Column(column, sa.Text, primary_key=True) for column in key),
        *(sa.Column(column, kind, nullable=False) for column, kind in columns.items()),
    )
