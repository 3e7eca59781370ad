"""Alembic's entry point, which it runs by path on the connection that `upgrade` hands it."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
