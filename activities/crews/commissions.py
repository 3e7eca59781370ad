"""Making the first events of a child run, from an agent that the root has fixed and never from today's files."""

from typing import Any

from ...core.contracts.crews import Commission
from ...core.contracts.workflows import RunRequest
from ...core.crews.roster import Member, Roster
from ...core.runs.details import title_of
from ..runs.beginning import Casting, opening
from ..runs.situation import Situation


async def roster_of(now: Situation) -> Roster:
    return Roster.model_validate(await now.job.load(now.brief.roster)) if now.brief.roster else Roster()


async def commission(
    now: Situation, roster: Roster, member: Member, request: str, title: str, **more: Any
) -> Commission:
    member = member.under(now.state.setup.options.tier)
    casting = Casting(member.name, member.agent, member.tools, member.models, roster)
    events = await opening(now.job, casting, RunRequest(request=request, inputs=now.inputs), None)
    return Commission(agent=member.name, title=title_of(title), begets=member.begets, events=events, **more)
