"""Which run last took up each distinct write of a thread, so that an equal call can join it."""

from sqlalchemy import bindparam, select

from .database import Database
from .schema import thread_writes as writes

_keyed = writes.c.key == bindparam("of_key")
_HOLDER = select(writes.c.run).where(_keyed)
_HAND_OVER = writes.update().where(_keyed)


class ThreadWrites:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, key: str, run: str, settled: str | None) -> str:
        """Gives the write to `run`, if nobody has it or the `settled` run does. Returns the run that has it now."""
        with self._database.write(f" write {key}") as connection:
            holder: str | None = connection.scalar(_HOLDER, {"of_key": key})
            if holder is None:
                connection.execute(writes.insert(), {"key": key, "run": run})
            elif holder == settled:
                connection.execute(_HAND_OVER, {"of_key": key, "run": run})
            return run if holder is None or holder == settled else holder
