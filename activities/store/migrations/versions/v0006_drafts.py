"""The answers that models are writing."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "jalon_drafts",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary),
    )
