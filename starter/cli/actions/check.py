"""Holds a plan file against a project's tools, with no server and no store."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ....activities.calls.offline import foresee
from ....core.approvals.shown import PlannedCall
from ....core.base.data import JsonObject
from ....core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ....core.base.tools import ToolSpec
from ....core.config.settings import Options
from ....core.contracts.workflows import RunRequest
from ....core.plans.graph import levels, mermaid
from ....core.plans.plan import Plan
from ....core.plans.reading import plan_data
from ....worker.configuration import Project
from ....worker.plugin import JalonPlugin
from ..arguments import read_plan
from ..output import complain, say, show, show_json, stdout_reserved, tell
from ..views.decisions import decisions_view
from ..views.plans import Marks, plan_view
from ..views.text import BLANK, line


@dataclass(frozen=True)
class PlanCheck:
    file: Path
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...] = ()
    plan: Plan | None = None
    """Set when there is no problem."""
    tools: Mapping[str, ToolSpec] = field(default_factory=dict[str, ToolSpec])
    inputs: JsonObject | None = None
    decisions: tuple[PlannedCall, ...] = ()
    """Of the calls that a policy has a say in."""


async def check_file(
    file: Path,
    project: Project,
    agent: str | None,
    inputs: JsonObject | None,
    options: JsonObject,
    context: JsonObject,
    untrusted: Sequence[str],
) -> PlanCheck:
    try:
        plan = read_plan(file)
    except Invalid as error:
        return PlanCheck(file, error.problems)
    async with plugin_of(project) as plugin:
        checked, tools = await plugin.check(plan, agent, inputs, Options(**options))
        decisions: list[PlannedCall] = []
        if not checked.problems and (plugin.resources.agent(agent)[1].policy or untrusted):
            given = RunRequest(
                agent=agent,
                inputs=inputs or {},
                options=Options(**options),
                context=context,
                untrusted=tuple(untrusted),
            )
            foreseen = await foresee(plugin.resources, given, checked.plan)
            decisions = [call for call in foreseen if call.writes or call.origins or call.decision != "allow"]
    problems = with_advice(checked.problems, project)
    return PlanCheck(
        file, problems, checked.warnings, None if problems else checked.plan, tools, inputs, tuple(decisions)
    )


def with_advice(problems: tuple[Problem, ...], project: Project) -> tuple[Problem, ...]:
    """Every tool is unknown to someone who is in the wrong folder."""
    if project.file or not problems:
        return problems
    return *problems, Problem(message="there is no jalon.yaml here to name tools: give the project's folder with -c")


def show_check(findings: PlanCheck, *, as_mermaid: bool, as_json: bool) -> None:
    plan, tools = findings.plan, findings.tools
    layout = [[step.id for step in level] for level in levels(plan)] if plan else []
    writes = [step.id for step in plan.steps if step.tool and tools[step.tool].writes] if plan else []
    if as_json:
        found = {"ok": plan is not None, "problems": findings.problems, "warnings": findings.warnings}
        drawn = {"mermaid": mermaid(plan, tools)} if plan and as_mermaid else {}
        show_json(
            found
            | {"plan": plan and plan_data(plan), "levels": layout, "writes": writes, "decisions": findings.decisions}
            | drawn
        )
    elif plan is None:
        complain(Invalid(findings.problems))
    elif as_mermaid:
        print(mermaid(plan, tools))
    else:
        marks = Marks(writes=set(writes), no_undo={name for name, tool in tools.items() if not tool.has_undo})
        show(plan_view(plan_data(plan), layout, marks, findings.inputs))
        if findings.decisions:
            show(
                [
                    BLANK,
                    line(("What would be decided", "bold"), indent=2),
                    *decisions_view(findings.decisions, arguments=False),
                ]
            )
    if not as_json:
        warn(findings.warnings)
        if plan:
            say(("✓ ", "green"), f"{findings.file} is valid")


def warn(warnings: tuple[Problem, ...]) -> None:
    tell(line(("warning: ", "bold yellow"), str(warning)) for warning in warnings)


async def list_tools(project: Project, agent: str | None) -> tuple[list[ToolSpec], list[str]]:
    """The tools of that agent or of any, and the names of the others."""
    if agent is not None and agent not in project.agents:
        advice = did_you_mean(agent, project.agents) or f" (there is {', '.join(project.agents)})"
        raise JalonError(f'unknown agent "{agent}"{advice}')
    granted: dict[str, ToolSpec] = {}
    async with plugin_of(project) as plugin:
        for name in [agent] if agent else project.agents:
            granted |= await plugin.resources.tools_of(name, project.agents[name])
        return list(granted.values()), [name for name in plugin.toolbox.names() if name not in granted]


@asynccontextmanager
async def plugin_of(project: Project) -> AsyncGenerator[JalonPlugin]:
    with stdout_reserved():
        plugin = JalonPlugin.from_config(project)
        try:
            yield plugin
        finally:
            await plugin.toolbox.close()
