"""Making the first events of a child run, from an agent that the root has fixed and never from today's files."""

from collections.abc import Iterable
from typing import Any

from ...core.contracts.tree import ChildSpec
from ...core.contracts.workflows import RunRequest
from ...core.kinds import Event
from ...core.policy.origins import Origins, Untrusted
from ...core.reports.temporal_ui import title_of
from ...core.runs.calls import FinishedWrite
from ...core.runs.events import Inherited, Started
from ...core.tree.agents import AgentRegistry, Member
from ..runs.resolved_agent import ResolvedAgent
from ..runs.snapshot import RunSnapshot
from ..runs.start import first_events
from ..runtime.context import ActivityContext


async def registry_of(now: RunSnapshot) -> AgentRegistry:
    return (
        AgentRegistry.model_validate(await now.context.load(now.brief.roster)) if now.brief.roster else AgentRegistry()
    )


async def child_spec(
    now: RunSnapshot,
    roster: AgentRegistry,
    member: Member,
    request: str,
    title: str,
    made: Iterable[FinishedWrite],
    origins: Origins,
    **more: Any,
) -> ChildSpec:
    """`made` are the writes that the child must not make again, and `origins` are those of its request."""
    member = member.under(now.state.setup.options.tier)
    resolved = ResolvedAgent(member.name, member.agent, member.tools, member.models, roster, now.brief.policies)
    untrusted = None
    if given := now.state.started.untrusted:
        untrusted = Untrusted(request=origins, inputs=given.inputs)
    elif resolved.policies:
        untrusted = Untrusted(request=(f"a task from agent {now.state.setup.agent}, which has no policy",))
    events = await first_events(now.context, resolved, RunRequest(request=request, inputs=now.inputs), None, untrusted)
    events = (_as_part_of(now.state.started, events[0]), *events[1:])
    if writes := tuple(write.light() for write in made):
        events += (Inherited(writes=writes),)
    return ChildSpec(agent=member.name, title=title_of(title), begets=member.begets, events=events, **more)


def _as_part_of(parent: Started, child: Event) -> Started:
    """Whether its decisions are signed, and who asked for it, were settled when the root started. The root notifies."""
    assert isinstance(child, Started)
    setup = child.setup.model_copy(update={"approvers": parent.setup.approvers, "notify": None, "remind_after": None})
    return child.model_copy(update={"setup": setup, "requester": parent.requester})


async def earlier_writes(now: RunSnapshot) -> list[FinishedWrite]:
    """Those that a run would reuse, and so its children too. Before version 2, nothing handed it its children's."""
    state = now.state
    former = state.former_children if state.started.root and state.setup.version == 1 else ()
    untold = [child for child in former if child not in state.writes.of_children]
    return state.writes.reusable + await _writes_under(now.context, untold)


async def _writes_under(context: ActivityContext, runs: Iterable[str]) -> list[FinishedWrite]:
    writes: list[FinishedWrite] = []
    for run in runs:
        state = await context.state(run)
        writes += state.writes.standing + await _writes_under(context, state.tree.children)
    return writes
