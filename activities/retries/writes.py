"""The writes of the run that a retry goes on from: which are in doubt, and how today's tools know the others."""

from collections.abc import Mapping
from functools import partial

from ...core.contracts.calls import ToolCall, WriteInput
from ...core.contracts.retries import UnsettledWrite
from ...core.kinds import AnyRunState
from ...core.retries.doubts import add_settled, add_undone, add_unreported, open_writes, undo_of
from ...core.runs.calls import FinishedWrite, PreparedCall
from ...core.runs.events import WriteSettled
from ...core.runs.resets import ever_written
from ..runtime.context import ActivityContext, blocking
from ..tools.context import BadArguments
from ..tools.threads import computed


async def complete_record(
    context: ActivityContext, old: AnyRunState, settled: Mapping[str, WriteSettled]
) -> list[UnsettledWrite]:
    """Brings the old run's record of writes up to date, as far as it can. Returns what has yet to be settled."""
    store = context.store
    listings = await blocking(lambda: store.journal.listings(root=old.id, limit=None))
    children = [await context.state(each.id) for each in listings]
    for state in (old, *children):
        add_unreported(old, state.writes.standing)
        if state.writes.forgotten:
            add_unreported(old, await blocking(_ever_written, context, state.id))
    doubts: list[UnsettledWrite] = []
    for write in open_writes(old, children, await blocking(store.journal.origin, old.id)):
        if write.call.key not in settled:
            doubts.append(await _doubt(context, WriteInput(call=write.call, scope=write.scope), write.call.step))
        elif outcome := settled[write.call.key].outcome:
            add_settled(old, write, outcome)
    for made in [write for write in old.writes.standing if write.has_undo]:
        undo = undo_of(made)
        claim = await blocking(store.claims.get, undo.key)
        if (claim and claim.state == "done") or (undo.key in settled and settled[undo.key].outcome):
            add_undone(old, made)
        elif claim and claim.state in ("running", "ended") and undo.key not in settled:
            doubts.append(await _doubt(context, undo, f"the undo of {made.step}"))
    return doubts


async def lapsed_steps(context: ActivityContext, old: AnyRunState) -> set[str]:
    """Those that took the result of another run's write, through a `once` key, which that run has since undone."""
    outcomes = [
        (name, each) for name, step in old.steps.items() for each in (step.outcome, *step.items.values()) if each
    ]
    makers = {outcome.made_by for _, outcome in outcomes if outcome.made_by}
    undone = {run: await blocking(context.store.claims.undone, run) for run in makers}
    return {name for name, outcome in outcomes if outcome.made_by and outcome.fingerprint in undone[outcome.made_by]}


def _ever_written(context: ActivityContext, run: str) -> list[FinishedWrite]:
    return ever_written(entry.event for entry in context.store.journal.entries(run))


async def _doubt(context: ActivityContext, write: WriteInput, name: str) -> UnsettledWrite:
    """With today's tool, whose `check` may be just what was mended."""
    tool = await context.resources.toolbox.get(write.call.tool)
    call: ToolCall = write.call.model_copy(update={"digest": tool.digest}) if tool else write.call
    return UnsettledWrite(
        write=write.model_copy(update={"call": call}),
        shown=PreparedCall(step=name, tool=call.tool, args=call.args),
        idempotent=not write.undoes and (tool is None or tool.spec.idempotent),
    )


async def as_known_today(context: ActivityContext, write: FinishedWrite) -> FinishedWrite:
    """A tool that has gained a parameter with a default gives the same call another fingerprint."""
    tool = await context.resources.toolbox.get(write.tool)
    if tool is None or write.outcome.args is None:
        return write.light()
    today = write.model_copy(update={"has_undo": tool.spec.has_undo})
    if tool.digest == write.digest:
        return today.light()
    try:
        bound = await computed(partial(tool.bind, await context.load(write.outcome.args)))
    except BadArguments:
        return write.light()
    outcome = write.outcome.model_copy(update={"fingerprint": await computed(lambda: bound.fingerprint)})
    return today.model_copy(update={"digest": tool.digest, "outcome": outcome}).light()
