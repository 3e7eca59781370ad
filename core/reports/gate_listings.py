"""A run and its open gates, each in one line for the store's lists."""

import re

from ..approvals.decisions import Approve, Reject
from ..approvals.gates import Gate
from ..approvals.shown import PlannedCall
from ..approvals.votes import Standing
from ..base.data import clip
from ..journal.batches import GateListing, Listing
from ..runs.state import RunState
from .sentences import headline, in_short

_SUMMARY_CHARACTERS = 200
_REJECTED = re.compile(r'step "[^"]*" failed: (the question was )?rejected')


def listing_of(state: RunState) -> Listing:
    skipped = any(isinstance(decision, Approve) and decision.skip for _, decision in state.answers.values())
    declined = state.status == "failed" and bool(_REJECTED.match(state.failure or ""))
    declined &= any(isinstance(decision, Reject) for _, decision in state.answers.values())
    return state.listing().model_copy(update={"skipped": skipped, "declined": declined})


def gate_listings(state: RunState) -> tuple[GateListing, ...]:
    """A child's gates are listed by its root, which takes the decisions."""
    if state.started.root:
        return ()
    requester = state.started.requester and state.started.requester.name
    return tuple(gate_listing(gate, state.id, state.started.title, requester) for gate in state.gates.values())


def gate_listing(gate: Gate, run: str, request: str, requester: str | None = None) -> GateListing:
    summary, writes = _gist(gate)
    return GateListing(
        id=gate.id,
        run=run,
        kind=gate.kind,
        agent=gate.agent,
        request=request,
        requester=requester,
        summary=clip(summary, _SUMMARY_CHARACTERS),
        writes=writes,
        expires_at=gate.expires_at,
        **dict(gate.voting.standing if gate.voting else Standing()),
    )


def _gist(gate: Gate) -> tuple[str, int]:
    """Its first write or its question, and how many writes it has, as far as can be told without the store."""
    if gate.kind == "question" and gate.text:
        return str(gate.text.data if gate.text.inline else gate.text.preview or ""), 0
    if gate.planned and gate.planned.inline:
        calls = map(PlannedCall.model_validate, gate.planned.data)
        writes = [call for call in calls if call.writes and not (call.skipped or call.reused)]
        return headline(writes[0])[0] if writes else "", len(writes)
    for call in gate.calls[:1]:
        return call.preview or in_short(call.tool or "", call.args and call.args.data), len(gate.calls)
    return gate.reason or "", 0
