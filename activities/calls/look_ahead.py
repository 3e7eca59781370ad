"""Looking at the steps that have yet to run: to describe them at a gate, and to find one that is sure to fail."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...core.approvals.shown import PlannedCall, ShownValues
from ...core.base.data import Json, JsonObject, clip, to_json
from ...core.base.errors import JalonError
from ...core.base.tools import ToolSpec
from ...core.contracts.calls import CHECK_STEPS, DESCRIBE_CALLS, CallsAhead, LookAhead, StepAhead, StepFault
from ...core.plans.expressions import ITEM
from ...core.plans.partial import known_condition, partly_resolved, reference_digests
from ...core.plans.plan import Step
from ...core.runs.calls import PreparedCall, call_id
from ...core.schemas.canonical import same
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..store.store import StoreUnavailable
from ..tools.threads import computed
from ..tools.tool import BoundCall, Tool, ToolError
from .binding import Resolver, explained, pinned_tool
from .preparing import HOOK_SECONDS, SENTENCE_CHARACTERS, items_of, preview_of

_HOOKS_AT_ONCE = 10


@dataclass
class _Ahead:
    call: PlannedCall
    bound: BoundCall | None = None
    certain: bool = True
    """Its problem, if it has one, does not depend on a condition that may yet be false."""


@serves(CHECK_STEPS)
async def check_steps(context: ActivityContext, task: LookAhead) -> StepFault:
    steps = await _Steps.of(context, task, insists=True)
    for wanted in task.steps:
        if not wanted.tolerant:
            async for ahead in steps.calls(wanted):
                if (problem := ahead.call.problem) and ahead.certain:
                    item = "" if ahead.call.item is None else f"item {ahead.call.item}: "
                    return StepFault(step=wanted.step, error=clip(item + problem))
    return StepFault()


@serves(DESCRIBE_CALLS)
async def describe_calls(context: ActivityContext, task: LookAhead) -> CallsAhead:
    steps, reusable, slots = await _Steps.of(context, task), Counter(task.reusable), asyncio.Semaphore(_HOOKS_AT_ONCE)
    earlier = {each.earlier.digest: each.earlier for each in task.steps if each.earlier}
    before = {
        digest: {call["source"]: call.get("args") for call in calls if "item" not in call}
        for digest, calls in (await context.load_all(earlier)).items()
    }
    planned: list[_Ahead] = []
    shown: dict[str, ShownValues] = {}
    for wanted in task.steps:
        async for ahead in steps.calls(wanted):
            call = ahead.call
            was = before[wanted.earlier.digest].get(call.source) if wanted.earlier and call.item is None else None
            reused = reusable[call.fingerprint or ""] > 0
            reusable[call.fingerprint or ""] -= reused
            ahead.call = call.model_copy(update={"reused": reused, "was": None if same(was, call.args) else was})
            planned.append(ahead)
            if values := await computed(partial(steps.shown_values, wanted, call)):
                shown[wanted.fingerprint] = values

    async def with_hooks(ahead: _Ahead) -> Json:
        call, bound = ahead.call, ahead.bound
        if bound and (call.writes or bound.spec.confirm) and not call.reused:
            async with slots:
                preview = call.preview or await preview_of(context, bound)
                refusal = await _refusal(context, bound) if call.writes else None
            call = call.model_copy(update={"preview": preview, "refusal": refusal})
        return call.model_dump(mode="json", exclude_defaults=True)

    described = await asyncio.gather(*map(with_hooks, planned))
    return CallsAhead(planned=await context.keep_off_loop(described), shown=tuple(shown.values()))


async def _refusal(context: ActivityContext, bound: BoundCall) -> str | None:
    try:
        async with asyncio.timeout(HOOK_SECONDS):
            await bound.precondition(context.tool_context("preview"))
    except Exception as error:
        return clip(explained(error), SENTENCE_CHARACTERS)
    return None


@dataclass(frozen=True)
class _Steps:
    context: ActivityContext
    task: LookAhead
    resolver: Resolver
    tools: Mapping[str, ToolSpec]
    insists: bool
    """An MCP server that is out of reach is tried again. A gate does not wait for that."""

    @classmethod
    async def of(cls, context: ActivityContext, task: LookAhead, *, insists: bool = False) -> "_Steps":
        tools = (await context.brief(task.brief)).tools
        return cls(context, task, await Resolver.of(context, task.scope), tools, insists)

    def shown_values(self, wanted: StepAhead, call: PlannedCall) -> ShownValues | None:
        step = self.resolver.steps[wanted.step]
        if call.writes and step.for_each is None and not self.task.scope.literal:
            with suppress(JalonError):  # the gate shows this as the call's problem, and no value
                if references := reference_digests(step, self.resolver.values):
                    return ShownValues(step=wanted.fingerprint, references=references, call=call.fingerprint)
        return None

    async def calls(self, wanted: StepAhead) -> AsyncIterator[_Ahead]:
        await asyncio.sleep(0)  # a plan may have thousands of steps, and the worker has other runs
        step = self.resolver.steps[wanted.step]
        spec = self.tools[step.tool or ""]
        blank = PlannedCall(id=step.id, step=step.id, tool=spec.name, writes=spec.writes, source=wanted.fingerprint)
        try:
            items = await computed(partial(self._items, step)) if wanted.calls is None else None
            if items == []:
                yield _Ahead(blank.model_copy(update={"skipped": True}))
                return
            tool = None if spec.in_workflow else await pinned_tool(self.context, spec.name, spec.digest)
        except StoreUnavailable:
            raise
        except (JalonError, ToolError) as error:
            if isinstance(error, ToolError) and error.retry and self.insists:
                raise
            yield _Ahead(blank.model_copy(update={"args": step.args, "problem": explained(error)}))
            return
        for call in wanted.calls or ():
            yield await self._prepared(blank, step, tool, call)
        for position, item in enumerate(items or ()):
            numbered = {"id": call_id(step.id, position), "item": position} if ITEM in item else {}
            call, scope = blank.model_copy(update=numbered), self.resolver.values | item
            await asyncio.sleep(0)
            yield await computed(partial(self._foreseen, call, step, tool, scope, wanted))

    def _items(self, step: Step) -> list[JsonObject]:
        """What each call adds to the scope. One empty item stands for a list that is not known yet."""
        values = self.resolver.values
        if step.for_each is not None and partly_resolved(step.for_each, values).awaited:
            return [{}] if known_condition(step, values) is not False else []
        return [item for item in items_of(step, values) if known_condition(step, values | item) is not False]

    async def _prepared(self, blank: PlannedCall, step: Step, tool: Tool | None, call: PreparedCall) -> _Ahead:
        args: Json = call.args and await self.context.load(call.args)
        known = call.model_dump(include={"item", "preview", "fingerprint"}) | {"id": call.id, "args": args}
        described = await computed(partial(self._described, step, self.resolver.values))
        ahead = _Ahead(blank.model_copy(update=known | described))
        try:
            ahead.bound = await computed(partial(tool.bind, args)) if tool and args is not None else None
        except JalonError as error:
            ahead.call = ahead.call.model_copy(update={"problem": explained(error)})
        return ahead

    def _foreseen(
        self, call: PlannedCall, step: Step, tool: Tool | None, scope: JsonObject, wanted: StepAhead
    ) -> _Ahead:
        undecided, unlisted = known_condition(step, scope) is None, step.for_each is not None and ITEM not in scope
        said: JsonObject = {"when": step.when if undecided else None, "args": step.args, **self._described(step, scope)}
        if unlisted:
            said["for_each"] = step.for_each if isinstance(step.for_each, str) else to_json(step.for_each)
        bound = None
        try:
            args, unknown = _arguments(step, scope)
            if wanted.extracted:
                names = self.tools[call.tool].parameters.get("properties", ())
                unknown |= {name: "filled in by a model" for name in names if name not in args}
            said |= {"args": args, "unknown": unknown}
            if tool:
                bound = tool.bind_some(args, unknown) if unknown else tool.bind(args)
                said |= {"args": args | bound.args, "fingerprint": None if unknown else bound.fingerprint}
        except JalonError as error:
            said["problem"] = explained(error)
        certain = not (undecided or unlisted) or not partly_resolved(step.args, {}).awaited
        return _Ahead(call.model_copy(update=said), bound, certain)

    def _described(self, step: Step, scope: JsonObject) -> JsonObject:
        words: Json = step.description
        with suppress(JalonError):
            words = partly_resolved(words, scope).value
        text = " ".join((words if isinstance(words, str) else to_json(words))[: 2 * SENTENCE_CHARACTERS].split())
        return {"description": clip(text, SENTENCE_CHARACTERS), "by_model": self.task.by_model} if text else {}


def _arguments(step: Step, scope: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """With the known values in place, and where each of the others will come from."""
    args: JsonObject = {}
    unknown: dict[str, str] = {}
    for name, template in (step.args or {}).items():
        argument, awaited = partly_resolved({name: template}, scope)
        args |= argument
        if awaited:
            sources = ("each item" if source == ITEM else f"step {source}" for source in awaited)
            unknown |= dict.fromkeys(argument, f"from {' and '.join(sources)}")
    return args, unknown
