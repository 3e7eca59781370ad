"""What a model does in a run besides planning: taking a turn, answering a step, filling in arguments, judging."""

from ...core.base.data import Json, JsonObject, to_json
from ...core.contracts.model_calls import ANSWER, EXTRACT, JUDGE, TURN, ModelCallInput, ModelCallResult, StepModelInput
from ...core.plans.plan import Plan, Step
from ...core.plans.references import ITEM, resolve
from ...core.plans.revisions import turn_outline
from ...core.policy.uses import with_uses
from ...core.runs.activity_inputs import scope_of
from ...core.runs.events import Concluded, Judged, TurnTaken
from ...core.runs.verdicts import Correction, Verdict
from ..calls.binding import Resolver
from ..calls.preparing import with_arguments
from ..models.critic import judge as ask_critic
from ..models.direct import Turn, load_transcript, take_turn
from ..models.steps import answer_step, extract_arguments
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..tools.context import BadArguments
from ..tools.threads import computed
from .drafting import answer_field, drafting
from .model_calls import call_model
from .snapshot import RunSnapshot


@serves(TURN)
async def turn(context: ActivityContext, task: ModelCallInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    state, prompt_context = now.state, await now.prompt_context()
    transcript = await load_transcript([each.transcript for each in state.turns], context.load_all)
    results = [await now.view(node.id, node.tool, state.steps[node.id].outcome) for node in state.nodes]
    messages = await now.messages()

    def read(taken: Turn) -> ModelCallResult:
        number = len(state.turns) + 1
        steps = (Step(id=f"turn{number}-{n}", tool=call.tool, args=call.args) for n, call in enumerate(taken.calls, 1))
        outline = turn_outline(calls := Plan(steps=tuple(steps)), now.brief.tools, context.keep)
        outline = with_uses(outline, calls) if state.policy else outline
        event = TurnTaken(
            transcript=context.keep(taken.transcript).reference(), outline=outline, heard=len(state.messages)
        )
        return ModelCallResult(
            events=(event,) if taken.calls else (event, Concluded(result=context.keep(taken.answer)))
        )

    async with drafting(context, state, answer_field if now.brief.agent.tool_calling == "schema" else str) as so_far:
        return await call_model(
            context,
            task,
            "direct",
            state.setup.models.get("direct"),
            lambda line, past: take_turn(line, prompt_context, transcript, results, messages, past),
            read,
            so_far,
        )


@serves(ANSWER)
async def answer(context: ActivityContext, task: StepModelInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    step, values = await _step_in_scope(now, task)
    prompt_context, description, data = (
        await now.prompt_context(),
        await _description(step, values),
        _data(step, values),
    )
    return await call_model(
        context,
        task,
        "step",
        now.state.setup.models.get("step"),
        lambda line, past: answer_step(line, prompt_context, description, data, step.output, past),
        lambda output: ModelCallResult(value=context.keep(output)),
    )


@serves(EXTRACT)
async def extract(context: ActivityContext, task: StepModelInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    step, values = await _step_in_scope(now, task)
    prompt_context, spec, given = (
        await now.prompt_context(),
        now.brief.tools[step.tool or ""],
        await computed(lambda: resolve(step.args or {}, values)),
    )
    description, data = await _description(step, values), _data(step, values)
    advice = await call_model(
        context,
        task,
        "step",
        now.state.setup.models.get("step"),
        lambda line, past: extract_arguments(line, prompt_context, spec, description, given, data, past),
        lambda args: ModelCallResult(value=context.keep(args)),
    )
    if advice.value is None:
        return advice
    # A sensitive argument has the origins of what the plan wrote for it, so the model may not mend it.
    fixed = {name: given[name] for name in spec.sensitive or () if name in given and now.state.policy}
    try:
        args = await context.load(advice.value) | fixed
        return ModelCallResult(tries=advice.tries, call=await with_arguments(context, task.call, spec, args))
    except BadArguments as error:  # the tool's own validators know more than its schema
        return ModelCallResult(tries=advice.tries, error=str(error))


@serves(JUDGE)
async def judge(context: ActivityContext, task: ModelCallInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    prompt_context, result = (
        await now.prompt_context(with_steps=True),
        now.state.result and await context.load(now.state.result),
    )

    def read(corrections: tuple[Correction, ...]) -> ModelCallResult:
        verdict = Verdict(status="failed" if corrections else "passed", corrections=corrections)
        return ModelCallResult(events=(Judged(verdict=verdict),))

    model = now.state.setup.models.get("critic")
    return await call_model(
        context, task, "critic", model, lambda line, past: ask_critic(line, prompt_context, result, past), read
    )


async def _step_in_scope(now: RunSnapshot, task: StepModelInput) -> tuple[Step, JsonObject]:
    call = task.call
    resolver = await Resolver.of(now.context, scope_of(now.state, now.state.steps[call.step].node.sources))
    item = {ITEM: await now.context.load(call.subject)} if call.subject else {}
    return resolver.steps[call.step], resolver.values | item


async def _description(step: Step, values: JsonObject) -> str:
    filled: Json = await computed(lambda: resolve(step.description, values))
    return filled if isinstance(filled, str) else to_json(filled)


def _data(step: Step, values: JsonObject) -> JsonObject:
    """What the step depends on. What it refers to is in its description already."""
    return {name: values[name] for name in (*step.depends_on, ITEM) if name in values}
