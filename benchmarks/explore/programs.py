"""Jalon's own workflow code and activities as programs: all that they do to the world becomes a step."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, patch

from pydantic import TypeAdapter
from pydantic_core import to_json
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from benchmarks.explore.actor import Take
from benchmarks.explore.steps import (
    Check,
    Effect,
    Execute,
    Failure,
    IsDead,
    IsOver,
    Resolution,
    Return,
    Step,
    StoreCall,
    Transaction,
)
from jalon.activities import ToolContext, tool
from jalon.activities.registry import HANDLERS
from jalon.activities.runtime.resources import WorkerResources
from jalon.activities.runtime.value_cache import ValueCache
from jalon.activities.store.locks import Place
from jalon.activities.store.once_keys import OnceKey
from jalon.activities.store.store import StoreUnavailable, Superseded, WriteClaim
from jalon.core.approvals.decisions import Resolve
from jalon.core.base.errors import JalonError
from jalon.core.base.values import Value
from jalon.core.contracts.activities import OUTAGE, ActivitySpec, Envelope
from jalon.core.contracts.calls import AWAIT_OUTCOME, ToolCall, WriteInput
from jalon.core.contracts.coordination import WAITING
from jalon.core.contracts.workflows import RunRef
from jalon.core.journal.batches import Batch, Listing
from jalon.core.runs.calls import PreparedCall
from jalon.core.runs.settling import Blocker
from jalon.workflows.engine.failures import Interrupted, PermanentFailure
from jalon.workflows.run.writes import Writes

LOCK = "lock"
SERVED = {handler.spec.name: handler for handler in HANDLERS}

_CLAIM, _NOTHING = TypeAdapter(WriteClaim | Blocker | None), TypeAdapter(None)
READS: dict[str, TypeAdapter[Any]] = {
    "claims.get": _CLAIM,
    "claims.not_done": TypeAdapter(list[WriteClaim]),
    "once_keys.get": TypeAdapter(OnceKey | None),
    "locks.place": TypeAdapter(Place | None),
}
RESULTS = (
    READS
    | dict.fromkeys(("admission.claim", "claims.revoke", "claims.record"), _CLAIM)
    | dict.fromkeys(("once_keys.free", "locks.join", "locks.remove"), _NOTHING)
)
"""The store's methods that an activity may call, each with the type of what it returns."""

_DURATION = re.compile(r'"seconds": ?[\d.e-]+')
_ERRORS = {"outage": StoreUnavailable, "superseded": Superseded, "error": JalonError}
_FAILURES = {OUTAGE: Failure("outage"), "StillUnknown": Failure("still unknown"), WAITING: Failure("still unknown")}


async def _act(ctx: ToolContext) -> str:
    """Change the world."""
    if ctx.deps(Effect(ctx.idempotency_key)):
        raise ConnectionError("no reply came")
    return "made"


TOOLS = {name: tool(name=name, idempotent=name == "idempotent")(_act) for name in ("plain", "idempotent", "checked")}
TOOLS |= {
    f"{name} once": tool(name=f"{name}_once", idempotent=name == "idempotent", once="{{context.order}}")(_act)
    for name in TOOLS
}


@TOOLS["checked once"].check
@TOOLS["checked"].check
async def _(ctx: ToolContext) -> str | None:
    return "made" if ctx.deps(Check(ctx.idempotency_key)) else None


@contextmanager
def without_timers() -> Generator[None]:
    """The search decides what comes first, so no pause takes any time and no timer goes off by itself."""
    with (
        patch("temporalio.workflow.sleep", AsyncMock()),
        patch("temporalio.workflow.wait_condition", _wait_condition),
        patch("jalon.activities.coordination.locks.is_over", _is_over),
        patch("jalon.activities.coordination.once.is_over", _is_over),
        patch("jalon.activities.calls.writes.BEAT_SECONDS", 0.001),
        patch("jalon.activities.runtime.handler._SHARED_COMMIT_SECONDS", 3600),
    ):
        yield


async def _wait_condition(holds: Callable[[], bool]) -> None:
    while not holds():
        await asyncio.sleep(0)


async def _is_over(context: Any, run: str) -> bool:
    return context.resources.deps(IsOver(run))


async def workflow(take: Take, *, run: RunRef, tool: str, key: str) -> Step:
    """One write, by the engine's `Writes`."""
    engine: Any = _Engine(take, run.id)
    writes = Writes(engine, engine, engine)
    if run.lock:
        await writes.other_runs.await_lock(lambda: False)
    call = ToolCall(step="step", tool=TOOLS[tool].name, digest=TOOLS[tool].digest, key=key, args=Value.kept(b"{}"))
    made = writes.make(WriteInput(call=call), PreparedCall(step="step"), idempotent=TOOLS[tool].spec.idempotent)
    return Return((await made).status)


class _Engine:
    """What `Writes` uses of the activity runner, the gates and the tree."""

    def __init__(self, take: Take, run: str) -> None:
        state = SimpleNamespace(id=run, stop=None, answers={}, gates={}, setup=SimpleNamespace(agent="agent"))
        self.log = SimpleNamespace(state=state, count=1, record=lambda _: None, is_current=lambda _: True)
        self.log.interrupted = False
        self.flush = self.log.checkpoint = partial(asyncio.sleep, 0)
        self._take = take
        self._watched: asyncio.Queue[tuple[Execute, asyncio.Future[str]]] = asyncio.Queue()

    async def with_write_lock(self, _: WriteInput, work: Callable[[], Awaitable[Any]]) -> Any:
        return await work()

    async def execute(self, spec: ActivitySpec[Any, Any], task: Any, *_: object) -> Any:
        step = Execute(
            spec.name, task.wire().decode(), at_gate=spec is AWAIT_OUTCOME or bool(getattr(task, "asked", None))
        )
        if step.at_gate:
            self._watched.put_nowait((step, result := asyncio.Future[str]()))
            return spec.output.model_validate_json(await result)
        if isinstance(answer := self._take(step), Failure):
            raise PermanentFailure("it was lost")
        return spec.output.model_validate_json(answer)

    async def ask(self, _: object, unless: Callable[[], bool]) -> tuple[None, Resolve]:
        step, result = await self._watched.get()
        answer = self._take(step)
        if isinstance(answer, Resolution):
            return None, Resolve(gate="gate", outcome=answer.outcome)
        assert isinstance(answer, str), "the activity that watches a gate failed for good"
        result.set_result(answer)
        await asyncio.sleep(0)
        assert unless()
        raise Interrupted

    def withdraw(self, _: str) -> None:
        """The world knows by the next step that the gate has closed."""


async def activity(
    take: Take, *, resources: WorkerResources, run: RunRef, step: Execute, execution: str, worker: str
) -> Step:
    """An attempt, as a worker serves it. With an empty cache it saves its events in a step apart: the worse case."""
    handler, cache = SERVED[step.activity], ValueCache()
    liveness = SimpleNamespace(announce=lambda: worker, is_dead=lambda other: take(IsDead(other)))
    serve = handler.activity(replace(resources, store=_Store(take), liveness=liveness, deps=take, value_cache=cache))
    envelope = Envelope(run=run, execution=execution, batch=_batch(run.id) if handler.spec.journalled else None)
    environment = ActivityEnvironment()
    environment.info = replace(environment.info, workflow_run_id=execution)
    try:
        given = (RawValue(Payload(data=each)) for each in (step.input.encode(), envelope.wire()))
        return Return(_timeless((await environment.run(serve, *given)).payload.data.decode()))
    except ApplicationError as error:
        return _FAILURES.get(error.type or "", Failure("error"))


def _batch(run: str) -> Batch:
    """From the journal's start, so that a later execution's is a reset to before the write."""
    listing = Listing(id=run, status="running", started_at="2026-01-01T00:00:00+00:00")
    return Batch(listing=listing, origin="origin", start=0, events=())


def saving_events(run: str, execution: str) -> StoreCall:
    return store_call("journal.append", _batch(run), execution)


def store_call(method: str, *args: object, **kwargs: object) -> StoreCall:
    return StoreCall(method, _timeless(to_json([args, kwargs]).decode()))


class _Store:
    """Turns each transaction into a step, which `store.py` carries out. It keeps no values and no events."""

    id = "store"

    def __init__(self, take: Take) -> None:
        self.values = SimpleNamespace(putting=self._putting, get=lambda _: {})
        self.journal = SimpleNamespace(append=self._append, events=lambda _: [])
        self._take = take
        self._calls: list[StoreCall] = []

    def __getattr__(self, part: str) -> SimpleNamespace:
        methods = (name for name in RESULTS if name.startswith(f"{part}."))
        calls = {name.partition(".")[2]: partial(self._call, name) for name in methods}
        # A beat never arrives. It only makes others wait, and the search tries every wait anyway.
        return SimpleNamespace(**calls, beat=lambda *_: None)

    @contextmanager
    def _putting(self, *_: object) -> Generator[None]:
        yield
        if self._calls:
            self._commit()

    def _append(self, batch: Batch, execution: str) -> tuple[()]:
        self._calls.append(saving_events(batch.listing.id, execution))
        return ()

    def _call(self, method: str, *args: object, **kwargs: object) -> Any:
        self._calls.append(store_call(method, *args, **kwargs))
        return RESULTS[method].validate_json(self._commit())

    def _commit(self) -> str:
        calls, self._calls = tuple(self._calls), []
        if isinstance(answer := self._take(Transaction(calls)), Failure):
            raise _ERRORS[answer.kind](answer.kind)
        return str(answer)


def _timeless(text: str) -> str:
    return _DURATION.sub('"seconds":0', text)
