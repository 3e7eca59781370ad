"""A run, as a program holds it: to look at, to wait for and to decide on."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self
from uuid import uuid4

from pydantic import ValidationError
from temporalio.client import WorkflowExecutionStatus, WorkflowHandle
from temporalio.common import RawValue
from temporalio.service import RPCError, RPCStatusCode

from ...core.approvals.decisions import SIGNALS, Decision, GateDecision, Receipt, receipt_for
from ...core.approvals.signatures import Signed
from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError, faults_of
from ...core.config.settings import Budget
from ...core.contracts.workflows import CREW, RUN, Request
from ...core.plans.plan import Plan
from ...core.reports.gates import GateReport
from ...core.reports.report import Report
from ...core.reports.updates import Update
from ...core.retries.links import retry_id
from ...core.waits.sending import SentEvent
from ...workflows.engine.payloads import payload
from .connection import Connection
from .reports import Reports
from .retrying import retry_request
from .sending import plan_to_send, stowed
from .signer import Signer
from .streaming import updates_of

_LOOK_SECONDS = 1
"""How often a watcher asks Temporal for what the journal cannot tell."""
_RECEIPT_SECONDS = 15
_RECEIPT_SECONDS_WITHOUT_WORKER = 2


def _pauses() -> Iterator[float]:
    pause = 0.01
    while True:
        yield (pause := min(pause * 1.4, 0.2))


class Launcher(Connection, ABC):
    """A client, as far as its handles need it."""

    @abstractmethod
    async def launch(
        self, workflow: str, request: Request, title: str, id: str | None = None, signer: Signer | None = None
    ) -> "RunHandle": ...


class RunHandle:
    """A decision's `gate` may be left out when only one is open. `by` is only a claim; a `signer` proves a name."""

    def __init__(
        self,
        jalon: Launcher,
        run_id: str,
        *,
        attached: bool = False,
        differs: Sequence[str] = (),
        execution: str | None = None,
    ) -> None:
        self.id = run_id
        self.attached = attached
        """`start` found a run with this id, and started none."""
        self.differs = tuple(differs)
        """The parts, such as "plan", in which that run is not the one asked for. This handle then approves nothing."""
        self.patience: float = _RECEIPT_SECONDS
        """For how many seconds a decision waits for a busy worker, before its receipt says `pending`."""
        self._jalon = jalon
        self._execution = execution
        self._handle: WorkflowHandle[object, RawValue] = jalon.client.get_workflow_handle(run_id, result_type=RawValue)
        self._reports = Reports(jalon.client, self._handle, jalon.store)

    def __repr__(self) -> str:
        return f"<run {self.id}>"

    @property
    def url(self) -> str | None:
        """The run's page in Temporal UI, if its address is known."""
        return self._jalon.url_of(self.id, self._execution)

    async def locate(self) -> Self:
        """Has `url` lead to the details of the run's latest execution. One that `start` made does so already."""
        with suppress(RPCError):  # the run's own page will do
            self._execution = (await self._handle.describe(rpc_timeout=timedelta(seconds=_LOOK_SECONDS))).run_id
        return self

    @property
    def mismatch(self) -> str | None:
        """`differs`, in words."""
        if not self.differs:
            return None
        return (
            f'run "{self.id}" exists already, and differs from this one in its {" and ".join(self.differs)}: '
            f"choose another id, or look at that run with `jalon show`"
        )

    async def report(self) -> Report:
        return await self._reports.latest()

    async def result(self) -> Report:
        """Waits for the end. A run that fails gives its report too: look at `status`."""
        while True:
            try:
                report = await self._reports.final()
                # A reset closes one execution and opens another.
                if report.ended_at or (await self._handle.describe()).status != WorkflowExecutionStatus.RUNNING:
                    return report
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    return await self.report()
                if error.status not in (RPCStatusCode.UNAVAILABLE, RPCStatusCode.CANCELLED, RPCStatusCode.UNKNOWN):
                    raise
                await asyncio.sleep(_LOOK_SECONDS)

    async def watch(self) -> AsyncIterator[Report]:
        """The report now and after each change, until the run ends."""
        last, seen, looked, pauses = None, None, 0.0, _pauses()
        while not (last and last.ended):
            progress, began = await self._reports.progress(), time.monotonic()
            if progress is None or began - looked > _LOOK_SECONDS:
                report, looked = await self.report(), began
            else:
                report = last if progress == seen else await self._reports.recorded()
            seen, effort = progress, time.monotonic() - began
            if report and report is not last and report != last:
                yield (last := report)
                pauses = _pauses()
            if not (last and last.ended):  # a long report is made less often, to leave time for the run itself
                await asyncio.sleep(max(next(pauses), min(effort * 4, _LOOK_SECONDS)))

    def stream(self) -> AsyncIterator[Update]:
        """The run's events from its first, each open gate, the answer's text as it is written, and its end."""
        return updates_of(self.id, self._reports, self._jalon.store)

    async def next_gate(self) -> GateReport | None:
        """Waits for a gate to be open. None if the run ends first."""
        async for report in self.watch():
            if report.gates:
                return report.gates[0]
        return None

    async def approve(
        self,
        gate: str | None = None,
        *,
        skip: Sequence[int | str] = (),
        by: str | None = None,
        automatic: bool = False,
        signer: Signer | None = None,
    ) -> Receipt:
        return await self._answer("approve", gate, skip=skip, by=by, signer=signer, automatic=automatic)

    async def reject(
        self,
        gate: str | None = None,
        feedback: str | None = None,
        by: str | None = None,
        *,
        signer: Signer | None = None,
    ) -> Receipt:
        """With feedback, a rejected plan is made again."""
        return await self._answer("reject", gate, feedback=feedback, by=by, signer=signer)

    async def edit(
        self,
        gate: str | None = None,
        plan: Plan | JsonObject | Path | str | None = None,
        by: str | None = None,
        *,
        set: JsonObject | None = None,
        signer: Signer | None = None,
    ) -> Receipt:
        """Replaces the plan at the gate or, with `set={"STEP.ARG": value}`, changes arguments.

        An invalid edit is refused, and the gate stays open. A valid one runs, unless there are `approvers` or a policy:
        then it is judged again.
        """
        written = None if plan is None else plan_to_send(plan)
        value = await stowed(self._jalon.store, self.id, written)
        return await self._answer(
            "edit", gate, plan=value.placeholder() if value else written, set=set, by=by, signer=signer
        )

    async def answer(
        self, gate: str | None, text: str, by: str | None = None, *, signer: Signer | None = None
    ) -> Receipt:
        return await self._answer("answer", gate, text=text, by=by, signer=signer)

    async def resolve(
        self,
        gate: str | None,
        outcome: Literal["done", "not-done"],
        output: Json = None,
        by: str | None = None,
        *,
        signer: Signer | None = None,
    ) -> Receipt:
        """Says whether a write happened. One that did not is tried again."""
        return await self._answer("resolve", gate, outcome=outcome, output=output, by=by, signer=signer)

    async def pause(self, by: str | None = None, *, signer: Signer | None = None) -> Receipt:
        return await self._send("pause", by=by, signer=signer)

    async def resume(
        self, guidance: str | None = None, by: str | None = None, *, signer: Signer | None = None
    ) -> Receipt:
        return await self._send("resume", guidance=guidance, by=by, signer=signer)

    async def cancel(self, undo: bool = False, by: str | None = None, *, signer: Signer | None = None) -> Receipt:
        return await self._send("cancel", undo=undo, by=by, signer=signer)

    async def send(self, name: str, data: Json = None, *, id: str | None = None, by: str | None = None) -> Receipt:
        """Sends an event, which is kept until a step waits for it. Events with one `id` count once."""
        try:
            event = SentEvent(name=name, data=data, id=id, by=by, delivery=uuid4().hex[:16])
        except ValidationError as error:
            raise JalonError(f"cannot send the event: {faults_of(error)}") from None
        event.value()  # raises if the run would refuse its data
        return await self._deliver(payload(event), event.receipt())

    async def retry(
        self,
        from_step: str | None = None,
        *,
        budget: Budget | JsonObject | str | None = None,
        signer: Signer | None = None,
    ) -> "RunHandle":
        """Starts a run that goes on from where this one stopped, or attaches to the one that does.

        `from_step` is a step, or a crew's task, to do again. `budget` is laid over this run's.
        """
        report = await self.report()
        request = await retry_request(self._jalon.store, report, from_step, budget)
        title = report.request if isinstance(report.request, str) else ""
        return await self._jalon.launch(
            CREW if report.kind == "crew" else RUN, request, title, retry_id(self.id), signer
        )

    async def _answer(self, signal: str, gate: str | None, **fields: Any) -> Receipt:
        if gate is None:  # if there is not exactly one, the run refuses it and says which are open
            gates = (await self.report()).gates
            gate = gates[0].id if len(gates) == 1 else ""
        return await self._send(signal, gate=gate, **fields)

    async def _send(self, signal: str, signer: Signer | None, **fields: Any) -> Receipt:
        if (signer := signer or self._jalon.signer) and signer.name:
            fields["by"] = signer.name
        try:
            decision = SIGNALS[signal].model_validate({**fields, "id": uuid4().hex[:16], "at": datetime.now(UTC)})
        except ValidationError as error:
            raise JalonError(f"cannot send {signal}: {faults_of(error)}") from None
        if self.differs and signal == "approve":
            return receipt_for(decision, self.mismatch)
        signed = await self._signed(decision, signer) if signer else decision
        return await self._deliver(payload(signed), receipt_for(decision))

    async def _deliver(self, argument: RawValue, unheard: Receipt) -> Receipt:
        try:
            await self._handle.signal(unheard.signal, argument)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return _too_late(unheard, await self.report())
        return await self._receipt(unheard)

    async def _signed(self, decision: Decision, signer: Signer) -> Decision:
        origin = None
        if not isinstance(decision, GateDecision):
            try:
                origin = (await self._handle.describe()).raw_info.first_run_id
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:  # sending it will find that out too, and say so
                    raise
        return decision.model_copy(update={"signature": signer.sign(Signed.decision(self.id, decision, origin))})

    async def _receipt(self, unheard: Receipt) -> Receipt:
        began, patience = time.monotonic(), None
        for pause in _pauses():
            await asyncio.sleep(pause)
            receipts, ended = await self._reports.receipts()
            if found := next((receipt for receipt in receipts if receipt.id == unheard.id), None):
                return found
            if ended:
                return _too_late(unheard, await self.report())
            if (waited := time.monotonic() - began) > _RECEIPT_SECONDS_WITHOUT_WORKER:
                patience = patience or (self.patience if await self._jalon.has_worker() else waited)
                if waited >= patience:
                    break
        reason = "Temporal holds it until a worker takes it up: is `jalon worker` running?"
        return unheard.model_copy(update={"status": "pending", "reason": reason})


def _too_late(receipt: Receipt, report: Report) -> Receipt:
    return receipt.model_copy(update={"status": "ended", "reason": f"the run has already ended as {report.status}"})
