"""Alignment requests become rows of the job queue, which also counts a job's crashes."""

import sqlalchemy as sa
from alembic import op

revision = "requests_as_jobs"
down_revision = "format_1"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("crashes", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("result", sa.LargeBinary))
    for name in ("kind", "subject", "author", "error_class"):
        op.add_column("jobs", sa.Column(name, sa.Text))
    op.create_table(
        "job_payloads",
        sa.Column("lane", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["lane", "key"], ["jobs.lane", "jobs.key"], ondelete="CASCADE"),
    )
    op.execute(
        "UPDATE jobs SET (kind, subject, result, error_class, error) ="
        " (SELECT kind, task, result, refusal, detail FROM alignment_requests WHERE id = jobs.key)"
        " WHERE key IN (SELECT id FROM alignment_requests)"
    )
    op.execute(
        "INSERT INTO job_payloads SELECT jobs.lane, key, 0, body"
        " FROM alignment_requests JOIN jobs ON id = key WHERE wanted > finished"
    )
    op.drop_table("alignment_requests")
