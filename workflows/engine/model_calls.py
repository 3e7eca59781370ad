"""Calling a model within the budget, and sending an unusable reply back."""

import asyncio

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, FailureError

from ...core.contracts.activities import ActivitySpec
from ...core.contracts.model_calls import (
    TRIES,
    ModelAllowance,
    ModelCallInput,
    ModelCallResult,
    ModelInput,
    ModelTry,
    ModelWorkflowInput,
)
from ...core.contracts.workflows import TASK_TIMEOUT
from ...core.runs.events import ModelCalled
from .activity_runner import ActivityRunner
from .event_log import EventLog
from .failures import Interrupted, PermanentFailure, classify_failure
from .payloads import payload
from .start_input import started_by


async def call_with_repairs(
    activities: ActivityRunner,
    spec: ActivitySpec[ModelInput, ModelCallResult],
    task: ModelInput,
    allowed: ModelAllowance,
    summary: str | None = None,
) -> ModelCallResult:
    tries: tuple[ModelTry, ...] = ()
    faults: tuple[str, ...] = ()
    while len(tries) < TRIES:
        try:
            asked = task.model_copy(update={"allowed": allowed, "earlier": tries})
            result = await activities.execute(spec, asked, summary)
        except PermanentFailure as error:
            return ModelCallResult(tries=tries, error=str(error))
        except Interrupted:
            return ModelCallResult(tries=tries, error="the run was cancelled")
        tries += result.tries
        faults = result.tries[-1].faults if result.tries else ()
        if result.error or not faults:
            return result.model_copy(update={"tries": tries})
        allowed = allowed.less(result.tries[-1].usage)
    return ModelCallResult(tries=tries, error=f"the model gave no usable reply in {TRIES} tries: {'; '.join(faults)}")


async def call_for_parent(spec: ActivitySpec[ModelCallInput, ModelCallResult], given: RawValue) -> RawValue:
    """The body of a child workflow that `ModelCaller.call_in_child` starts."""
    parent = ModelWorkflowInput.model_validate_json(given.payload.data) if workflow.info().parent else None
    if parent is None or not started_by(parent.run.id):
        raise ApplicationError("only a run starts this workflow, as its child", type="failed", non_retryable=True)
    activities = ActivityRunner(EventLog(parent.run))
    return await activities.fitted(await call_with_repairs(activities, spec, ModelCallInput(), parent.allowed))


class ModelCaller:
    """A run's way to its models. It asks one thing at a time, since each question may use all the tokens left."""

    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._turn = asyncio.Lock()

    async def call(
        self,
        spec: ActivitySpec[ModelInput, ModelCallResult],
        task: ModelInput,
        summary: str | None = None,
        *,
        at_checkpoint: bool = False,
    ) -> ModelCallResult:
        """Charges every try and records the result's events. Raises Interrupted if the budget runs out."""
        async with self._turn:
            if at_checkpoint:  # only now, since the run may have been paused while others had their turn
                await self._log.checkpoint()
            return self._take(await call_with_repairs(self._activities, spec, task, self._allowed(), summary))

    async def call_in_child(self, workflow_type: str, name: str) -> ModelCallResult:
        """The same, through a child workflow."""
        log = self._log
        await self._activities.flush()
        async with self._turn:
            given = payload(ModelWorkflowInput(run=log.run, allowed=self._allowed()))
            try:
                child = await workflow.start_child_workflow(
                    workflow_type,
                    given,
                    id=f"{log.run.id}/{name}",
                    result_type=RawValue,
                    task_timeout=TASK_TIMEOUT,
                )
                answer = await self._activities.abandoned_on_cancel(child)
                result = ModelCallResult.model_validate_json(await self._activities.whole(answer.payload.data))
            except FailureError as error:
                result = ModelCallResult(error=str(classify_failure(error)))
            return self._take(result)

    def _allowed(self) -> ModelAllowance:
        if self._log.state.stop:
            raise Interrupted
        return ModelAllowance.by(self._log.state.ledger)

    def _take(self, result: ModelCallResult) -> ModelCallResult:
        log = self._log
        log.record(
            *(ModelCalled(usage=each.usage, faults=each.faults, exchange=each.exchange) for each in result.tries)
        )
        if log.cancelled:
            raise Interrupted
        if result.exhausted:
            raise log.out_of_budget(result.exhausted)
        log.record(*result.events)
        return result
