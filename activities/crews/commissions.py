"""Making the first events of a child run, from an agent that the root has fixed and never from today's files."""

from collections.abc import Iterable
from typing import Any

from ...core.contracts.crews import Commission
from ...core.contracts.workflows import RunRequest
from ...core.crews.roster import Member, Roster
from ...core.runs.calls import FinishedWrite
from ...core.runs.details import title_of
from ...core.runs.events import Inherited
from ..job import Job
from ..runs.beginning import Casting, opening
from ..runs.situation import Situation


async def roster_of(now: Situation) -> Roster:
    return Roster.model_validate(await now.job.load(now.brief.roster)) if now.brief.roster else Roster()


async def commission(
    now: Situation, roster: Roster, member: Member, request: str, title: str, made: Iterable[FinishedWrite], **more: Any
) -> Commission:
    """`made` are the writes that the child must not make again."""
    member = member.under(now.state.setup.options.tier)
    casting = Casting(member.name, member.agent, member.tools, member.models, roster)
    events = await opening(now.job, casting, RunRequest(request=request, inputs=now.inputs), None)
    if writes := tuple(write.model_copy(update={"outcome": write.outcome.light()}) for write in made):
        events += (Inherited(writes=writes),)
    return Commission(agent=member.name, title=title_of(title), begets=member.begets, events=events, **more)


async def earlier_writes(now: Situation) -> list[FinishedWrite]:
    """Those that a run would reuse, and so its children too. Only a root is told of its children's as they are made."""
    untold = now.state.former_children if now.state.started.root else ()
    return now.state.reusable + await _writes_under(now.job, untold)


async def _writes_under(job: Job, runs: Iterable[str]) -> list[FinishedWrite]:
    writes: list[FinishedWrite] = []
    for run in runs:
        state = await job.state(run)
        writes += state.standing_writes + await _writes_under(job, state.tree.children)
    return writes
