"""Bugs to plant in the real code, which show that the search can fail. Each shows with a single fault."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.explore.search import Result, explore
from benchmarks.explore.world import Scenario
from jalon.activities.calls.settling import WriteSettler
from jalon.activities.calls.writes import _WriteAttempt
from jalon.activities.runtime.context import ActivityContext
from jalon.activities.store.admission import Admission
from jalon.activities.store.claims import Claims, WriteClaim
from jalon.activities.store.once_keys import OnceKeys
from jalon.core.runs.settling import WriteStatus

_claim, _check, _call = Claims.claim, WriteSettler.check, _WriteAttempt._call


class Bug(NamedTuple):
    plant: Callable[[], AbstractContextManager[Any]]
    scenario: Scenario


def _claim_whatever_stands(self: Claims, key: str, **claim: Any) -> None:
    _claim(self, key, **claim)


def _only_look(self: Claims, key: str, *, run: str, attempt: int) -> WriteClaim:
    unclaimed = WriteClaim(key=key, run=run, fingerprint="", attempt=attempt, state="revoked", owner="", beat_at=0)
    return self.get(key) or unclaimed


async def _take_for_ended(self: WriteSettler, known: WriteStatus, *, ended: bool) -> WriteStatus:
    return await _check(self, known, ended=True)


async def _record_first(self: _WriteAttempt) -> WriteStatus:
    await self._record(
        "done", WriteStatus(state="done", attempt=self._task.attempt, outcome=self._outcome("completed"))
    )
    return await _call(self)


async def _save_and_forget(self: ActivityContext) -> None:
    if self._batch:
        await self.commit(lambda: None)


def _take_abandoned_for_absent() -> AbstractContextManager[Any]:
    return patch(
        "jalon.activities.coordination.doubts.standing_of", lambda write: "absent" if write.abandoned else "pending"
    )


BUGS = {
    "no claim": Bug(lambda: patch.object(Claims, "claim", _claim_whatever_stands), Scenario("plain")),
    "no revocation": Bug(lambda: patch.object(Claims, "revoke", _only_look), Scenario("plain")),
    "trusting silence": Bug(lambda: patch.object(WriteSettler, "check", _take_for_ended), Scenario("checked")),
    "recording before the effect": Bug(lambda: patch.object(_WriteAttempt, "_call", _record_first), Scenario("plain")),
    "claiming after a reset": Bug(lambda: patch.object(ActivityContext, "save", _save_and_forget), Scenario("plain")),
    "forgetting at a reset": Bug(lambda: patch("jalon.activities.store.journal.orphan_claims"), Scenario("plain")),
    "forgetting a once key": Bug(lambda: patch.object(OnceKeys, "hold"), Scenario("plain once")),
    "freeing a dead run's key": Bug(_take_abandoned_for_absent, Scenario("plain once")),
    "passing on a dead run's lock": Bug(_take_abandoned_for_absent, Scenario("plain", locked=True)),
    "claiming without the lock": Bug(
        lambda: patch.object(Admission, "_blocker", return_value=None), Scenario("plain", locked=True)
    ),
}


def explore_with_bug(name: str) -> Result:
    with BUGS[name].plant():
        return explore(BUGS[name].scenario, faults=1)
