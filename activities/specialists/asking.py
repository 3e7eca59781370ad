"""The activities behind a question and a refresh."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from temporalio import activity
from temporalio.exceptions import ApplicationError

from ...core.config.settings import Agent, Options
from ...core.contracts import specialists as c
from ...core.contracts.activities import RawInput, StartResult, ValueResult
from ...core.contracts.model_calls import ModelCallResult
from ...core.reports.temporal_ui import title_of
from ...core.runs.events import VERSION, Setup, Started
from ...core.runs.requests import digests_of
from ...core.specialists.calls import SpecialistCall
from ...core.specialists.refreshing import RefreshReport, refusal
from ...core.specialists.state import AskSettings, AskState, Convened, Selected, SpecialistHeard, Synthesized
from ..runs.model_calls import ModelQuery, call_model
from ..runs.start import read_request, start_result
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from . import model_calls, question

_PARTING_SECONDS = 1
"""How long a stopping worker waits for a refresh before it leaves it to the next."""


@serves(c.BEGIN_ASK)
async def begin(context: ActivityContext, given: RawInput) -> StartResult:
    written = {"question": given.input} if isinstance(given.input, str) else given.input
    request, panel = await read_request(context, c.AskRequest, written), context.resources.panel
    terms, settings, options = question.settings_for(panel, request), panel.settings, request.options
    setup = Setup(
        version=VERSION,
        options=Options(model=options.model, max_parallel=settings.max_parallel),
        limits=Agent().given(options).limits,
        models={
            role: name
            for role in ("router", "synthesis")
            if (name := context.resources.models.name(role, options.model))
        },
        searchable=await context.resources.search_attributes.registered(),
    )
    refused = await blocking(refusal, settings, request.proof, context.run.id) if request.refresh else None
    refresh = RefreshReport(refused=refused) if request.refresh else None
    terms = terms.model_copy(update={"has_model": "synthesis" in setup.models, "refresh": refresh})
    started = Started(
        run=context.run.id,
        kind="ask",
        title=title_of(terms.question),
        request=context.keep(terms.question),
        given=digests_of(request),
        setup=setup,
    )
    return await start_result(context, request, (started, Convened(terms=terms)))


@serves(c.SELECT)
async def select(context: ActivityContext, terms: AskSettings) -> Selected:
    return await question.select(context.resources.panel, terms)


@serves(c.CHOOSE)
async def choose(context: ActivityContext, task: c.AskModelInput) -> ModelCallResult:
    terms, ranking, profiles = task.inquiry.terms, task.ranking, context.resources.panel.profiles
    assert ranking
    return await _call_model_briefly(
        context,
        task,
        "router",
        lambda line, earlier: model_calls.choose(line, terms.question, terms.screen, profiles, earlier),
        lambda names: ModelCallResult(events=(Selected(selection=ranking.picked(names, terms.max_agents)),)),
    )


@serves(c.CALL_SPECIALIST)
async def call_specialist(context: ActivityContext, task: c.SpecialistInput) -> SpecialistHeard:
    ctx = context.tool_context(uuid4().hex)
    limit = asyncio.timeout(task.seconds)
    try:
        async with limit:
            return await question.call(context.resources.panel, task, ctx, context.store.findings, context.keep)
    except TimeoutError:
        if not limit.expired():
            raise
    error = "the wall_time budget ran out"
    return SpecialistHeard(
        hearing=SpecialistCall(agent=task.agent, outcome="timed_out", error=error, seconds=task.seconds)
    )


@serves(c.REFRESH_FINDINGS)
async def refresh_findings(context: ActivityContext, task: c.RefreshRequest) -> SpecialistCall:
    """The command that asked for it may be hosting this worker, and its answer must not wait."""
    work = asyncio.create_task(
        context.resources.panel.refresh(task.agent, context.tool_context(uuid4().hex), context.store.findings)
    )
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
async def synthesize(context: ActivityContext, task: c.AskModelInput) -> ModelCallResult:
    now = datetime.now(UTC)
    found = question.findings_of(task.inquiry, await context.load_all(task.inquiry.harvests))
    findings = [finding for each in found for finding in each.served(now)]
    return await _call_model_briefly(
        context,
        task,
        "synthesis",
        lambda line, earlier: model_calls.synthesize(line, task.inquiry.terms.question, findings, earlier),
        lambda synthesis: ModelCallResult(events=(Synthesized(synthesis=synthesis),)),
    )


@serves(c.COMPOSE)
async def compose(context: ActivityContext, ask: AskState) -> ValueResult:
    answer = question.compose(context.run.id, ask, await context.load_all(ask.harvests))
    return ValueResult(value=context.keep(answer.model_dump(mode="json")))


async def _call_model_briefly(
    context: ActivityContext,
    task: c.AskModelInput,
    role: str,
    ask: ModelQuery[Any],
    read: Callable[[Any], ModelCallResult],
) -> ModelCallResult:
    """A question can be answered without a model, so a model gets one repair, no retry, and ends no run."""
    seconds = min(task.allowed.seconds, context.resources.panel.settings.model_timeout.total_seconds())
    task = task.model_copy(update={"allowed": task.allowed.model_copy(update={"seconds": seconds})})
    try:
        advice = await call_model(context, task, role, task.model, ask, read)
    except ApplicationError as error:
        return ModelCallResult(error=error.message)
    if advice.exhausted:
        lack = "the run is out of tokens" if advice.exhausted == "tokens" else f"no reply came in {seconds:g} s"
        return ModelCallResult(tries=advice.tries, error=lack)
    if task.earlier and (faults := advice.tries[-1].faults):
        return ModelCallResult(
            tries=advice.tries, error=f"the model's reply was dropped after one repair: {'; '.join(faults)}"
        )
    return advice
