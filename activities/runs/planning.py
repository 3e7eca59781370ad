"""Where a run's next revision comes from: the cache or the planner."""

from datetime import UTC, datetime

from ...core.contracts.activities import UPDATE_CACHE, Nothing
from ...core.contracts.model_calls import PLAN, ModelCallInput, ModelCallResult
from ...core.plans.cache import CachedPlan, cache_key
from ...core.plans.drafts import Impossible
from ...core.plans.plan import Plan
from ...core.plans.validation import validate
from ...core.runs.answers import wants_answer
from ...core.runs.events import Answered, PlanRevised
from ...core.runs.replanning import cache_fate
from ..models.planner import draft_plan
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from .hiding import for_planner
from .model_calls import call_model
from .snapshot import RunSnapshot


@serves(PLAN)
async def plan(context: ActivityContext, task: ModelCallInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    key = _cache_key(now)
    if key and not task.earlier and (hit := await _cached(now, key)):
        return ModelCallResult(events=(hit,))
    prompt_context = for_planner(now.state, await now.prompt_context(with_steps=True))

    def read(draft: Plan | Impossible) -> ModelCallResult:
        if isinstance(draft, Impossible):
            told = (Answered(text=context.keep(draft.reason)),) if now.state.steps or wants_answer(now.state) else ()
            return ModelCallResult(events=told, error=f"the planner says that the tools cannot do this: {draft.reason}")
        return ModelCallResult(events=(now.revision("planner", draft, key),))

    model = now.state.setup.models.get("planner")
    return await call_model(
        context,
        task,
        "planner",
        model,
        lambda line, past: draft_plan(line, prompt_context, now.validation_context, past),
        read,
    )


@serves(UPDATE_CACHE)
async def update_cache(context: ActivityContext, _: Nothing) -> Nothing:
    now = await RunSnapshot.of(context)
    first, agent, cache = now.state.revisions[0], now.state.setup.agent, context.store.cache
    assert first.cache_key
    if cache_fate(now.state) == "keep":
        data, today = await context.load(first.outline.plan), datetime.now(UTC)
        entry = CachedPlan.of(first.cache_key, agent, now.brief.agent, now.brief.tools, now.request, data, today)
        await blocking(cache.put, entry)
    else:
        await blocking(cache.remove, first.cache_key)
    return Nothing()


def _cache_key(now: RunSnapshot) -> str | None:
    """Only a first plan with no history has one: any other has seen data, or a person's words."""
    state = now.state
    if state.revisions or state.setbacks or state.messages or state.writes.inherited or not state.setup.options.cache:
        return None
    if state.thread and state.thread.history:
        return None
    setup, prompts = state.setup, now.context.resources.models.prompts
    planner = setup.models.get("planner"), prompts.planner, prompts.planner_examples
    return cache_key(setup.agent, now.brief.agent, now.brief.tools, now.request, now.inputs, planner)


async def _cached(now: RunSnapshot, key: str) -> PlanRevised | None:
    cache = now.context.store.cache
    entry = await blocking(cache.get, key)
    if entry is None or entry.refusal(now.brief.agent, now.brief.tools, now.request):
        return None
    checked = validate(Plan.model_validate(entry.plan), now.validation_context)
    if checked.problems:
        return None
    await blocking(cache.hit, key)
    return now.revision("cache", checked.plan, key, entry.created_at)
