"""The calls of the steps that have yet to run, as far as they are known, and what each will need."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ...core.approvals.needs import Authorization, needs
from ...core.approvals.shown import PlannedCall, ShownValues
from ...core.base.data import Json, JsonObject, clip, to_json
from ...core.base.errors import JalonError
from ...core.contracts.activities import AgentSnapshot
from ...core.contracts.calls import LookAhead, StepAhead
from ...core.plans.expressions import INPUT, ITEM
from ...core.plans.partial import awaited_in, known_condition, partly_resolved, reference_digests
from ...core.plans.plan import Step
from ...core.policy.origins import BY_MODEL, CHOICE
from ...core.policy.rulings import Ruling
from ...core.policy.trust import is_sensitive
from ...core.runs.calls import PreparedCall, call_id
from ...core.waits.tools import DURATION_ARGUMENTS, duration_of, is_wait
from ..runtime.context import ActivityContext
from ..store.store import StoreUnavailable
from ..tools.threads import computed
from ..tools.tool import BoundCall, Tool, ToolError
from .binding import Resolver, explained, pinned_tool
from .preparing import SENTENCE_CHARACTERS, items_of
from .rules import ToolRules


@dataclass
class CallAhead:
    call: PlannedCall
    bound: BoundCall | None = None
    certain: bool = True
    """Its problem, if it has one, does not depend on a condition that may yet be false."""
    sure: bool = True
    """It will be made, unless something fails."""
    ruling: Ruling | None = None
    needed: Authorization | None = None


@dataclass(frozen=True)
class StepsAhead:
    context: ActivityContext
    task: LookAhead
    resolver: Resolver
    snapshot: AgentSnapshot
    insists: bool
    """An MCP server that is out of reach is tried again. A gate does not wait for that."""
    rules: dict[str, ToolRules] = field(default_factory=dict[str, ToolRules])
    reused: Counter[str] = field(default_factory=Counter[str])

    @classmethod
    async def of(cls, context: ActivityContext, task: LookAhead, *, insists: bool = False) -> "StepsAhead":
        snapshot = await context.brief(task.brief)
        return cls(context, task, await Resolver.of(context, task.scope), snapshot, insists)

    def shown_values(self, wanted: StepAhead, call: PlannedCall) -> ShownValues | None:
        step = self.resolver.steps[wanted.step]
        if call.writes and step.for_each is None and not self.task.scope.literal:
            with suppress(JalonError):  # the gate shows this as the call's problem, and no value
                if references := reference_digests(step, self.resolver.values):
                    return ShownValues(step=wanted.fingerprint, references=references, call=call.fingerprint)
        return None

    async def calls(self, wanted: StepAhead) -> AsyncIterator[CallAhead]:
        """Ask for the steps in their order, since each call counts toward the totals of those after it."""
        async for ahead in self._calls(wanted):
            fingerprint = ahead.call.fingerprint or ""
            if reused := self.reused[fingerprint] < self.task.reusable.get(fingerprint, 0):
                self.reused[fingerprint] += 1
                ahead.call = ahead.call.model_copy(update={"reused": True})
            if not (reused or ahead.call.skipped):
                await self._decide(wanted, ahead)
            yield ahead

    async def _decide(self, wanted: StepAhead, ahead: CallAhead) -> None:
        call, spec = ahead.call, self.snapshot.tools[ahead.call.tool]
        if spec.ruled and ahead.ruling is None and not call.problem:
            if spec.name not in self.rules:
                self.rules[spec.name] = ToolRules.of(self.context, self.snapshot, spec.name, self.task.agent)
                await self.rules[spec.name].load_counted(self.task.totals)
            ahead.ruling = await self.rules[spec.name].judge(call.args or {}, [*call.unknown], sure=ahead.sure)
        needed = needs(self.task.terms, spec, ahead.ruling, wanted.steering)
        undecided = spec.ruled and ahead.ruling is None and needed.by == "rule"
        ahead.needed = None if undecided else needed
        args: JsonObject = call.args or {}
        filled_in = [name for name in args if name not in wanted.origins and is_sensitive(spec, name)]
        by_model = dict.fromkeys(filled_in, ", ".join(wanted.steering[BY_MODEL])) if BY_MODEL in wanted.steering else {}
        said: JsonObject = {
            "decision": None if undecided else needed.decision,
            "why": "it depends on a value that is not known yet" if undecided else needed.reason,
            "rule": ahead.ruling and ahead.ruling.rule,
            "ruling": str(ahead.ruling) if ahead.ruling and ahead.ruling.decision else None,
            "origins": wanted.origins | by_model,
            "untrusted": (*(name for name in wanted.steering if name not in (CHOICE, BY_MODEL)), *by_model),
            "chosen_by": ", ".join(wanted.steering.get(CHOICE, ())) or None,
        }
        if spec.from_model and needed.by == "tier":
            said |= {"decision": None, "why": "it goes to another agent, whose own calls are judged when it makes them"}
        ahead.call = call.model_copy(update=said)

    async def _calls(self, wanted: StepAhead) -> AsyncIterator[CallAhead]:
        await asyncio.sleep(0)  # a plan may have thousands of steps, and the worker has other runs
        step = self.resolver.steps[wanted.step]
        spec = self.snapshot.tools[step.tool or ""]
        blank = PlannedCall(id=step.id, step=step.id, tool=spec.name, writes=spec.writes, source=wanted.fingerprint)
        try:
            items = await computed(partial(self._items, step)) if wanted.calls is None else None
            if items == []:
                yield CallAhead(blank.model_copy(update={"skipped": True}))
                return
            tool = None if spec.in_workflow else await pinned_tool(self.context, spec.name, spec.digest)
        except StoreUnavailable:
            raise
        except (JalonError, ToolError) as error:
            if isinstance(error, ToolError) and error.retry and self.insists:
                raise
            yield CallAhead(blank.model_copy(update={"args": step.args, "problem": explained(error)}))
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

    async def _prepared(self, blank: PlannedCall, step: Step, tool: Tool | None, call: PreparedCall) -> CallAhead:
        args: Json = call.args and await self.context.load(call.args)
        known = call.model_dump(include={"item", "preview", "fingerprint"}) | {"id": call.id, "args": args}
        described = await computed(partial(self._described, step, self.resolver.values))
        ahead = CallAhead(blank.model_copy(update=known | described), ruling=call.ruling)
        try:
            ahead.bound = await computed(partial(tool.bind, args)) if tool and args is not None else None
        except JalonError as error:
            ahead.call = ahead.call.model_copy(update={"problem": explained(error)})
        return ahead

    def _foreseen(
        self, call: PlannedCall, step: Step, tool: Tool | None, scope: JsonObject, wanted: StepAhead
    ) -> CallAhead:
        undecided, unlisted = known_condition(step, scope) is None, step.for_each is not None and ITEM not in scope
        said: JsonObject = {"when": step.when if undecided else None, "args": step.args, **self._described(step, scope)}
        if unlisted:
            said["for_each"] = step.for_each if isinstance(step.for_each, str) else to_json(step.for_each)
        bound = None
        try:
            args, unknown = _arguments(step, scope)
            if wanted.extracted:
                names = self.snapshot.tools[call.tool].parameters.get("properties", ())
                unknown |= {name: "filled in by a model" for name in names if name not in args}
            said |= {"args": args, "unknown": unknown}
            if is_wait(self.snapshot.tools[call.tool]) and (name := DURATION_ARGUMENTS[call.tool]) not in unknown:
                duration_of(args.get(name, 0))
            if tool:
                bound = tool.bind_some(args, unknown) if unknown else tool.bind(args)
                said |= {"args": args | bound.args, "fingerprint": None if unknown else bound.fingerprint}
        except JalonError as error:
            said["problem"] = explained(error)
        certain = not (undecided or unlisted) or not set(awaited_in(step.args, {})) - {INPUT}
        return CallAhead(call.model_copy(update=said), bound, certain, sure=not (undecided or unlisted))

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
