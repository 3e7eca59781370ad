"""Jalon's own workflow code and activities as programs: all that they do to the world becomes a step."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, patch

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
from jalon.activities.store.store import StoreUnavailable, Superseded, WriteClaim
from jalon.core.approvals.decisions import Resolve
from jalon.core.base.errors import JalonError
from jalon.core.base.values import Value
from jalon.core.contracts.activities import OUTAGE, ActivitySpec, Envelope
from jalon.core.contracts.calls import AWAIT_OUTCOME, ToolCall, WriteInput
from jalon.core.contracts.workflows import RunRef
from jalon.core.journal.batches import Batch, Listing
from jalon.core.runs.calls import PreparedCall
from jalon.workflows.engine.failures import Interrupted, PermanentFailure
from jalon.workflows.run.writes import Writes

RUN = "run"
SERVED = {handler.spec.name: handler for handler in HANDLERS}

_LISTING = Listing(id=RUN, status="running", started_at="2026-01-01T00:00:00+00:00")
_BATCH = Batch(listing=_LISTING, origin="origin", start=0, events=())
"""From the journal's start, so that a later execution's is a reset to before the write."""
_DURATION = re.compile(r'"seconds": ?[\d.e-]+')
_ERRORS = {"outage": StoreUnavailable, "superseded": Superseded, "error": JalonError}
_FAILURES = {OUTAGE: Failure("outage"), "StillUnknown": Failure("still unknown"), "Refused": Failure("error")}


async def _act(ctx: ToolContext) -> str:
    """Change the world."""
    if ctx.deps(Effect(ctx.idempotency_key)):
        raise ConnectionError("no reply came")
    return "made"


TOOLS = {name: tool(name=name, idempotent=name == "idempotent")(_act) for name in ("plain", "idempotent", "checked")}


@TOOLS["checked"].check
async def _(ctx: ToolContext) -> str | None:
    return "made" if ctx.deps(Check(ctx.idempotency_key)) else None


@contextmanager
def without_timers() -> Generator[None]:
    """The search decides what comes first, so no pause takes any time and no timer goes off by itself."""
    with (
        patch("temporalio.workflow.sleep", AsyncMock()),
        patch("jalon.activities.calls.writes.BEAT_SECONDS", 0.001),
        patch("jalon.activities.runtime.handler._SHARED_COMMIT_SECONDS", 3600),
    ):
        yield


async def workflow(take: Take, *, tool: str, key: str) -> Step:
    """One write, by the engine's `Writes`."""
    engine: Any = _Engine(take)
    call = ToolCall(step="step", tool=tool, digest=TOOLS[tool].digest, key=key, args=Value.kept(b"{}"))
    made = Writes(engine, engine, engine).make(
        WriteInput(call=call), PreparedCall(step="step"), idempotent=TOOLS[tool].spec.idempotent
    )
    return Return((await made).status)


class _Engine:
    """What `Writes` uses of the activity runner, the gates and the tree."""

    def __init__(self, take: Take) -> None:
        state = SimpleNamespace(id=RUN, stop=None, answers={}, setup=SimpleNamespace(agent="agent"))
        self.log = SimpleNamespace(state=state, count=1, record=lambda _: None, is_current=lambda _: True)
        self._take = take
        self._watched: asyncio.Queue[tuple[Execute, asyncio.Future[str]]] = asyncio.Queue()

    async def with_write_lock(self, _: WriteInput, work: Callable[[], Awaitable[Any]]) -> Any:
        return await work()

    async def execute(self, spec: ActivitySpec[Any, Any], task: Any, *_: object) -> Any:
        step = Execute(spec.name, task.wire().decode(), at_gate=spec is AWAIT_OUTCOME)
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


async def activity(take: Take, *, resources: WorkerResources, step: Execute, execution: str, worker: str) -> Step:
    """An attempt, as a worker serves it. With an empty cache it saves its events in a step apart: the worse case."""
    handler, cache = SERVED[step.activity], ValueCache()
    liveness = SimpleNamespace(announce=lambda: worker, is_dead=lambda other: take(IsDead(other)))
    serve = handler.activity(replace(resources, store=_Store(take), liveness=liveness, deps=take, value_cache=cache))
    run = RunRef(id=RUN, root=RUN, origin=_BATCH.origin)
    envelope = Envelope(run=run, execution=execution, batch=_BATCH if handler.spec.journalled else None)
    environment = ActivityEnvironment()
    environment.info = replace(environment.info, workflow_run_id=execution)
    try:
        given = (RawValue(Payload(data=each)) for each in (step.input.encode(), envelope.wire()))
        return Return(_timeless((await environment.run(serve, *given)).payload.data.decode()))
    except ApplicationError as error:
        return _FAILURES.get(error.type or "", Failure("error"))


def saving_events(execution: str) -> StoreCall:
    return StoreCall("journal.append", json.dumps([[_BATCH.model_dump(), execution], {}]))


class _Store:
    """Turns each transaction into a step, which `store.py` carries out."""

    id = "store"

    def __init__(self, take: Take) -> None:
        self.values = self.journal = self.claims = self
        self._take = take
        self._calls: list[StoreCall] = []

    @contextmanager
    def putting(self, *_: object) -> Generator[None]:
        yield
        if self._calls:
            self._commit()

    def append(self, _: Batch, execution: str) -> tuple[()]:
        self._calls.append(saving_events(execution))
        return ()

    def beat(self, *_: object) -> None:
        """Never arrives. A beat only makes others wait, and the search tries every wait anyway."""

    def __getattr__(self, method: str) -> Callable[..., WriteClaim | None]:
        return partial(self._of_claims, method)

    def _of_claims(self, method: str, *args: object, **kwargs: object) -> WriteClaim | None:
        self._calls.append(StoreCall(f"claims.{method}", _timeless(json.dumps([args, kwargs]))))
        claim = self._commit()
        return WriteClaim.model_validate(claim) if claim else None

    def _commit(self) -> Any:
        calls, self._calls = tuple(self._calls), []
        if isinstance(answer := self._take(Transaction(calls)), Failure):
            raise _ERRORS[answer.kind](answer.kind)
        return json.loads(str(answer))


def _timeless(text: str) -> str:
    return _DURATION.sub('"seconds":0', text)
