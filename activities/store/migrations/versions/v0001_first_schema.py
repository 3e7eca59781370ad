"""The first schema."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    identity = op.create_table(
        "jalon_identity",
        sa.Column("id", sa.Text, primary_key=True),
    )
    op.bulk_insert(identity, [{"id": uuid.uuid4().hex}])
    op.create_table(
        "jalon_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("execution", sa.Text, nullable=False),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("resets", sa.Integer, nullable=False),
        sa.Column("listing", sa.Text, nullable=False),
        sa.Column("root", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
    )
    op.create_index("jalon_runs_by_start", "jalon_runs", ["root", "started_at"])
    op.create_table(
        "jalon_superseded",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("execution", sa.Text, primary_key=True),
    )
    op.create_table(
        "jalon_entries",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("position", sa.BigInteger),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("prev", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
    )
    op.create_index("jalon_entries_by_position", "jalon_entries", ["run", "position", "seq"])
    op.create_table(
        "jalon_values",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "jalon_holds",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
    )
    op.create_table(
        "jalon_claims",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("beat_at", sa.Double, nullable=False),
        sa.Column("position", sa.BigInteger),
        sa.Column("orphaned", sa.Boolean, nullable=False),
        sa.Column("adopted_from", sa.Text),
        sa.Column("outcome", sa.Text),
    )
    op.create_index("jalon_claims_by_run", "jalon_claims", ["run", "orphaned"])
    op.create_index("jalon_claims_by_source", "jalon_claims", ["adopted_from"])
    op.create_table(
        "jalon_plans",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("hits", sa.BigInteger, nullable=False),
        sa.Column("last_used_at", sa.Double, nullable=False),
        sa.Column("entry", sa.Text, nullable=False),
    )
    op.create_table(
        "jalon_findings",
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("harvest", sa.Text, nullable=False),
    )
    op.create_table(
        "jalon_specialist_calls",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("hearing", sa.Text, nullable=False),
    )
    op.create_index("jalon_specialist_calls_by_agent", "jalon_specialist_calls", ["agent", "at"])
