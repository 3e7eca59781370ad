"""What holds across runs: `once` keys, the queues of locks, and the slots of limited tools."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "jalon_once_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("claim", sa.Text, nullable=False),
        sa.Column("undo", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.Column("result", sa.Text),
        sa.Column("size", sa.BigInteger),
    )
    op.create_index("jalon_once_keys_by_claim", "jalon_once_keys", ["claim"])
    op.create_index("jalon_once_keys_by_undo", "jalon_once_keys", ["undo"])
    op.create_table(
        "jalon_locks",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("seq", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "jalon_slots",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("queued_at", sa.Double),
        sa.Column("began_by", sa.Double),
        sa.Column("held_until", sa.Double, nullable=False),
    )
    op.create_index("jalon_slots_by_tool", "jalon_slots", ["tool"])
