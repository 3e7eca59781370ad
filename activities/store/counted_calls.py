"""The calls that count toward a policy's running totals, in the order in which they were judged.

They are in the store, and not in a run's state, so that runs which work side by side count each other's calls.
"""

from collections.abc import Iterable, Mapping

from sqlalchemy import bindparam, func, select

from ...core.policy.totals import Uncounted
from .database import Database
from .schema import counted_calls as counted

Place = tuple[str, int, str, int]
"""A call's run, round, step and item, which is -1 if it has none."""

_PLACE = (counted.c.run, counted.c.round, counted.c.step, counted.c.item)
_in_scope = counted.c.scope == bindparam("of_scope")
_of_step = (
    counted.c.run == bindparam("of_run"),
    counted.c.round == bindparam("of_round"),
    counted.c.step == bindparam("of_step"),
)

_CALLS = (
    select(*_PLACE, counted.c.args).where(_in_scope, counted.c.tool == bindparam("of_tool")).order_by(counted.c.seq)
)
_LAST = select(func.coalesce(func.max(counted.c.seq), 0)).where(_in_scope)
_DROP = counted.delete().where(*_of_step, counted.c.item.not_in(bindparam("kept", expanding=True)))


class CountedCalls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, scope: str, tool: str) -> dict[Place, str]:
        """The digest of each call's arguments, in order."""
        with self._database.read() as connection:
            rows = connection.execute(_CALLS, {"of_scope": scope, "of_tool": tool})
            return {(row.run, row.round, row.step, row.item): row.args for row in rows}

    def count(self, scope: str, tool: str, step: tuple[str, int, str], args: Mapping[int, str]) -> list[str]:
        """Counts a step's calls, by item, in place of any that it had. Returns those that were counted before them."""
        run, round, name = step
        with self._database.write(f" counted {scope}") as connection:
            connection.execute(_DROP, {"of_run": run, "of_round": round, "of_step": name, "kept": []})
            before = [row.args for row in connection.execute(_CALLS, {"of_scope": scope, "of_tool": tool})]
            last: int = connection.execute(_LAST, {"of_scope": scope}).scalar_one()
            row = {"scope": scope, "tool": tool, "run": run, "round": round, "step": name}
            rows = [
                row | {"item": item, "args": digest, "seq": last + n}
                for n, (item, digest) in enumerate(args.items(), 1)
            ]
            if rows:
                connection.execute(counted.insert(), rows)
            return before

    def uncount(self, scope: str, run: str, steps: Iterable[Uncounted]) -> None:
        with self._database.write(f" counted {scope}") as connection:
            for step in steps:
                connection.execute(
                    _DROP, {"of_run": run, "of_round": step.round, "of_step": step.step, "kept": step.made}
                )
