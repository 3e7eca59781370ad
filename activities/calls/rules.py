"""Holding calls against a policy's rules, with the running totals of their tree or thread."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from ...core.base.data import Json, JsonObject
from ...core.base.paths import members
from ...core.base.tools import ToolSpec
from ...core.base.values import Value
from ...core.config.policy import Rule
from ...core.contracts.activities import AgentSnapshot, Nothing
from ...core.contracts.calls import APPLY_RULES, UNCOUNT, RulesInput, Rulings, Totals
from ...core.policy.conditions import UNKNOWN, NotYetKnown, RuleError, exact
from ...core.policy.rules import as_numbers, counts_calls, rules_about, ruling_on
from ...core.policy.rulings import Ruling
from ...core.policy.totals import NO_ITEM, Uncounted
from ...core.runs.calls import PreparedCall
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..tools.functions import Function

FUNCTION_SECONDS = 10
_MANY_CALLS = 100


@serves(APPLY_RULES)
async def apply_rules(context: ActivityContext, task: RulesInput) -> Rulings:
    rules = ToolRules.of(context, await context.brief(task.brief), task.calls[0].tool or "", task.agent)
    return Rulings(rulings=tuple(await rules.judge_step(task.calls, task.totals, task.reusable)))


@serves(UNCOUNT)
async def uncount(context: ActivityContext, totals: Totals) -> Nothing:
    if totals.uncounted:
        await blocking(context.store.counted_calls.uncount, _scope(context), context.run.id, totals.uncounted)
    return Nothing()


def _scope(context: ActivityContext) -> str:
    """No run's id starts with a space."""
    return f" thread {context.run.thread}" if context.run.thread else context.run.first or context.run.root


@dataclass
class ToolRules:
    """The rules about one tool, and its calls so far."""

    context: ActivityContext
    agent: str
    spec: ToolSpec
    rules: list[list[Rule]]
    calls: list[Json] = field(default_factory=list[Json])

    @classmethod
    def of(cls, context: ActivityContext, snapshot: AgentSnapshot, tool: str, agent: str) -> "ToolRules":
        return cls(context, agent, snapshot.tools[tool], rules_about(snapshot.policies, tool))

    async def judge_step(
        self, calls: Sequence[PreparedCall], totals: Totals, reusable: Mapping[str, int]
    ) -> list[Ruling | None]:
        """The calls count from now on, unless they are denied or only reused."""
        context, left = self.context, Counter(reusable)
        fresh: dict[int, Value] = {}
        for call in calls:
            if call.args and not left[call.fingerprint or ""]:
                fresh[_item(call)] = call.args
            left[call.fingerprint or ""] = max(0, left[call.fingerprint or ""] - 1)
        if counting := counts_calls(self.rules):
            await uncount.handle(context, totals)
            step, digests = (context.run.id, totals.round, calls[0].step), {n: each.digest for n, each in fresh.items()}
            await self._load(
                await context.commit(context.store.counted_calls.count, _scope(context), self.spec.name, step, digests)
            )
        rulings = [
            call.args and await self.judge(await context.load(call.args), counts=_item(call) in fresh) for call in calls
        ]
        standing = tuple(
            _item(call) for call, each in zip(calls, rulings, strict=True) if each and each.decision != "deny"
        )
        if counting and len(standing) < len(calls):
            denied = Uncounted(round=totals.round, step=calls[0].step, made=standing)
            await uncount.handle(context, Totals(round=totals.round, uncounted=(denied,)))
        return rulings

    async def load_counted(self, totals: Totals) -> None:
        """For looking ahead, which counts nothing."""
        if counts_calls(self.rules) and self.context.run.store:
            await uncount.handle(self.context, totals)
            await self._load(
                [*(await blocking(self.context.store.counted_calls.of, _scope(self.context), self.spec.name)).values()]
            )

    async def judge(
        self, args: JsonObject, unknown: Sequence[str] = (), *, counts: bool = True, sure: bool = True
    ) -> Ruling | None:
        """None if it depends on an `unknown` argument, or on an earlier call that is not `sure` to be made."""
        known = as_numbers({name: each for name, each in args.items() if name not in unknown}, self.spec.parameters)
        self.calls.append(whole := known | dict.fromkeys(unknown, UNKNOWN))
        scope = {"args": whole, "context": exact(self.context.run.context), "agent": self.agent, "calls": self.calls}
        try:
            ruling = await self._ruling(scope)
        except NotYetKnown:
            ruling = None
        if not counts or (ruling and ruling.decision == "deny"):
            self.calls.pop()
        elif not sure:
            self.calls[-1] = UNKNOWN
        return ruling

    async def _ruling(self, scope: JsonObject) -> Ruling:
        """The rules are pure, so each time that they need a function's answer it is got, and they start again."""
        answers: dict[str, bool | RuleError] = {}

        def answer_of(name: str, _: Mapping[str, Json]) -> bool:
            if name not in answers:
                raise _Unanswered(name)
            if isinstance(answer := answers[name], RuleError):
                raise answer
            return answer

        if len(self.calls) > _MANY_CALLS:
            await asyncio.sleep(0)  # each sum passes over all of them, and the worker has other runs
        while True:
            try:
                return ruling_on(self.rules, scope, answer_of)
            except _Unanswered as wanted:
                answers[wanted.args[0]] = await self._call(wanted.args[0], scope)

    async def _call(self, name: str, scope: JsonObject) -> bool | RuleError:
        function: Function | None = self.context.resources.rule_functions.get(name)
        if function is None:
            return RuleError(f"this worker has no function {name}")
        given = {key: each for key, each in scope.items() if function.takes_any or key in function.parameters}
        if _has_unknown(given):
            raise NotYetKnown
        try:
            async with asyncio.timeout(FUNCTION_SECONDS):
                answer = await function(self.context.tool_context("policy"), deepcopy(given) | {"tool": self.spec.name})
        except Exception as error:
            logging.getLogger("jalon.policy").exception("The function of a rule about %s failed", self.spec.name)
            return RuleError(f"its function raised {type(error).__name__}")
        return answer if isinstance(answer, bool) else RuleError("its function did not return True or False")

    async def _load(self, digests: Sequence[str]) -> None:
        loaded = await self.context.load_all({digest: Value(digest=digest, size=0) for digest in digests if digest})
        numbers = {digest: as_numbers(args, self.spec.parameters) for digest, args in loaded.items()}
        self.calls = [numbers[digest] if digest else {} for digest in digests]  # an erased call has no arguments


class _Unanswered(Exception):
    pass


def _item(call: PreparedCall) -> int:
    return NO_ITEM if call.item is None else call.item


def _has_unknown(value: Json) -> bool:
    return value is UNKNOWN or any(_has_unknown(each) for _, each in members(value))
