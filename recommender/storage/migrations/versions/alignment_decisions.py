"""Labels gain a verdict and an origin, graphs are stored in parts, and fits keep an estimate."""

import time

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "alignment_decisions"
down_revision = "requests_as_jobs"


def upgrade() -> None:
    op.rename_table("alignment_turns", "alignment_leases")
    op.execute(f"UPDATE alignment_tasks SET generation = {int(time.time() * 1e6)}")
    _label_verdicts()
    op.create_table(
        "alignment_blobs",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("slot", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("written", sa.Double, nullable=False),
    )
    op.execute(
        "INSERT INTO alignment_blobs SELECT revision, side, 0, content, created"
        " FROM alignment_graphs JOIN alignment_tasks ON task = name"
    )
    op.drop_table("alignment_graphs")
    # The old fits' scores are no probabilities. A task without a fit gets a new one.
    op.drop_table("alignment_fits")
    op.execute("DELETE FROM alignment_queues")
    op.create_table(
        "alignment_fits",
        _task(),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("inferred", sa.Integer, nullable=False),
        sa.Column("blob", sa.Text, nullable=False),
    )
    op.create_table(
        "alignment_estimates",
        _task(),
        sa.Column("answers", sa.Integer, primary_key=True),
        sa.Column("precision", sa.Double),
        sa.Column("recall", sa.Double),
        sa.Column("in_doubt", sa.Integer, nullable=False),
        sa.Column("settled", sa.Boolean, nullable=False),
    )


def _label_verdicts() -> None:
    origin = sa.Column("origin", sa.Text, nullable=False, server_default="person")
    op.add_column("alignment_labels", origin)
    op.execute(
        "UPDATE alignment_labels SET origin = 'graphs', annotator = ''"
        " WHERE annotator = '(stated in the graphs)'"
    )
    connection = op.get_bind()
    batches = connection.execute(sa.text("SELECT task, number, content FROM alignment_labels"))
    widened = "UPDATE alignment_labels SET content = :rows WHERE task = :task AND number = :number"
    for task, number, content in batches.all():
        rows = np.pad(np.frombuffer(content, "<i4").reshape(-1, 2), ((0, 0), (0, 1))).tobytes()
        connection.execute(sa.text(widened), {"rows": rows, "task": task, "number": number})


def _task() -> sa.Column[str]:
    task = sa.ForeignKey("alignment_tasks.name", ondelete="CASCADE")
    return sa.Column("task", sa.Text, task, primary_key=True)
