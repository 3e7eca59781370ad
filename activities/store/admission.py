"""Claiming a write together with all that it needs across runs: its run's lock, its `once` key and a slot."""

from contextlib import ExitStack

from ...core.base.data import Frozen
from ...core.contracts.calls import undo_key
from ...core.coordination.limits import CallLimits
from ...core.runs.settling import Blocker
from .claims import Claims, WriteClaim
from .database import Database
from .locks import Locks, queue_lock
from .once_keys import OnceKey, OnceKeys, key_lock
from .slots import Slots, tool_lock


class Needs(Frozen):
    root: str
    lock: str | None = None
    once: str | None = None
    limits: CallLimits | None = None
    slot: str = ""
    """The name under which to hold one."""


class Admission:
    def __init__(self, database: Database, claims: Claims, locks: Locks, keys: OnceKeys, slots: Slots) -> None:
        self._database = database
        self._claims = claims
        self._locks = locks
        self._keys = keys
        self._slots = slots

    def claim(
        self, key: str, needs: Needs, *, run: str, attempt: int, fingerprint: str, owner: str, position: int
    ) -> WriteClaim | Blocker | None:
        """As `Claims.claim`, in one transaction. If something blocks the write, nothing is claimed or held."""
        lock, once, limits = needs.lock, needs.once, needs.limits
        with ExitStack() as stack:
            # Always in this order, so that no two claims wait for each other.
            for name in filter(
                None, (lock and queue_lock(lock), once and key_lock(once), limits and tool_lock(limits.tool))
            ):
                stack.enter_context(self._database.write(name))
            own = self._claims.get(key) if once or limits else None
            blocker = self._blocker(key, needs, own, run, fingerprint)
            if limits and (blocker or (own and not own.gives_way(attempt))):
                self._slots.drop(limits.tool, key)
            elif limits and not self._slots.take(limits, key, needs.slot):
                return "limit"
            if blocker:
                return blocker
            standing = self._claims.claim(
                key, run=run, attempt=attempt, fingerprint=fingerprint, owner=owner, position=position
            )
            if once and (
                standing is None or (standing.state in ("running", "ended") and standing.fingerprint == fingerprint)
            ):
                first_key = ((claim := standing or own) and claim.adopted_from) or key
                self._keys.hold(once, run=run, claim=key, first_key=first_key, fingerprint=fingerprint)
            return standing

    def _blocker(self, key: str, needs: Needs, own: WriteClaim | None, run: str, fingerprint: str) -> Blocker | None:
        if needs.lock and self._locks.holder(needs.lock) != needs.root:
            return "lock"
        if (held := needs.once and self._keys.get(needs.once)) and not self._is_own(held, key, own, run, fingerprint):
            return "once"
        return None

    def _is_own(self, held: OnceKey, key: str, own: WriteClaim | None, run: str, fingerprint: str) -> bool:
        """A write that a reset has moved to another key is still the same write, which that key will adopt."""
        if own and own.fingerprint:
            return held.undo == undo_key(own.adopted_from or key)
        if (held.run, held.fingerprint) != (run, fingerprint):
            return False
        earlier = self._claims.get(held.claim)
        return earlier is not None and earlier.orphaned and earlier.state in ("running", "ended", "done")
