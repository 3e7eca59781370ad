"""Stored values that this worker has met lately. A digest names the same bytes for ever, so nothing goes stale."""

from collections import OrderedDict

from ...core.base.limits import MB
from ...core.contracts.activities import AgentSnapshot
from ...core.plans.plan import Plan, Step

_ROOM = 64 * MB
_OVERHEAD = 256
_PLANS = _BRIEFS = 32
_HOLDS = 20_000


class ValueCache:
    def __init__(self) -> None:
        self.store_id: str | None = None
        """Of the store that they are from, for as long as it answers."""
        self._blobs: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0
        self._holds: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._plans: OrderedDict[str, tuple[Plan, dict[str, Step]]] = OrderedDict()
        self._briefs: OrderedDict[str, AgentSnapshot] = OrderedDict()

    def blob(self, digest: str) -> bytes | None:
        if digest in self._blobs:
            self._blobs.move_to_end(digest)
        return self._blobs.get(digest)

    def add_blob(self, digest: str, blob: bytes) -> None:
        if self.blob(digest) is None:
            self._blobs[digest] = blob
            self._size += len(blob) + _OVERHEAD
        while self._size > _ROOM:
            self._size -= len(self._blobs.popitem(last=False)[1]) + _OVERHEAD

    def is_held(self, run: str, digest: str) -> bool:
        """Only its own hold keeps a value in the store for a run, since any other run may be erased."""
        return (run, digest) in self._holds

    def add_hold(self, run: str, digest: str) -> None:
        self._holds[run, digest] = None
        if len(self._holds) > _HOLDS:
            self._holds.popitem(last=False)

    def plan(self, digest: str) -> tuple[Plan, dict[str, Step]] | None:
        """Reading a long plan again for each of its steps would take time that grows with its square."""
        if digest in self._plans:
            self._plans.move_to_end(digest)
        return self._plans.get(digest)

    def add_plan(self, digest: str, plan: Plan) -> tuple[Plan, dict[str, Step]]:
        self._plans[digest] = plan, {step.id: step for step in plan.steps}
        if len(self._plans) > _PLANS:
            self._plans.popitem(last=False)
        return self._plans[digest]

    def brief(self, digest: str) -> AgentSnapshot | None:
        """Reading a policy's rules again for each call would cost more than applying them."""
        return self._briefs.get(digest)

    def add_brief(self, digest: str, brief: AgentSnapshot) -> AgentSnapshot:
        self._briefs[digest] = brief
        if len(self._briefs) > _BRIEFS:
            self._briefs.popitem(last=False)
        return brief
