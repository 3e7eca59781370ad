"""`jalon.Replan`: the child workflow that makes the next revision after a rejection, guidance or a failure."""

from temporalio import workflow
from temporalio.common import RawValue

from ...core.contracts.model_calls import PLAN
from ...core.contracts.workflows import REPLAN
from ..engine.model_calls import call_for_parent


@workflow.defn(name=REPLAN, sandboxed=False)
class ReplanWorkflow:
    @workflow.run
    async def run(self, given: RawValue) -> RawValue:
        return await call_for_parent(PLAN, given)
