"""`jalon.Critic`: the child workflow that judges a finished attempt."""

from temporalio import workflow
from temporalio.common import RawValue

from ...core.contracts.model_calls import JUDGE
from ...core.contracts.workflows import CRITIC
from ..engine.model_calls import call_for_parent


@workflow.defn(name=CRITIC, sandboxed=False)
class CriticWorkflow:
    @workflow.run
    async def run(self, given: RawValue) -> RawValue:
        return await call_for_parent(JUDGE, given)
