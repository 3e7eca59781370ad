"""The answer that a model is writing for each run, so that other processes can read it. It goes when its run ends."""

import json

from sqlalchemy import Connection, bindparam, select

from ...core.base.values import encode
from ...core.reports.updates import Draft
from .database import Database
from .schema import drafts, runs
from .values import Values

_of_run = drafts.c.run == bindparam("of_run")
_of_request = drafts.c.request == bindparam("of_request")

_GET = select(drafts.c.request, drafts.c.data).where(_of_run)
_IS_OPEN = select(runs.c.id).where(runs.c.id == bindparam("of_run"), runs.c.ended_at.is_(None))
_WRITE = drafts.update().where(_of_run, _of_request)
_WITHDRAW = drafts.delete().where(_of_run, _of_request)
_REMOVE = drafts.delete().where(_of_run)


def remove_draft(connection: Connection, run: str) -> None:
    connection.execute(_REMOVE, {"of_run": run})


class Drafts:
    def __init__(self, database: Database, values: Values) -> None:
        """A draft is encoded as the `values` are."""
        self._database = database
        self._values = values

    def begin(self, run: str, request: str) -> None:
        """From now on only this request to a model writes the run's draft, and none does once the run has ended."""
        with self._database.write(run) as connection:
            remove_draft(connection, run)
            if connection.scalar(_IS_OPEN, {"of_run": run}):
                connection.execute(drafts.insert(), {"run": run, "request": request})

    def write(self, run: str, draft: Draft) -> None:
        data = self._values.encoding.encode({run: encode(draft.text)})[run]
        with self._database.write(run) as connection:
            connection.execute(_WRITE, {"of_run": run, "of_request": draft.request, "data": data})

    def withdraw(self, run: str, request: str) -> None:
        with self._database.write(run) as connection:
            connection.execute(_WITHDRAW, {"of_run": run, "of_request": request})

    def get(self, run: str) -> Draft | None:
        with self._database.read() as connection:
            row = connection.execute(_GET, {"of_run": run}).first()
        if row is None:
            return None
        text = json.loads(self._values.encoding.decode({run: row.data})[run]) if row.data else ""
        return Draft(request=row.request, text=text)
