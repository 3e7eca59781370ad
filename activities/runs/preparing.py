"""Working out a step's calls before any is made, and putting outputs together afterwards."""

import asyncio

from ...core.contracts.calls import (
    COLLECT,
    CONCLUDE,
    PREPARE,
    Items,
    Preparation,
    Preparing,
    Readied,
    Scope,
    Wanted,
)
from ...core.contracts.operations import Kept
from ...core.data import Json, JsonObject, clip
from ...core.errors import JalonError
from ...core.limits import MAX_ITEMS, PAYLOAD_BYTES
from ...core.paths import described
from ...core.plans.plan import Step
from ...core.plans.references import ITEM, holds, resolve
from ...core.runs.calls import Outcome, Prepared, fingerprint_of
from ...core.tools import ToolSpec
from ...core.values import Allowance
from ..job import Job
from ..models.gateway import conforming
from ..serving import serves
from ..store.store import StoreUnavailable
from ..tools.tool import Bound
from .binding import Resolver, explained, pinned_tool

_PREVIEW_SECONDS = 10
_PREVIEW_CHARACTERS = 500


@serves(PREPARE)
async def prepare(job: Job, task: Preparing) -> Preparation:
    resolver, tools = await Resolver.of(job, task.scope), (await job.brief(task.brief)).tools
    allowance = Allowance(PAYLOAD_BYTES // 4)

    async def one(wanted: Wanted, step: Step, position: int | None, item: JsonObject) -> Prepared:
        call = Prepared(step=step.id, item=position, tool=step.tool)
        try:
            if step.tool is None or wanted.extracted:
                return call.model_copy(update={"subject": job.keep(item[ITEM]).reference() if item else None})
            call = await with_arguments(job, call, tools[step.tool], resolver.arguments(step.id, item))
        except StoreUnavailable:
            raise
        except JalonError as error:
            return call.model_copy(update={"error": explained(error)})
        return call.model_copy(update={"args": call.args and allowance.fit(call.args)})

    async def readied(wanted: Wanted) -> Readied:
        step = resolver.steps[wanted.step]
        try:
            items = [item for item in _items(step, resolver.values) if _wanted(step, resolver.values, item)]
        except JalonError as error:
            return Readied(outcome=Outcome.failure(str(error)))
        if step.for_each is not None:
            return Readied(calls=tuple([await one(wanted, step, n, item) for n, item in enumerate(items)]))
        return (
            Readied(calls=(await one(wanted, step, None, {}),)) if items else Readied(outcome=Outcome(status="skipped"))
        )

    return Preparation(steps={wanted.step: await readied(wanted) for wanted in task.steps})


async def with_arguments(job: Job, call: Prepared, spec: ToolSpec, args: JsonObject) -> Prepared:
    """The call as a gate shows it. Raises JalonError if the arguments do not fit."""
    if spec.in_workflow:
        return call.model_copy(update={"args": job.keep(conforming(args, spec.parameters))})
    bound = (await pinned_tool(job, spec.name, spec.digest)).bind(args)
    shown = {"args": job.keep(bound.args), "fingerprint": fingerprint_of(spec.name, bound.args)}
    return call.model_copy(update={**shown, "preview": await _preview(job, bound)})


async def _preview(job: Job, bound: Bound) -> str | None:
    """A preview that fails keeps nobody from judging the arguments themselves."""
    try:
        async with asyncio.timeout(_PREVIEW_SECONDS):
            sentence = await bound.preview(job.context("preview"))
    except Exception as error:
        sentence = f"(no preview: {explained(error)})"
    return sentence and clip(sentence, _PREVIEW_CHARACTERS)


def _items(step: Step, values: JsonObject) -> list[JsonObject]:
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
        case other:
            raise JalonError(f"for_each needs a list, and gives {described(other)}")


def _wanted(step: Step, values: JsonObject, item: JsonObject) -> bool:
    return step.when is None or holds(step.when, values | item)


@serves(COLLECT)
async def collect(job: Job, task: Items) -> Kept:
    outputs: dict[str, Json] = await job.load_all({str(n): value for n, value in enumerate(task.values)})
    return Kept(value=job.keep(list(outputs.values())))


@serves(CONCLUDE)
async def conclude(job: Job, scope: Scope) -> Kept:
    plan, _ = await job.plan(scope.plan)
    return Kept(value=job.keep(resolve(plan.result, (await Resolver.of(job, scope)).values)))
