"""What a model does in a run besides planning: taking a turn, answering a step, filling in arguments, judging."""

from ...core.contracts.advice import ANSWER, EXTRACT, JUDGE, TURN, AboutCall, Advice, Consultation
from ...core.data import Json, JsonObject, to_json
from ...core.plans.plan import Plan, Step
from ...core.plans.references import ITEM, resolve
from ...core.plans.revisions import turn_outline
from ...core.runs.events import Concluded, Judged, TurnTaken
from ...core.runs.tasks import scope_of
from ...core.verdicts import Correction, Verdict
from ..job import Job
from ..models.critic import judge as ask_critic
from ..models.direct import Turn, take_turn
from ..models.steps import answer_step, extract_arguments
from ..serving import serves
from ..tools.context import BadArguments
from .binding import Resolver
from .consulting import consult
from .preparing import with_arguments
from .situation import Situation


@serves(TURN)
async def turn(job: Job, task: Consultation) -> Advice:
    now = await Situation.of(job)
    state, briefing = now.state, await now.briefing()
    transcript = await job.load(state.turns[-1].transcript) if state.turns else None
    results = [await now.view(node.id, node.tool, state.steps[node.id].outcome) for node in state.nodes]

    def read(taken: Turn) -> Advice:
        number = len(state.turns) + 1
        steps = (Step(id=f"turn{number}-{n}", tool=call.tool, args=call.args) for n, call in enumerate(taken.calls, 1))
        outline = turn_outline(Plan(steps=tuple(steps)), now.brief.tools, job.keep)
        event = TurnTaken(transcript=job.keep(taken.transcript).reference(), outline=outline, heard=len(state.messages))
        return Advice(events=(event,) if taken.calls else (event, Concluded(result=job.keep(taken.answer))))

    return await consult(
        job,
        task,
        "direct",
        state.setup.models.get("direct"),
        lambda line, past: take_turn(line, briefing, transcript, results, state.messages, past),
        read,
    )


@serves(ANSWER)
async def answer(job: Job, task: AboutCall) -> Advice:
    now = await Situation.of(job)
    step, values = await _step_in_scope(now, task)
    briefing, description, data = await now.briefing(), _description(step, values), _data(step, values)
    return await consult(
        job,
        task,
        "step",
        now.state.setup.models.get("step"),
        lambda line, past: answer_step(line, briefing, description, data, step.output, past),
        lambda output: Advice(value=job.keep(output)),
    )


@serves(EXTRACT)
async def extract(job: Job, task: AboutCall) -> Advice:
    now = await Situation.of(job)
    step, values = await _step_in_scope(now, task)
    briefing, spec, given = await now.briefing(), now.brief.tools[step.tool or ""], resolve(step.args or {}, values)
    description, data = _description(step, values), _data(step, values)
    advice = await consult(
        job,
        task,
        "step",
        now.state.setup.models.get("step"),
        lambda line, past: extract_arguments(line, briefing, spec, description, given, data, past),
        lambda args: Advice(value=job.keep(args)),
    )
    if advice.value is None:
        return advice
    try:
        return Advice(tries=advice.tries, call=await with_arguments(job, task.call, spec, await job.load(advice.value)))
    except BadArguments as error:  # the tool's own validators know more than its schema
        return Advice(tries=advice.tries, error=str(error))


@serves(JUDGE)
async def judge(job: Job, task: Consultation) -> Advice:
    now = await Situation.of(job)
    briefing, result = await now.briefing(with_steps=True), now.state.result and await job.load(now.state.result)

    def read(corrections: tuple[Correction, ...]) -> Advice:
        verdict = Verdict(status="failed" if corrections else "passed", corrections=corrections)
        return Advice(events=(Judged(verdict=verdict),))

    model = now.state.setup.models.get("critic")
    return await consult(job, task, "critic", model, lambda line, past: ask_critic(line, briefing, result, past), read)


async def _step_in_scope(now: Situation, task: AboutCall) -> tuple[Step, JsonObject]:
    call = task.call
    resolver = await Resolver.of(now.job, scope_of(now.state, now.state.steps[call.step].node.sources))
    item = {ITEM: await now.job.load(call.subject)} if call.subject else {}
    return resolver.steps[call.step], resolver.values | item


def _description(step: Step, values: JsonObject) -> str:
    filled: Json = resolve(step.description, values)
    return filled if isinstance(filled, str) else to_json(filled)


def _data(step: Step, values: JsonObject) -> JsonObject:
    """What the step depends on. What it refers to is in its description already."""
    return {name: values[name] for name in (*step.depends_on, ITEM) if name in values}
