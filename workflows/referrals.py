"""The child workflows to which a run refers a judgement."""

from temporalio import workflow
from temporalio.common import RawValue

from ..core.contracts.advice import JUDGE, PLAN, Advice, Consultation, Referral
from ..core.contracts.operations import Operation
from ..core.contracts.workflows import CRITIC, REPLAN
from .chronicle import Chronicle
from .consulting import advise
from .dispatch import payload


@workflow.defn(name=CRITIC, sandboxed=False)
class Critic:
    """Judges a finished attempt."""

    @workflow.run
    async def run(self, referral: RawValue) -> RawValue:
        return await _advise(JUDGE, referral)


@workflow.defn(name=REPLAN, sandboxed=False)
class Replan:
    """Makes the next revision from a rejection, guidance, a failed step or a failed verdict."""

    @workflow.run
    async def run(self, referral: RawValue) -> RawValue:
        return await _advise(PLAN, referral)


async def _advise(operation: Operation[Consultation, Advice], given: RawValue) -> RawValue:
    referral = Referral.model_validate_json(given.payload.data)
    return payload(await advise(Chronicle(referral.run), operation, Consultation(), referral.allowed))
