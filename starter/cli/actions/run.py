"""`jalon run`: refuses what cannot work before anything is started, then starts the run and follows it."""

from collections.abc import Sequence
from pathlib import Path

from ....core.base.data import JsonObject
from ....core.base.errors import Invalid, JalonError
from ....core.config.settings import Options
from ....core.plans.plan import Plan
from ....core.runs.requests import check_run_id
from ....worker.configuration import load_project
from ....worker.plugin import JalonPlugin
from ...client.handle import RunHandle
from ...client.jalon import Jalon
from ..arguments import read_plan
from ..follow.follow import FollowOptions, follow
from .check import warn, with_advice
from .crew import crew_in


async def start_run(
    config: Path | None,
    request: str,
    file: Path | None,
    flags: FollowOptions,
    *,
    agent: str | None,
    inputs: JsonObject,
    context: JsonObject,
    untrusted: Sequence[str],
    run_id: str | None,
    by: str | None,
    thread: str | None,
    options: JsonObject,
) -> int:
    project, plan = load_project(config), _plan(request, file)
    if run_id is not None:
        check_run_id(run_id)

    async def vet(plugin: JalonPlugin) -> None:
        if plan is None:
            return require_model(plugin, agent, Options(**options))
        checked, _ = await plugin.check(plan, agent, inputs, Options(**options))
        if checked.problems:
            raise Invalid(with_advice(checked.problems, project))
        warn(checked.warnings)

    async def begin(jalon: Jalon) -> RunHandle:
        return await jalon.start(
            request,
            plan=plan,
            agent=agent,
            thread=thread,
            inputs=inputs,
            context=context,
            id=run_id,
            untrusted=untrusted,
            by=by,
            **options,
        )

    return await follow(project, begin, flags, vet=vet)


def require_model(plugin: JalonPlugin, agent: str | None, options: Options) -> None:
    cast = plugin.resources.agent(agent)[1].given(options)
    if not any(plugin.models.name(role, cast.model) for role in ("planner", "direct")):
        raise JalonError("a request needs a model: pass --model, or set `model` in jalon.yaml; --plan needs none")


def _plan(request: str, file: Path | None) -> Plan | None:
    if file:
        try:
            return read_plan(file)
        except Invalid:
            if crew_in(file):
                raise JalonError(f"{file} is a crew, and not a plan: run it with `jalon crew {file}`") from None
            raise
    if not request.strip():
        raise JalonError('give a request, as in `jalon run "Refund order 1042"`, or a plan file with --plan FILE')
    if request.lower().endswith((".yaml", ".yml", ".json")) and len(request.split()) == 1:
        raise JalonError(f"a request is words for a model. To run that file, write `jalon run --plan {request}`")
    return None
