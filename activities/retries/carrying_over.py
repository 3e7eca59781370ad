"""What a retry takes over, once every write of the run before it is settled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ...core.base.errors import Invalid, JalonError
from ...core.base.limits import INLINE_BYTES
from ...core.base.values import Value
from ...core.contracts.activities import Nothing
from ...core.contracts.retries import CARRY_OVER, Handover
from ...core.crews.events import OutputTyped
from ...core.kinds import AnyRunState, read_event
from ...core.plans.revisions import lay_out
from ...core.plans.validation import validate
from ...core.policy.uses import with_uses
from ...core.retries.crews import kept_tasks
from ...core.retries.keeping import Kept, kept_of, what_people_said
from ...core.retries.origins import kept_origins
from ...core.runs.events import CarriedOver, ChildEnded, PlanRevised, SetBack, TurnTaken, Warned
from ..runs.snapshot import RunSnapshot
from ..runs.start import read_plan
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..tools.threads import computed
from .earlier_run import EarlierRun
from .writes import as_known_today, complete_record, lapsed_steps

_PLAN_AGAIN = (
    "This run goes on from one that stopped. The steps that are listed stand. Any other work is yet to be done."
)
_STALE = "keeps the writes that it made and makes no more, although what they were made from is read again"


@serves(CARRY_OVER)
async def carry_over(context: ActivityContext, _: Nothing) -> Handover:
    now = await RunSnapshot.of(context)
    link = now.state.started.retry
    assert link
    old = (await EarlierRun.of(context, link)).state
    if doubts := await complete_record(context, old, now.state.retry.settled):
        return Handover(doubts=tuple(doubts))
    kept = kept_of(old, link.from_step, await lapsed_steps(context, old))
    messages, guidance = what_people_said(old)
    carried = CarriedOver(
        steps=kept.steps,
        writes=tuple([await as_known_today(context, write) for write in old.writes.standing]),
        revision=await _revision(now, old, kept),
        turns=tuple([await _turn(now, turn) for turn in kept.turns]),
        messages=messages,
        guidance=guidance,
        objected=old.approvals.objected,
        editors=tuple(old.approvals.editors),
        events=tuple(old.waits.kept),
        event_ids=tuple(sorted(old.waits.seen)),
        origins=kept_origins(old) if now.state.policy else None,
    )
    await _hold(context, _values_in(carried))
    if old.crew:
        journal = await blocking(lambda: [*map(read_event, context.store.journal.events(old.id))])
        tasks = kept_tasks(old, journal, link.from_step)
        await _hold(context, (each.output for each in tasks.events if isinstance(each, ChildEnded | OutputTyped)))
        return Handover(events=(carried, tasks))
    if not (old.direct or carried.revision) and (carried.steps or carried.writes):
        return Handover(events=(carried, SetBack(cause="stage", detail=_PLAN_AGAIN)))
    warnings = (Warned(text=f'step "{name}" {_STALE}') for name in kept.stale[:20])
    return Handover(events=(carried, *warnings))


async def _revision(now: RunSnapshot, old: AnyRunState, kept: Kept) -> PlanRevised | None:
    """The plan, held against today's tools."""
    context, started = now.context, now.state.started
    assert started.asked
    if kept.plan:
        plan, _ = await context.plan(old.revisions[-1].outline.plan)
    elif not old.revisions and (refused := (await context.load(started.asked)).get("plan")):
        plan = await blocking(read_plan, refused)
    else:
        return None
    finished = {step.node.id: step.node for step in kept.steps if step.outcome}
    checked = await computed(partial(validate, plan, replace(now.validation_context, finished=finished)))
    if checked.problems:
        raise Invalid(checked.problems[:50])
    outline, layout = lay_out(checked.plan, now.brief.tools, context.keep, None, finished)
    outline = with_uses(outline, checked.plan) if now.state.policy else outline
    # A model may revise only a plan that a model had a hand in, unless the run was started with `replan`.
    origin = "planner" if any(each.origin in ("planner", "cache") for each in old.revisions) else "supplied"
    latest = old.revisions[-1] if old.revisions else PlanRevised(origin=origin, outline=outline, layout=layout)
    return latest.model_copy(
        update={"origin": origin, "outline": outline, "layout": layout, "cache_key": None, "cached_at": None}
    )


async def _turn(now: RunSnapshot, turn: TurnTaken) -> TurnTaken:
    if now.state.policy is None or all(node.uses for node in turn.outline.nodes):
        return turn
    calls, _ = await now.context.plan(turn.outline.plan)
    return turn.model_copy(update={"outline": with_uses(turn.outline, calls)})


def _values_in(carried: CarriedOver) -> Iterator[Value | None]:
    outcomes = [each for step in carried.steps for each in (step.outcome, *step.items.values()) if each]
    for outcome in (*outcomes, *(write.outcome for write in carried.writes)):
        yield from (outcome.args, outcome.output)
    for turn in carried.turns:
        yield from (turn.transcript, turn.outline.plan)


async def _hold(context: ActivityContext, values: Iterable[Value | None]) -> None:
    """Pruning frees the large values that only ended runs hold."""
    store = context.store
    for digest in {value.digest for value in values if value and value.size > INLINE_BYTES}:
        if not (blobs := await blocking(store.values.get, [digest])):
            raise JalonError("an output that this retry would keep has been pruned: read it again with --from STEP")
        await blocking(store.values.put, context.run.id, blobs)
