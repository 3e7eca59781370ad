"""Brings a database to today's schema. Alembic is slow to import, so it is imported only when there is work."""

import threading
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from ....core.base.errors import JalonError
from ..schema import REVISION, VERSION_TABLE

_alembic = threading.Lock()
"""Alembic keeps the running migration in module globals."""


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(table(VERSION_TABLE, column("version_num"))))


def upgrade(connection: Connection, store: str) -> None:
    """Runs in the caller's transaction, which must keep other processes out."""
    if (stored := stored_revision(connection)) == REVISION:
        return
    with _alembic:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        if stored and stored not in {
            script.revision for script in ScriptDirectory.from_config(config).walk_revisions()
        }:
            raise JalonError(
                f"the store ({store}) was written by a newer Jalon: its schema is {stored}, and this version knows "
                f"up to {REVISION}. Upgrade Jalon, or set `store:` to another database"
            )
        command.upgrade(config, REVISION)
