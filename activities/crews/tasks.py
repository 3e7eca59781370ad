"""A crew's tasks: who takes one, what its agent is told, what the manager makes of it, and what they all come to."""

from dataclasses import dataclass

from ...core.base.data import Json, JsonObject, clip, to_json
from ...core.base.values import Value
from ...core.contracts.activities import Nothing, ValueResult
from ...core.contracts.crews import CLAIM, COMMISSION, GATHER, REVIEW, TaskInput
from ...core.contracts.model_calls import ModelCallResult
from ...core.contracts.tree import ChildSpec
from ...core.crews.crew import Crew, CrewTask
from ...core.crews.events import TaskClaimed, TaskReviewed
from ...core.crews.state import CrewState, TaskRecord
from ...core.policy.origins import joined
from ...core.schemas.output_schemas import record
from ...core.tree.agents import AgentRegistry
from ..models.excerpts import excerpt, excerpts
from ..models.prompt_context import agent_section, notes_section, paragraphs, section
from ..runs.model_calls import call_model
from ..runs.snapshot import RunSnapshot
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..tree.children import child_spec, registry_of

_VERDICT = record({"feedback": {"type": "string"}, "accepted": {"type": "boolean"}})


@dataclass(frozen=True)
class TaskSnapshot:
    now: RunSnapshot
    crew_state: CrewState
    crew: Crew
    roster: AgentRegistry
    record: TaskRecord
    written: CrewTask

    @classmethod
    async def of(cls, context: ActivityContext, about: TaskInput) -> "TaskSnapshot":
        now = await RunSnapshot.of(context)
        crew_state = now.state.crew
        assert crew_state
        crew = Crew.model_validate(await context.load(crew_state.formed.crew))
        return cls(now, crew_state, crew, await registry_of(now), crew_state.tasks[about.task], crew.work[about.task])

    @property
    def wording(self) -> str:
        schema = self.written.output
        return paragraphs(
            section("Task", self.written.description),
            section("Expected output", self.written.expected_output),
            section("The final answer is JSON that fits this schema", to_json(schema) if schema else ""),
        )

    def as_manager(self, prompt: str) -> str:
        manager = self.crew.manager
        return paragraphs(prompt, agent_section(self.roster.members[manager].agent) if manager else "")


@serves(CLAIM)
async def claim(context: ActivityContext, about: TaskInput) -> ModelCallResult:
    task = await TaskSnapshot.of(context, about)
    candidates, failed = task.crew_state.candidates(task.record), task.record.latest
    aside = f'"{task.record.agent}" failed and handed it over: ' if failed else ""
    if len(candidates) == 1:
        reason = f"{aside}no other agent can take it"
        return ModelCallResult(
            events=(TaskClaimed(task=about.task, agent=candidates[0], by="elimination", reason=reason),)
        )
    members = [task.roster.members[name] for name in candidates]
    question = paragraphs(
        section(
            "Agents", "\n".join(f"- {m.summary}; tools: {clip(', '.join(m.tools), 300) or 'none'}" for m in members)
        ),
        section("Suggested agent", task.written.agent or "") if task.written.agent in candidates else "",
        task.wording,
    )
    schema = record({"agent": {"enum": candidates}, "reason": {"type": "string"}})

    def read(pick: JsonObject) -> ModelCallResult:
        by, reason = "manager" if task.crew.manager else "model", clip(aside + pick["reason"], 1_000)
        return ModelCallResult(events=(TaskClaimed(task=about.task, agent=pick["agent"], by=by, reason=reason),))

    if not (model := task.now.state.setup.models.get("planner")):
        return ModelCallResult(error="no model is set for the planner")
    system = task.as_manager(context.resources.models.prompts.claim)
    return await call_model(
        context, about, "planner", model, lambda line, past: line.structured(system, question, schema, past), read
    )


@serves(REVIEW)
async def review(context: ActivityContext, about: TaskInput) -> ModelCallResult:
    task = await TaskSnapshot.of(context, about)
    output, guidance = await load_output(context, task.record.output), notes_section(task.now.state.guidance)

    def read(found: JsonObject) -> ModelCallResult:
        verdict, feedback = "accepted" if found["accepted"] else "rejected", clip(found["feedback"].strip())
        return ModelCallResult(
            events=(TaskReviewed(task=about.task, by="manager", verdict=verdict, feedback=feedback),)
        )

    if not (model := task.now.state.setup.models.get("critic")):
        return ModelCallResult(error="no model is set for the critic")
    system = task.as_manager(context.resources.models.prompts.review)
    question = paragraphs(
        task.wording,
        guidance,
        section("Output", excerpt(output, context.resources.models.output_characters) or "(nothing)"),
    )
    return await call_model(
        context, about, "critic", model, lambda line, past: line.structured(system, question, _VERDICT, past), read
    )


@serves(COMMISSION)
async def commission_task(context: ActivityContext, about: TaskInput) -> ChildSpec:
    task = await TaskSnapshot.of(context, about)
    state, handovers = task.now.state, len(task.record.claims) - 1
    results = {name: each.result for name, each in task.crew_state.tasks.items() if each.result}
    names = task.crew.seen_by(about.task, results)
    outputs = excerpts(
        [await load_output(context, results[name].output) for name in names],
        context.resources.models.output_characters,
    )
    request = paragraphs(
        section("The crew's goal", task.crew.goal) if task.crew.tasks else "",
        *(section(f'Output of the task "{name}"', output) for name, output in zip(names, outputs, strict=True)),
        await _last_attempt(context, task.record),
        notes_section(state.guidance),
        task.wording,
    )
    return await child_spec(
        task.now,
        task.roster,
        task.roster.members[task.record.agent or ""],
        request,
        task.written.description,
        state.writes.under([*task.record.earlier_runs, *task.record.runs]),
        joined(state.policy.origins.everything if state.policy else (), task.crew_state.origins_of(task.record, names)),
        how="delegation" if handovers else "task",
        task=about.task,
        levels=handovers,
    )


@serves(GATHER)
async def gather(context: ActivityContext, _: Nothing) -> ValueResult:
    """The outputs that no later task has taken up or, if the crew fell short, all that was finished."""
    state = await context.state()
    assert state.crew and state.stop
    tasks, whole = state.crew.tasks, state.stop.status == "completed"
    needed = {name for task in tasks.values() for name in task.outline.dependencies}
    needed |= {name for name, task in tasks.items() if task.edges and task.edges[-1].to}
    outputs: dict[str, Json] = {}
    for name, task in tasks.items():
        if task.result and not (whole and name in needed):
            outputs[name] = await load_output(context, task.result.output)
        if task.status != "completed":
            for part in state.tree.finished_under(each.child for each in task.attempts if each.visit == task.visits):
                outputs[f"{name} (unfinished), from {part.start.agent}: {part.start.title}"] = await load_output(
                    context, part.end and part.end.output
                )
    if whole and len(outputs) == 1:
        return ValueResult(value=context.keep(*outputs.values()))
    return ValueResult(
        value=context.keep(paragraphs(*(f"## {name}\n\n{_text(each)}" for name, each in outputs.items())) or None)
    )


async def load_output(context: ActivityContext, output: Value | None) -> Json:
    return await context.load(output) if output else None


def _text(output: Json) -> str:
    return output if isinstance(output, str) else to_json(output)


async def _last_attempt(context: ActivityContext, task: TaskRecord) -> str:
    if not (end := task.latest):
        return ""
    if end.status != "completed":
        return section("Another agent tried this task, and failed", end.reason or end.status)
    feedback = "\n".join(
        f"- {each.feedback or 'no reason was given'}" for each in task.reviews_of_visit if each.verdict == "rejected"
    )
    return paragraphs(
        section("Your last output", excerpt(await load_output(context, task.output))),
        section("Why it was sent back", feedback),
    )
