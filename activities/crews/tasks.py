"""A crew's tasks: who takes one, what its agent is told, what the manager makes of it, and what they all come to."""

from dataclasses import dataclass

from ...core.contracts.advice import Advice
from ...core.contracts.crews import CLAIM, COMMISSION, GATHER, REVIEW, AboutTask, Commission
from ...core.contracts.operations import Kept, Nothing
from ...core.crews.board import Board, TaskRecord
from ...core.crews.crew import Crew, CrewTask
from ...core.crews.events import TaskClaimed, TaskReviewed
from ...core.crews.roster import Roster
from ...core.data import Json, JsonObject, clip, to_json
from ...core.grammar import record
from ...core.runs.events import ChildEnded
from ..job import Job
from ..models.briefing import agent_section, notes_section, paragraphs, section
from ..models.excerpts import PROMPT_CHARACTERS, excerpt, excerpts
from ..runs.consulting import consult
from ..runs.situation import Situation
from ..serving import serves
from .commissions import commission, roster_of

_VERDICT = record({"feedback": {"type": "string"}, "accepted": {"type": "boolean"}})


@dataclass(frozen=True)
class _Task:
    now: Situation
    board: Board
    crew: Crew
    roster: Roster
    record: TaskRecord
    written: CrewTask

    @classmethod
    async def of(cls, job: Job, about: AboutTask) -> "_Task":
        now = await Situation.of(job)
        board = now.state.board
        assert board
        crew = Crew.model_validate(await job.load(board.formed.crew))
        return cls(now, board, crew, await roster_of(now), board.tasks[about.task], crew.work[about.task])

    @property
    def wording(self) -> str:
        return paragraphs(
            section("Task", self.written.description), section("Expected output", self.written.expected_output)
        )

    def as_manager(self, prompt: str) -> str:
        manager = self.crew.manager
        return paragraphs(prompt, agent_section(self.roster.members[manager].agent) if manager else "")


@serves(CLAIM)
async def claim(job: Job, about: AboutTask) -> Advice:
    task = await _Task.of(job, about)
    candidates, failed = task.board.candidates(task.record), task.record.latest
    aside = f'"{task.record.agent}" failed and handed it over: ' if failed else ""
    if len(candidates) == 1:
        reason = f"{aside}no other agent can take it"
        return Advice(events=(TaskClaimed(task=about.task, agent=candidates[0], by="elimination", reason=reason),))
    members = [task.roster.members[name] for name in candidates]
    question = paragraphs(
        section(
            "Agents", "\n".join(f"- {m.summary}; tools: {clip(', '.join(m.tools), 300) or 'none'}" for m in members)
        ),
        section("Suggested agent", task.written.agent or "") if task.written.agent in candidates else "",
        task.wording,
    )
    schema = record({"agent": {"enum": candidates}, "reason": {"type": "string"}})

    def read(pick: JsonObject) -> Advice:
        by, reason = "manager" if task.crew.manager else "model", clip(aside + pick["reason"], 1_000)
        return Advice(events=(TaskClaimed(task=about.task, agent=pick["agent"], by=by, reason=reason),))

    if not (model := task.now.state.setup.models.get("planner")):
        return Advice(error="no model is set for the planner")
    system = task.as_manager(job.site.models.prompts.claim)
    return await consult(
        job, about, "planner", model, lambda line, past: line.structured(system, question, schema, past), read
    )


@serves(REVIEW)
async def review(job: Job, about: AboutTask) -> Advice:
    task = await _Task.of(job, about)
    output, guidance = await _output(job, task.record.latest), notes_section(task.now.state.guidance)

    def read(found: JsonObject) -> Advice:
        verdict, feedback = "accepted" if found["accepted"] else "rejected", clip(found["feedback"].strip())
        return Advice(events=(TaskReviewed(task=about.task, by="manager", verdict=verdict, feedback=feedback),))

    if not (model := task.now.state.setup.models.get("critic")):
        return Advice(error="no model is set for the critic")
    system = task.as_manager(job.site.models.prompts.review)
    question = paragraphs(task.wording, guidance, section("Output", excerpt(output, PROMPT_CHARACTERS) or "(nothing)"))
    return await consult(
        job, about, "critic", model, lambda line, past: line.structured(system, question, _VERDICT, past), read
    )


@serves(COMMISSION)
async def commission_task(job: Job, about: AboutTask) -> Commission:
    task = await _Task.of(job, about)
    state, names, handovers = task.now.state, task.written.dependencies, len(task.record.claims) - 1
    outputs = excerpts([await _output(job, task.board.tasks[name].latest) for name in names], PROMPT_CHARACTERS)
    request = paragraphs(
        section("The crew's goal", task.crew.goal) if task.crew.tasks else "",
        *(section(f'Output of the task "{name}"', output) for name, output in zip(names, outputs, strict=True)),
        await _last_attempt(job, task.record),
        notes_section(state.guidance),
        task.wording,
    )
    return await commission(
        task.now,
        task.roster,
        task.roster.members[task.record.agent or ""],
        request,
        task.written.description,
        task.record.writes(state.writes),
        how="delegation" if handovers else "task",
        task=about.task,
        levels=handovers,
    )


@serves(GATHER)
async def gather(job: Job, _: Nothing) -> Kept:
    """The outputs that no later task has taken up or, if the crew fell short, all that was finished."""
    state = await job.state()
    assert state.board and state.stop
    tasks, whole = state.board.tasks, state.stop.status == "completed"
    needed = {name for task in tasks.values() for name in task.outline.dependencies}
    outputs: dict[str, Json] = {}
    for name, task in tasks.items():
        if task.status == "completed" and not (whole and name in needed):
            outputs[name] = await _output(job, task.latest)
        elif task.status != "completed":
            for part in state.tree.finished_under(attempt.child for attempt in task.attempts):
                outputs[f"{name} (unfinished), from {part.start.agent}: {part.start.title}"] = await _output(
                    job, part.end
                )
    if whole and len(outputs) == 1:
        return Kept(value=job.keep(*outputs.values()))
    return Kept(value=job.keep(paragraphs(*(f"## {name}\n\n{_text(each)}" for name, each in outputs.items())) or None))


async def _output(job: Job, end: ChildEnded | None) -> Json:
    return await job.load(end.output) if end and end.output else None


def _text(output: Json) -> str:
    return output if isinstance(output, str) else to_json(output)


async def _last_attempt(job: Job, task: TaskRecord) -> str:
    if not (end := task.latest):
        return ""
    if end.status != "completed":
        return section("Another agent tried this task, and failed", end.reason or end.status)
    feedback = "\n".join(
        f"- {each.feedback or 'no reason was given'}" for each in task.reviews if each.verdict == "rejected"
    )
    return paragraphs(
        section("Your last output", excerpt(await _output(job, end))), section("Why it was sent back", feedback)
    )
