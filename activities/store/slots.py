"""The calls of each limited tool: those that wait, those under way, and those that began within its rate's period.

A row lapses unless it is renewed, so a dead worker or run holds up the others only for a while.
"""

import time

from sqlalchemy import Connection, bindparam, func, select

from ...core.coordination.limits import CallLimits, Load, pause
from .database import Database
from .schema import slots

LEASE_SECONDS = 10

_of_tool = slots.c.tool == bindparam("of_tool")
_own = slots.c.id == bindparam("of_id")
_waits = slots.c.queued_at.is_not(None)
_lapsed = slots.c.held_until <= bindparam("now")
# Until a call is known to have begun, it may begin at any time while its slot is held.
_recent = func.coalesce(slots.c.began_by, slots.c.held_until) > bindparam("since")

_SWEEP = slots.delete().where(_of_tool, _lapsed, _waits | ~_recent)
_QUEUED_AT = select(slots.c.queued_at).where(_own)
_LOAD = select(
    func.count().filter(_waits, slots.c.queued_at <= bindparam("queued"), ~_own),
    func.count().filter(~_waits, ~_lapsed),
    func.count().filter(~_waits, _recent),
).where(_of_tool)
_INSERT = slots.insert()
_DELETE = slots.delete().where(_own)
_RENEW = slots.update().where(_own).values(began_by=func.coalesce(slots.c.began_by, bindparam("now")))
_EXTEND = _RENEW.where(slots.c.held_until > 0)


class Slots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def queue(self, limits: CallLimits, call: str) -> Load:
        """Puts a call in the queue, or keeps its place there until its next look."""
        with self._database.write(tool_lock(limits.tool)) as connection:
            return _queue(connection, limits, call)

    def take(self, limits: CallLimits, call: str, slot: str) -> bool:
        """Whether the call may start now. If not, it is in the queue."""
        with self._database.write(tool_lock(limits.tool)) as connection:
            if admitted := limits.admit(_queue(connection, limits, call)):
                connection.execute(_DELETE, {"of_id": call})
                held = {"id": slot, "tool": limits.tool, "held_until": time.time() + LEASE_SECONDS}
                connection.execute(_INSERT, held)
            return admitted

    def renew(self, tool: str, slot: str) -> None:
        """The call has begun, and goes on. A renewal that arrives after the release does nothing."""
        with self._database.write(tool_lock(tool)) as connection:
            connection.execute(_EXTEND, {"of_id": slot, "now": (now := time.time()), "held_until": now + LEASE_SECONDS})

    def release(self, tool: str, slot: str) -> None:
        with self._database.write(tool_lock(tool)) as connection:
            connection.execute(_RENEW, {"of_id": slot, "now": time.time(), "held_until": 0})

    def drop(self, tool: str, name: str) -> None:
        """Forgets a slot, or a call's place in the queue, for which no call is made."""
        with self._database.write(tool_lock(tool)) as connection:
            connection.execute(_DELETE, {"of_id": name})


def tool_lock(tool: str) -> str:
    return f" tool {tool}"


def _queue(connection: Connection, limits: CallLimits, call: str) -> Load:
    now = time.time()
    span = {"of_tool": limits.tool, "now": now, "since": now - (limits.rate.seconds if limits.rate else 0)}
    queued = connection.scalar(_QUEUED_AT, {"of_id": call}) or now
    connection.execute(_SWEEP, span)
    load = Load(*connection.execute(_LOAD, {**span, "queued": queued, "of_id": call}).one())
    connection.execute(_DELETE, {"of_id": call})
    until = now + pause(0, load.ahead, limits.pace) + LEASE_SECONDS
    connection.execute(_INSERT, {"id": call, "tool": limits.tool, "queued_at": queued, "held_until": until})
    return load
