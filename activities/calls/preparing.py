"""Working out a step's calls before any is made, and putting outputs together afterwards."""

import asyncio

from ...core.base.data import Json, JsonObject, clip
from ...core.base.errors import JalonError
from ...core.base.limits import MAX_ITEMS, PAYLOAD_BYTES
from ...core.base.paths import described
from ...core.base.tools import ToolSpec
from ...core.base.values import Allowance
from ...core.base.work import TooMuchWork
from ...core.contracts.activities import ValueResult
from ...core.contracts.calls import (
    COLLECT,
    CONCLUDE,
    PREPARE,
    CollectInput,
    PlanResult,
    PreparedStep,
    PrepareInput,
    PrepareResult,
    Scope,
    StepToPrepare,
    Totals,
)
from ...core.plans.filters import absent_fields, absent_fields_of, filters_in
from ...core.plans.partial import reference_digests
from ...core.plans.plan import Step
from ...core.plans.references import ITEM, holds, resolve
from ...core.policy.rules import counts_calls
from ...core.runs.calls import Outcome, PreparedCall, fingerprint_of, with_rulings
from ..models.gateway import conforming
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..store.store import StoreUnavailable
from ..tools.threads import computed
from ..tools.tool import BoundCall
from .binding import Resolver, explained, pinned_tool
from .rules import ToolRules

HOOK_SECONDS = 10
SENTENCE_CHARACTERS = 500


@serves(PREPARE)
async def prepare(context: ActivityContext, task: PrepareInput) -> PrepareResult:
    resolver, snapshot = await Resolver.of(context, task.scope), await context.brief(task.brief)
    tools, allowance = snapshot.tools, Allowance(PAYLOAD_BYTES // 4)

    async def one(wanted: StepToPrepare, step: Step, position: int | None, item: JsonObject) -> PreparedCall:
        await asyncio.sleep(0)  # a loop may have thousands of items, and the worker has other runs
        call = PreparedCall(step=step.id, item=position, tool=step.tool)
        try:
            if item and (step.tool is None or wanted.extracted or step.until):
                call = call.model_copy(update={"subject": (await context.keep_off_loop(item[ITEM])).reference()})
            if step.tool is None or wanted.extracted:
                return call
            args = await computed(lambda: resolver.arguments(step.id, item))
            call = await with_arguments(context, call, tools[step.tool], args)
            if tools[step.tool].writes and position is None and not task.scope.literal:
                references = await computed(lambda: reference_digests(step, resolver.values))
                call = call.model_copy(update={"references": references or None})
        except (StoreUnavailable, TooMuchWork):  # the other items would each take as long
            raise
        except JalonError as error:
            return call.model_copy(update={"error": explained(error)})
        return call.model_copy(update={"args": call.args and allowance.fit(call.args)})

    async def prepared(wanted: StepToPrepare) -> PreparedStep:
        step, values = resolver.steps[wanted.step], resolver.values
        try:
            items, ready = await computed(lambda: _chosen(step, values))
            each = step.for_each is not None
            calls = [await one(wanted, step, n if each else None, item) for n, item in enumerate(items)]
        except StoreUnavailable:
            raise
        except JalonError as error:
            return PreparedStep(outcome=Outcome.failure(str(error)))
        if task.agent is not None and calls and step.tool and tools[step.tool].ruled and not wanted.extracted:
            rules = ToolRules.of(context, snapshot, step.tool, task.agent)
            if not counts_calls(rules.rules):
                calls = with_rulings(calls, await rules.judge_step(calls, Totals(), {}))
                ready = ready.model_copy(update={"judged": True})
        return ready.model_copy(update={"calls": tuple(calls)})

    return PrepareResult(steps={wanted.step: await prepared(wanted) for wanted in task.steps})


async def with_arguments(
    context: ActivityContext, call: PreparedCall, spec: ToolSpec, args: JsonObject
) -> PreparedCall:
    """The call as a gate shows it. Raises JalonError if the arguments do not fit."""
    if spec.in_workflow:
        args = conforming(args, spec.parameters)
        return call.model_copy(update={"args": context.keep(args), "fingerprint": fingerprint_of(spec.name, args)})
    tool = await pinned_tool(context, spec.name, spec.digest)
    bound, fingerprint, as_written = await computed(
        lambda: (bound := tool.bind(args), bound.fingerprint, fingerprint_of(spec.name, bound.written))
    )
    shown = {"args": await context.keep_off_loop(bound.args), "fingerprint": fingerprint}
    if as_written != fingerprint:
        shown["as_written"] = as_written
    return call.model_copy(update={**shown, "preview": await preview_of(context, bound)})


async def preview_of(context: ActivityContext, bound: BoundCall) -> str | None:
    """A preview that fails keeps nobody from judging the arguments themselves."""
    try:
        async with asyncio.timeout(HOOK_SECONDS):
            sentence = await bound.preview(context.tool_context("preview"))
    except Exception as error:
        sentence = f"(no preview: {explained(error)})"
    return sentence and clip(sentence, SENTENCE_CHARACTERS)


def items_of(step: Step, values: JsonObject) -> list[JsonObject]:
    """What each call adds to the scope."""
    if step.for_each is None:
        return [{}]
    match resolve(step.for_each, values):
        case None:  # the list of a step that was skipped
            return []
        case [*items] if len(items) <= MAX_ITEMS:
            return [{ITEM: item} for item in items]
        case [*items]:
            raise JalonError(f"for_each gives {len(items):,} items, and may give {MAX_ITEMS:,}: filter or split them")
        case str(text) if text.lstrip().startswith("["):
            raise JalonError(f"for_each needs a list, and gives {described(text)}: read it with from_json()")
        case other:
            raise JalonError(f"for_each needs a list, and gives {described(other)}")


def _chosen(step: Step, values: JsonObject) -> tuple[list[JsonObject], PreparedStep]:
    """The items that `when` lets through, and all of the prepared step but its calls."""
    listed = items_of(step, values)
    items = [item for item in listed if _wanted(step, values, item)]
    absent = absent_fields_of(step, values, listed, items)
    if step.for_each is None:
        return items, PreparedStep(outcome=None if items else Outcome(status="skipped"), absent_fields=absent)
    return items, PreparedStep(filtered_out=len(listed) - len(items), absent_fields=absent)


def _wanted(step: Step, values: JsonObject, item: JsonObject) -> bool:
    return step.when is None or holds(step.when, values | item)


@serves(COLLECT)
async def collect(context: ActivityContext, task: CollectInput) -> ValueResult:
    outputs: dict[str, Json] = await context.load_all({str(n): value for n, value in enumerate(task.values)})
    return ValueResult(value=await context.keep_off_loop(list(outputs.values())))


@serves(CONCLUDE)
async def conclude(context: ActivityContext, scope: Scope) -> PlanResult:
    plan, _ = await context.plan(scope.plan)
    values = (await Resolver.of(context, scope)).values
    result = await computed(lambda: resolve(plan.result, values))
    absent = await computed(lambda: tuple(absent_fields(filters_in(plan.result), [values])))
    return PlanResult(value=await context.keep_off_loop(result), absent_fields=absent)
