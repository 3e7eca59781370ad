"""Consulting a model within the budget, and sending an unusable reply back."""

import asyncio

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import FailureError

from ..core.contracts.advice import TRIES, Advice, Allowed, Asked, Referral, Try
from ..core.contracts.operations import Operation
from ..core.contracts.workflows import TASK_TIMEOUT
from ..core.runs.events import ModelCalled
from .chronicle import Broken, Chronicle, Interrupted
from .dispatch import payload, trouble_of


async def advise(
    chronicle: Chronicle, operation: Operation[Asked, Advice], task: Asked, allowed: Allowed, summary: str | None = None
) -> Advice:
    tries: tuple[Try, ...] = ()
    faults: tuple[str, ...] = ()
    while len(tries) < TRIES:
        try:
            asked = task.model_copy(update={"allowed": allowed, "earlier": tries})
            advice = await chronicle.perform(operation, asked, summary)
        except Broken as error:
            return Advice(tries=tries, error=str(error))
        except Interrupted:
            return Advice(tries=tries, error="the run was cancelled")
        tries += advice.tries
        faults = advice.tries[-1].faults if advice.tries else ()
        if advice.error or not faults:
            return advice.model_copy(update={"tries": tries})
        allowed = allowed.less(advice.tries[-1].usage)
    return Advice(tries=tries, error=f"the model gave no usable reply in {TRIES} tries: {'; '.join(faults)}")


class Adviser:
    """A run's way to its models. It asks one thing at a time, since each question may use all the tokens left."""

    def __init__(self, chronicle: Chronicle) -> None:
        self._chronicle = chronicle
        self._turn = asyncio.Lock()

    async def consult(self, operation: Operation[Asked, Advice], task: Asked, summary: str | None = None) -> Advice:
        """Charges every try and records the advice's events. Raises Interrupted if the budget runs out."""
        async with self._turn:
            return self._take(await advise(self._chronicle, operation, task, self._allowed(), summary))

    async def refer(self, workflow_type: str, name: str) -> Advice:
        """The same, through a child workflow."""
        chronicle = self._chronicle
        await chronicle.flush()
        async with self._turn:
            referral = payload(Referral(run=chronicle.run, allowed=self._allowed()))
            try:
                child = await workflow.start_child_workflow(
                    workflow_type,
                    referral,
                    id=f"{chronicle.run.id}/{name}",
                    result_type=RawValue,
                    task_timeout=TASK_TIMEOUT,
                )
                advice = Advice.model_validate_json((await chronicle.abandoned_on_cancel(child)).payload.data)
            except FailureError as error:
                advice = Advice(error=str(trouble_of(error)))
            return self._take(advice)

    def _allowed(self) -> Allowed:
        if self._chronicle.state.stop:
            raise Interrupted
        return Allowed.by(self._chronicle.state.ledger)

    def _take(self, advice: Advice) -> Advice:
        chronicle = self._chronicle
        chronicle.record(*(ModelCalled(usage=each.usage, faults=each.faults) for each in advice.tries))
        if chronicle.cancelled:
            raise Interrupted
        if advice.exhausted:
            raise chronicle.exhaust(advice.exhausted)
        chronicle.record(*advice.events)
        return advice
