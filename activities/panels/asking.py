"""The activities behind a question and a refresh."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from temporalio import activity
from temporalio.exceptions import ApplicationError

from ...core.contracts import panels as c
from ...core.contracts.advice import Advice
from ...core.contracts.operations import Beginning, Given, Kept
from ...core.panels.answers import answer_of
from ...core.panels.findings import Harvest, askable
from ...core.panels.hearings import Hearing
from ...core.panels.inquiry import Convened, Inquiry, Selected, SpecialistHeard, Synthesized, Terms
from ...core.panels.refreshing import RefreshReport, refusal
from ...core.runs.details import title_of
from ...core.runs.events import Setup, Started
from ...core.settings import Agent, Options
from ..job import Job, blocking
from ..runs.beginning import pinned, read_request
from ..runs.consulting import Question, consult
from ..serving import serves
from . import wording

_PARTING_SECONDS = 1
"""How long a stopping worker waits for a refresh before it leaves it to the next."""


@serves(c.BEGIN_ASK)
async def begin(job: Job, given: Given) -> Beginning:
    written = {"question": given.input} if isinstance(given.input, str) else given.input
    request, panel = await read_request(job, c.AskRequest, written), job.site.panel
    question, settings, options = askable(request.question), panel.settings, request.options
    panel.expect(request.agents)
    setup = Setup(
        options=Options(model=options.model, max_parallel=settings.max_parallel),
        limits=Agent().given(options).limits,
        models={role: name for role in ("router", "synthesis") if (name := job.site.models.name(role, options.model))},
        searchable=await job.site.search_attributes.registered(),
    )
    refused = await blocking(refusal, settings, request.proof, job.run.id) if request.refresh else None
    terms = Terms(
        **request.model_dump(include={"screen", "agents", "select_only"}),
        question=question,
        max_agents=request.max_agents or settings.max_agents,
        router=settings.router,
        has_model="synthesis" in setup.models,
        demo=settings.demo,
        refresh=RefreshReport(refused=refused) if request.refresh else None,
    )
    started = Started(run=job.run.id, kind="ask", title=title_of(question), request=job.keep(question), setup=setup)
    return Beginning(run=pinned(job, request), events=(started, Convened(terms=terms)))


@serves(c.SELECT)
async def select(job: Job, terms: Terms) -> Selected:
    ranking = await blocking(job.site.panel.select, terms.question, terms.screen, terms.agents, terms.max_agents)
    return Selected(selection=ranking)


@serves(c.CHOOSE)
async def choose(job: Job, task: c.AboutInquiry) -> Advice:
    terms, ranking, profiles = task.inquiry.terms, task.ranking, job.site.panel.profiles
    assert ranking
    return await _consult_briefly(
        job,
        task,
        "router",
        lambda line, earlier: wording.choose(line, terms.question, terms.screen, profiles, earlier),
        lambda names: Advice(events=(Selected(selection=ranking.picked(names, terms.max_agents)),)),
    )


@serves(c.HEAR)
async def hear(job: Job, task: c.Hear) -> SpecialistHeard:
    ctx = job.context(uuid4().hex)
    hearing, harvest = await job.site.panel.hear(task.agent, task.question, task.screen, ctx, job.store.findings)
    return SpecialistHeard(hearing=hearing, harvest=harvest and job.keep(harvest.model_dump(mode="json")).reference())


@serves(c.HARVEST)
async def harvest(job: Job, task: c.RefreshRequest) -> Hearing:
    """The command that asked for it may be hosting this worker, and its answer must not wait."""
    work = asyncio.create_task(job.site.panel.refresh(task.agent, job.context(uuid4().hex), job.store.findings))
    stopping = asyncio.create_task(activity.wait_for_worker_shutdown())
    try:
        await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not (await asyncio.wait([work], timeout=_PARTING_SECONDS))[0]:
            raise ApplicationError("its worker stopped", type="WorkerStopped")
        return work.result()[0]
    finally:
        work.cancel()
        stopping.cancel()


@serves(c.SYNTHESIZE)
async def synthesize(job: Job, task: c.AboutInquiry) -> Advice:
    now = datetime.now(UTC)
    findings = [finding for each in await _harvests(job, task.inquiry) for finding in each.served(now)]
    return await _consult_briefly(
        job,
        task,
        "synthesis",
        lambda line, earlier: wording.synthesize(line, task.inquiry.terms.question, findings, earlier),
        lambda synthesis: Advice(events=(Synthesized(synthesis=synthesis),)),
    )


@serves(c.COMPOSE)
async def compose(job: Job, inquiry: Inquiry) -> Kept:
    answer = answer_of(job.run.id, inquiry, await _harvests(job, inquiry), datetime.now(UTC))
    return Kept(value=job.keep(answer.model_dump(mode="json")))


async def _harvests(job: Job, inquiry: Inquiry) -> list[Harvest]:
    loaded = await job.load_all(inquiry.harvests)
    return [Harvest.model_validate(loaded[name]) for name in inquiry.selected if name in loaded]


async def _consult_briefly(
    job: Job, task: c.AboutInquiry, role: str, ask: Question[Any], read: Callable[[Any], Advice]
) -> Advice:
    """A question can be answered without a model, so a model gets one repair, no retry, and ends no run."""
    seconds = min(task.allowed.seconds, job.site.panel.settings.model_timeout.total_seconds())
    task = task.model_copy(update={"allowed": task.allowed.model_copy(update={"seconds": seconds})})
    try:
        advice = await consult(job, task, role, task.model, ask, read)
    except ApplicationError as error:
        return Advice(error=error.message)
    if advice.exhausted:
        lack = "the run is out of tokens" if advice.exhausted == "tokens" else f"no reply came in {seconds:g} s"
        return Advice(tries=advice.tries, error=lack)
    if task.earlier and (faults := advice.tries[-1].faults):
        return Advice(tries=advice.tries, error=f"the model's reply was dropped after one repair: {'; '.join(faults)}")
    return advice
