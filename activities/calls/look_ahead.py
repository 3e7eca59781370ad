"""Looking at the steps that have yet to run: to describe them at a gate, and to find one that is sure to fail."""

import asyncio
from functools import partial

from ...core.approvals.shown import ShownValues
from ...core.base.data import Json, clip
from ...core.contracts.calls import CHECK_STEPS, DESCRIBE_CALLS, CallsAhead, LookAhead, StepsChecked
from ...core.schemas.canonical import same
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..tools.threads import computed
from ..tools.tool import BoundCall
from .binding import explained
from .preparing import HOOK_SECONDS, SENTENCE_CHARACTERS, preview_of
from .steps_ahead import CallAhead, StepsAhead

_HOOKS_AT_ONCE = 10


@serves(CHECK_STEPS)
async def check_steps(context: ActivityContext, task: LookAhead) -> StepsChecked:
    steps = await StepsAhead.of(context, task, insists=True)
    needs_gate = False
    for wanted in task.steps:
        async for ahead in steps.calls(wanted):
            call, needed = ahead.call, ahead.needed
            item = "" if call.item is None else f"item {call.item}: "
            if call.problem and ahead.certain and not wanted.tolerant:
                return StepsChecked(step=wanted.step, error=clip(item + call.problem))
            if needed and needed.decision == "deny" and ahead.sure and (call.writes or not wanted.tolerant):
                return StepsChecked(step=wanted.step, error=clip(item + needed.reason), denied=True)
            if needed and needed.decision == "ask" and ahead.sure and call.writes:
                needs_gate |= needed.by == "tier" or (needed.by != "tool" and call.fingerprint is not None)
    return StepsChecked(needs_gate=needs_gate)


@serves(DESCRIBE_CALLS)
async def describe_calls(context: ActivityContext, task: LookAhead) -> CallsAhead:
    steps, slots = await StepsAhead.of(context, task), asyncio.Semaphore(_HOOKS_AT_ONCE)
    gates = {each.earlier.digest: each.earlier for each in task.steps if each.earlier}
    before = {
        digest: {call[key]: call.get("args") for key in ("id", "source") for call in calls if "item" not in call}
        for digest, calls in (await context.load_all(gates)).items()
    }
    run, claims = context.run, context.store.claims
    in_thread = await blocking(claims.made_in_thread, run.thread, besides=run.root) if run.thread else set[str]()
    planned: list[CallAhead] = []
    calls_left = task.calls_left
    shown: dict[str, ShownValues] = {}
    for wanted in task.steps:
        async for ahead in steps.calls(wanted):
            call = ahead.call
            earlier = before[wanted.earlier.digest] if wanted.earlier and call.item is None else {}
            was = earlier.get(call.source, earlier.get(call.id))
            calls_left -= (made := ahead.sure and not (call.skipped or call.reused))
            changes = {"was": None if same(was, call.args) else was, "over_budget": made and calls_left < 0}
            repeats = call.fingerprint in in_thread and not call.reused
            ahead.call = call.model_copy(update={**changes, "repeats": repeats})
            planned.append(ahead)
            if values := await computed(partial(steps.shown_values, wanted, call)):
                shown[wanted.fingerprint] = values

    async def with_hooks(ahead: CallAhead) -> Json:
        call, bound = ahead.call, ahead.bound
        if bound and (call.writes or bound.spec.confirm) and not call.reused:
            async with slots:
                preview = call.preview or await preview_of(context, bound)
                refusal = await _refusal(context, bound) if call.writes else None
            call = call.model_copy(update={"preview": preview, "refusal": refusal})
        return call.model_dump(mode="json", exclude_defaults=True)

    described = await asyncio.gather(*map(with_hooks, planned))
    # Only a call that is wholly known is cleared here. Any other has a gate of its own, which makes its own demands.
    asked = [each for each in planned if each.call.fingerprint and each.needed and each.needed.decision == "ask"]
    return CallsAhead(
        planned=await context.keep_off_loop(described),
        shown=tuple(shown.values()),
        approvers=tuple(dict.fromkeys(who for each in asked if each.ruling for who in each.ruling.approvers)),
        needs_person=any(each.needed and each.needed.by == "origin" for each in asked),
    )


async def _refusal(context: ActivityContext, bound: BoundCall) -> str | None:
    try:
        async with asyncio.timeout(HOOK_SECONDS):
            await bound.precondition(context.tool_context("preview"))
    except Exception as error:
        return clip(explained(error), SENTENCE_CHARACTERS)
    return None
