"""From a step of a plan to a tool with valid arguments."""

from collections.abc import Mapping
from pathlib import Path

from ...core.contracts.calls import Call, Scope
from ...core.data import Json, JsonObject, clip
from ...core.errors import JalonError
from ...core.plans.plan import Step
from ...core.plans.references import INPUT, resolve
from ..job import Job
from ..tools.places import place_of
from ..tools.tool import Bound, Tool, ToolError


class Resolver:
    """A scope, loaded."""

    def __init__(self, steps: Mapping[str, Step], values: dict[str, Json], literal: bool) -> None:
        self.steps = steps
        self.values = values
        self._literal = literal

    @classmethod
    async def of(cls, job: Job, scope: Scope | None) -> "Resolver":
        if scope is None:
            return cls({}, {}, literal=True)
        plan, steps = await job.plan(scope.plan)
        values = await job.load_all(scope.sources)
        return cls(steps, values | {INPUT: plan.inputs | values.get(INPUT, {})}, scope.literal)

    def arguments(self, step: str, item: Mapping[str, Json] | None = None) -> JsonObject:
        args = self.steps[step].args or {}
        return args if self._literal else resolve(args, {**self.values, **item} if item else self.values)


async def pinned_tool(job: Job, name: str, digest: str | None) -> Tool:
    """The tool, if it is still the one that the run started with."""
    if (tool := await job.site.toolbox.get(name)) is None:
        raise JalonError(f'this worker has no tool "{name}": put it back, or start a new run')
    if tool.digest != digest:
        raise JalonError(f'the tool "{name}" has changed since this run started, so it was not called: start a new run')
    return tool


async def bind(job: Job, call: Call, resolver: Resolver) -> tuple[Tool, Bound]:
    tool = await pinned_tool(job, call.tool, call.digest)
    return tool, tool.bind(await job.load(call.args) if call.args else resolver.arguments(call.step))


def explained(error: BaseException) -> str:
    if isinstance(error, ToolError | JalonError):
        return clip(str(error))
    said = clip(f"{type(error).__name__}: {error}".removesuffix(": "))
    return f"{said}, at {Path(place).name}" if (place := place_of(error)) else said
