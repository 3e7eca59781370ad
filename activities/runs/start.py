"""The first activity of a run, which fixes for good what the run needs of the configuration."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from ...core.base.data import Json, JsonObject, digest_of
from ...core.base.errors import Invalid, JalonError, did_you_mean, faults_of
from ...core.contracts.activities import BEGIN, RawInput, StartResult
from ...core.contracts.workflows import Request, RunRequest
from ...core.coordination.keys import lock_digest
from ...core.kinds import Event
from ...core.plans.plan import Plan
from ...core.plans.reading import parse_plan, plan_from
from ...core.plans.revisions import lay_out
from ...core.policy.origins import Untrusted
from ...core.policy.uses import with_uses
from ...core.reports.temporal_ui import title_of
from ...core.runs.events import ModeChosen, PlanRevised, Requester, Started, Stopping
from ...core.runs.modes import ModeChoice, choose_mode
from ...core.runs.requests import check_sizes, digests_of
from ..approvers.requesters import check_overrides, requester_of
from ..outside.calls import call_events, joining
from ..retries.earlier_run import EarlierRun, first_run
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..telemetry.traces import start_trace
from ..tools.threads import computed
from .journal import forgotten_writes, sealed_ending
from .resolved_agent import ResolvedAgent

R = TypeVar("R", bound=Request)
_RECORDED_ELSEWHERE = ("request", "question", "call", "inputs", "stored", "trace", "retry", "by", "signature")


def untrusted_in(request: Request, resolved: ResolvedAgent) -> Untrusted | None:
    """None if the run need not trace origins. A misspelt name would leave the real input trusted."""
    for name in request.untrusted:
        if name != "request" and name not in request.inputs:
            advice = did_you_mean(name, ["request", *request.inputs]) or ': name an input that is given, or "request"'
            raise JalonError(f'"{name}" cannot be marked as untrusted{advice}')
    if not (resolved.policies or request.untrusted):
        return None
    inputs = tuple(name for name in request.untrusted if name in request.inputs)
    plan = ("an outside agent",) if isinstance(request, RunRequest) and request.outside else ()
    return Untrusted(request=("the request",) if "request" in request.untrusted else (), inputs=inputs, plan=plan)


@serves(BEGIN)
async def begin(context: ActivityContext, given: RawInput) -> StartResult:
    if ending := await sealed_ending(context):
        return ending
    request = await read_request(
        context, RunRequest, {"request": given.input} if isinstance(given.input, str) else given.input
    )
    sender = await requester_of(context, request)
    if earlier := request.retry and await EarlierRun.of(context, request.retry):
        request = await earlier.request(request)
    plan = None if request.plan is None or earlier else await blocking(read_plan, request.plan)
    if plan and request.call:
        raise JalonError('give a "plan" or a "call", not both')
    if not (plan or earlier or request.call or request.request.strip()):
        raise JalonError('there is nothing to do: give a "request" or a "plan"')
    resolved = await (await ResolvedAgent.of(context.resources, request.agent, request.options, plan)).among_peers(
        context.resources
    )
    check_overrides(context, sender, context.resources.agent(request.agent)[1], resolved.agent)
    if earlier:
        resolved = replace(resolved, held_to=await earlier.policies())
    events = await first_events(context, resolved, request, plan, requester=earlier.requester if earlier else sender)
    if earlier and (choice := earlier.state.choice):  # its plan or its turns come with all else that it carries over
        events = events[0], ModeChosen(choice=choice)
    return await start_result(context, request, events)


async def first_events(
    context: ActivityContext,
    resolved: ResolvedAgent,
    request: RunRequest,
    plan: Plan | None,
    untrusted: Untrusted | None = None,
    requester: Requester | None = None,
) -> tuple[Event, ...]:
    """A run's first events. `untrusted` is what a parent says of a child's request."""
    text = request.request or (plan.goal if plan else request.call.tool if request.call else "")
    outside = request.call is not None or (request.outside and plan is not None)
    resolved = replace(resolved, models={}) if outside else resolved
    started = Started(
        run=context.run.id,
        root=None if context.run.root == context.run.id else context.run.root,
        thread=request.thread,
        title=title_of(text),
        request=context.keep(text),
        inputs=context.keep(request.inputs),
        untrusted=untrusted or untrusted_in(request, resolved),
        given=digests_of(request),
        requester=requester,
        setup=(await resolved.setup(context)).model_copy(update={"outside": outside}),
    )
    if call := request.call:
        return await call_events(context, started, call, resolved.tools.get(call.tool), request.context)
    if plan:
        supplied = ModeChosen(choice=ModeChoice(mode="orchestrated", reasons=("a plan was supplied",)))
        checked = await computed(partial(resolved.check, context.resources, plan, request.inputs))
        if checked.problems:
            return started, supplied, Stopping(status="failed", reason=str(Invalid(checked.problems[:50])))
        writes = outside and any(resolved.tools[step.tool].writes for step in checked.plan.steps if step.tool)
        if writes and (joined := await joining(context, started, request.context, digest_of(started.given))):
            return joined
        outline, layout = lay_out(checked.plan, resolved.tools, context.keep, None, {})
        outline = with_uses(outline, checked.plan) if started.untrusted else outline
        return started, supplied, PlanRevised(origin="supplied", outline=outline, layout=layout)
    choice = choose_mode(resolved.agent, text, inputs=len(request.inputs), tools=len(resolved.tools))
    if ("direct" if choice.mode == "direct" else "planner") in resolved.models:
        return started, ModeChosen(choice=choice)
    reason = "a request needs a model: set `model` in jalon.yaml or pass --model, or give a plan with --plan"
    return started, ModeChosen(choice=choice), Stopping(status="failed", reason=reason)


async def read_request(context: ActivityContext, kind: type[R], given: Json) -> R:
    try:
        request = kind.model_validate(given)
        if request.stored:
            request = kind.model_validate(given | await context.load(request.stored))
    except ValidationError as error:
        fields = ", ".join(name for name in kind.model_fields if name not in ("stored", "trace", "signature"))
        raise JalonError(f"the input is malformed ({faults_of(error)}): give one JSON object with {fields}") from None
    check_sizes(request)
    return request


async def start_result(context: ActivityContext, request: Request, events: tuple[Event, ...]) -> StartResult:
    """Ties the run from now on to this worker's store, and to a trace."""
    run = context.run
    trace = (request.trace or start_trace(run.id)) if run.id == run.root else run.trace
    if context.execution != run.origin:  # it was reset to its very beginning
        events += await forgotten_writes(context)
    thread = request.thread if isinstance(request, RunRequest) else None
    lock = next(each.setup.options.lock for each in events if isinstance(each, Started))
    ties = {"store": context.store.id, "trace": trace, "thread": thread, "lock": lock and lock_digest(lock)}
    first = request.retry and await first_run(context, request.retry)
    run = run.model_copy(update={"context": request.context, "first": first, **ties})
    started, *others = events
    # A plan that was refused is in no revision, and may do with tomorrow's tools.
    has_plan = any(isinstance(event, PlanRevised) for event in others)
    asked = request.model_dump(mode="json", exclude={*_RECORDED_ELSEWHERE, *(["plan"] if has_plan else [])})
    started = started.model_copy(update={"asked": context.keep(asked).reference(), "retry": request.retry})
    return StartResult(run=run, events=(started, *others))


def read_plan(plan: JsonObject | str) -> Plan:
    return parse_plan(plan) if isinstance(plan, str) else plan_from(plan)
