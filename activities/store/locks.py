"""The queue of runs for each lock. The first holds it, until the next finds that it is over and takes it out."""

from collections.abc import Sequence

from sqlalchemy import bindparam, func, select

from ...core.base.data import Frozen
from .claims import Claims
from .database import Database
from .schema import locks

_named = locks.c.digest == bindparam("of_digest")
_own = locks.c.run == bindparam("of_run")
_in_order = select(locks.c.run).where(_named).order_by(locks.c.seq)

_QUEUE = _in_order.where(locks.c.seq <= select(locks.c.seq).where(_named, _own).correlate(None).scalar_subquery())
_HOLDER = _in_order.limit(1)
_LAST = select(func.coalesce(func.max(locks.c.seq), 0)).where(_named)
_LEAVE = locks.delete().where(_named, _own)


class Place(Frozen):
    """A run's, in a queue."""

    holder: str
    ahead: int
    before: str | None = None
    """The run just before it."""


class Locks:
    def __init__(self, database: Database, claims: Claims) -> None:
        self._database = database
        self._claims = claims

    def join(self, digest: str, run: str) -> None:
        """A run that is in the queue keeps its place."""
        with self._database.write(queue_lock(digest)) as connection:
            last = connection.execute(_LAST, {"of_digest": digest}).scalar_one()
            connection.execute(self._database.insert_new(locks), {"digest": digest, "run": run, "seq": last + 1})

    def place(self, digest: str, run: str) -> Place | None:
        with self._database.read() as connection:
            queue: Sequence[str] = connection.scalars(_QUEUE, {"of_digest": digest, "of_run": run}).all()
        return Place(holder=queue[0], ahead=len(queue) - 1, before=queue[-2] if queue[1:] else None) if queue else None

    def holder(self, digest: str) -> str | None:
        with self._database.read() as connection:
            return connection.scalar(_HOLDER, {"of_digest": digest})

    def remove(self, digest: str, run: str, absent: dict[str, int]) -> None:
        """Unless its tree has claimed more than these attempts, by key, which are known to have come to nothing."""
        with self._database.write(queue_lock(digest)) as connection:
            if all(absent.get(claim.key) == claim.attempt for claim in self._claims.not_done(run)):
                connection.execute(_LEAVE, {"of_digest": digest, "of_run": run})


def queue_lock(digest: str) -> str:
    return f" lock {digest}"
