"""What a journal of format 2 has besides. Entries of format 1 stay as they are."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jalon_entries", sa.Column("summary", sa.Text))
    op.add_column("jalon_runs", sa.Column("token", sa.Text))
