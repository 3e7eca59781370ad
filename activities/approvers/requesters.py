"""Who asked for a run, and what only an approver may ask for."""

from ...core.approvals.signatures import Signed
from ...core.base.errors import JalonError
from ...core.config.settings import Agent
from ...core.contracts.workflows import Request
from ...core.policy.checking import loosening
from ...core.runs.events import Requester
from ..runtime.context import ActivityContext, blocking


async def requester_of(context: ActivityContext, request: Request) -> Requester | None:
    """A signature that proves nothing fails the run: to go on under a name that was only claimed would hide that."""
    keyring = context.resources.keyring
    if not (keyring.approvers and request.signature):
        return Requester(name=request.by) if request.by else None
    signed = Signed.request(context.run.id, request)
    try:
        who = await blocking(keyring.signatory, request.signature, signed)
    except JalonError as error:
        raise JalonError(f"the request is refused: {error}") from None
    if who.name == who.approver and keyring.approvers[who.approver].vouches:
        # An application that names nobody may have been asked by anybody.
        return Requester(name=request.by or who.name, signed_by=who)
    return Requester(name=who.name, proved=True, signed_by=who, signature=request.signature)


def check_overrides(context: ActivityContext, requester: Requester | None, own: Agent, asked: Agent) -> None:
    """A tier with no gate would be an approval that nobody has signed."""
    is_unsigned = context.resources.keyring.approvers and not (requester and requester.signed_by)
    if is_unsigned and (looser := loosening(own, asked)):
        raise JalonError(f"the project has `approvers`, and {looser}: sign the request with --key, or leave that out")
