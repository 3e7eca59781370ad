"""What a model is told about a run, and how that is put into words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...core.base.data import Json, JsonObject
from ...core.base.tools import ToolSpec
from ...core.config.settings import Agent
from ...core.plans.plan import Plan
from ...core.schemas.descriptions import descriptions_in, with_constraints_described
from ...core.schemas.output_schemas import simplified, type_of
from .excerpts import excerpt, excerpts

_DETAIL_CHARACTERS = 1_000
_LEAST_STEP_CHARACTERS = 200


@dataclass(frozen=True)
class StepView:
    """A step that has run, or was skipped."""

    id: str
    tool: str | None = None
    description: str = ""
    args: Json = None
    status: str = "completed"
    output: Json = None
    error: str | None = None

    @property
    def outcome(self) -> Json:
        if self.status == "completed":
            return self.output
        return f"{self.status}: {self.error}" if self.error else self.status


@dataclass(frozen=True)
class PromptContext:
    agent: Agent
    request: str
    tools: Mapping[str, ToolSpec]
    inputs: JsonObject
    steps: Sequence[StepView] = ()
    plan: Plan | None = None
    """The previous revision."""
    notes: Sequence[str] = ()
    """A person's feedback, edits, guidance and answers, and the calls that they left out."""
    approvals: Sequence[str] = ()
    """Who approved what."""
    corrections: Sequence[str] = ()
    """What the critic said of earlier attempts."""
    reason: str = ""
    """Why a new revision is wanted."""
    history: str = ""
    """The earlier messages of its thread."""
    history_for_plans: str = ""
    """The same for the planner and a plan's steps, without its untrusted parts under `hide_untrusted`."""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def section(title: str, body: str) -> str:
    return f"{title}:\n{body}" if body else ""


def agent_section(agent: Agent) -> str:
    return paragraphs(
        section("The agent's role", agent.role),
        section("The agent's goal", agent.goal),
        section("The agent's instructions", agent.instructions),
    )


def history_section(history: str) -> str:
    return section("Earlier in this conversation. It is over: use it only to understand the request", history)


def notes_section(notes: Sequence[str]) -> str:
    return list_section("What a person said during the run", notes)


def list_section(title: str, lines: Iterable[str]) -> str:
    return section(title, "\n".join(f"- {line}" for line in lines))


def data_section(title: str, data: JsonObject, room: int) -> str:
    lines = (f"{name}: {text}" for name, text in zip(data, excerpts(list(data.values()), room), strict=True))
    return section(title, excerpt("\n".join(lines), room + _DETAIL_CHARACTERS))


def steps_section(steps: Sequence[StepView], room: int) -> str:
    """The steps with their outcomes, in about `room` characters. Of very many, the last are shown."""
    shown = steps[-max(1, room // _LEAST_STEP_CHARACTERS) :]
    texts = excerpts([part for step in shown for part in (_heading(step), step.outcome)], room, newest=2 * bool(shown))
    lines = [f"{heading} -> {outcome}" for heading, outcome in zip(texts[::2], texts[1::2], strict=True)]
    if left_out := len(steps) - len(shown):
        lines.insert(0, f"[cut: {left_out:,} earlier steps]")
    return section("Steps that have run", "\n".join(lines))


def _heading(step: StepView) -> str:
    if step.tool is None:
        return f"{step.id}: {excerpt(step.description, _DETAIL_CHARACTERS)}"
    return f"{step.id}: {step.tool}({excerpt(step.args or '', _DETAIL_CHARACTERS)})"


def tools_section(tools: Iterable[ToolSpec]) -> str:
    """A local server never shows the reply's schema to the model, so this is all that it knows of the tools."""
    return section("Tools", "\n".join(map(_describe, tools)) or "(none)")


def _describe(tool: ToolSpec) -> str:
    shape = simplified(with_constraints_described(tool.described_parameters))
    lines = [f"- {tool.name}{' (writes)' if tool.writes else ''}: {' '.join(tool.description.split())}"]
    for name, field in shape.get("properties", {}).items():
        kind = type_of(field) + ("" if name in shape["required"] else ", optional")
        described = list(dict.fromkeys(descriptions_in(field, name)))
        lines.append(" ".join([f"    {name} ({kind})", *(text for path, text in described if path == name)]))
        lines += [f"      {path}: {text}" for path, text in described if path != name]
    if tool.returns:
        returned = simplified(tool.returns)
        fields = "".join(f"\n      {path}: {text}" for path, text in dict.fromkeys(descriptions_in(returned)) if path)
        lines.append(
            f"    returns {excerpt(type_of(returned), _DETAIL_CHARACTERS)}{excerpt(fields, _DETAIL_CHARACTERS)}"
        )
    return "\n".join(lines)
