"""The thread of each run."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jalon_runs", sa.Column("thread", sa.Text))
    op.create_index("jalon_runs_by_thread", "jalon_runs", ["thread", "started_at"])
