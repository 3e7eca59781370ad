"""From a step of a plan to a tool with valid arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

from ...core.base.data import Json, JsonObject, clip
from ...core.base.errors import JalonError
from ...core.base.values import Value
from ...core.contracts.calls import Scope, ToolCall
from ...core.plans.plan import Step
from ...core.plans.references import INPUT, resolve
from ...core.runs.events import Started
from ...core.schemas.compatibility import incompatibility
from ...core.tree.agents import AgentRegistry
from ..runtime.context import ActivityContext, blocking
from ..secrets import masked
from ..tools.threads import computed
from ..tools.tool import BoundCall, Tool, ToolError
from ..tools.tracebacks import place_of


class Resolver:
    """A scope, loaded."""

    def __init__(self, steps: Mapping[str, Step], values: dict[str, Json], literal: bool) -> None:
        self.steps = steps
        self.values = values
        self._literal = literal

    @classmethod
    async def of(cls, context: ActivityContext, scope: Scope | None) -> "Resolver":
        if scope is None:
            return cls({}, {}, literal=True)
        plan, steps = await context.plan(scope.plan)
        values = await context.load_all(scope.sources)
        return cls(steps, values | {INPUT: plan.inputs | values.get(INPUT, {})}, scope.literal)

    def arguments(self, step: str, item: Mapping[str, Json] | None = None) -> JsonObject:
        args = self.steps[step].args or {}
        return args if self._literal else resolve(args, {**self.values, **item} if item else self.values)


async def pinned_tool(context: ActivityContext, name: str, digest: str | None) -> Tool:
    """The tool, if it is compatible with the one that the run started with."""
    if (tool := await context.resources.toolbox.get(name)) is None:
        raise JalonError(f'this worker has no tool "{name}": put it back, or start a new run')
    if tool.digest != digest and (reason := await _change_in(context, tool, digest)):
        raise JalonError(
            f'the tool "{name}" has changed since this run started ({reason}): put it back, or start a new run'
        )
    return tool


async def _change_in(context: ActivityContext, tool: Tool, digest: str | None) -> str | None:
    """The root's snapshot has the tools of every agent of its tree, as they were when it started."""
    if (kept := await _snapshot_of_root(context)) is None:
        return "its earlier form is not known"
    snapshot = await context.brief(kept)
    agents = AgentRegistry.model_validate(await context.load(snapshot.roster)).members if snapshot.roster else {}
    pinned = (tools.get(tool.name) for tools in (snapshot.tools, *(agent.tools for agent in agents.values())))
    old = next((spec for spec in pinned if spec and spec.digest == digest), None)
    return incompatibility(old, tool.spec) if old else "its earlier form is not known"


async def _snapshot_of_root(context: ActivityContext) -> Value | None:
    first = await blocking(context.store.journal.events, context.run.root, 0, 1)
    return Started.model_validate(first[0]).setup.brief if first else None


async def bind(context: ActivityContext, call: ToolCall, resolver: Resolver) -> tuple[Tool, BoundCall]:
    tool = await pinned_tool(context, call.tool, call.digest)
    args = await context.load(call.args) if call.args else await computed(lambda: resolver.arguments(call.step))
    return tool, await computed(lambda: tool.bind(args))


def explained(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):  # as a TaskGroup raises, whose own message names no cause
        return clip("; ".join(map(explained, cast(BaseExceptionGroup[BaseException], error).exceptions)))
    if isinstance(error, ToolError | JalonError):
        return clip(masked(str(error)))
    said = clip(masked(f"{type(error).__name__}: {error}").removesuffix(": "))
    return f"{said}, at {Path(place).name}" if (place := place_of(error)) else said
