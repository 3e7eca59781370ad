"""Having a model fill in the arguments that a step leaves out, one call at a time."""

from collections.abc import Sequence

from ...core.base.limits import PAYLOAD_BYTES
from ...core.base.values import Allowance
from ...core.contracts.model_calls import EXTRACT, StepModelInput
from ...core.reports.temporal_ui import summary_of
from ...core.runs.calls import PreparedCall
from ...core.runs.events import CallExtracted
from ..engine.event_log import EventLog
from ..engine.model_calls import ModelCaller


async def extracted(log: EventLog, models: ModelCaller, calls: Sequence[PreparedCall]) -> list[PreparedCall]:
    """Raises Interrupted. Asked again, it goes on from the item that it had reached."""
    state, allowance = log.state, Allowance(PAYLOAD_BYTES // 4)
    if state.setup.version == 1:
        return [await _filled(models, call, at_checkpoint=False) for call in calls]
    _require_room(log, calls)
    filled: list[PreparedCall] = []
    for call in calls:
        if not (known := state.steps[call.step].extracted.get(call.item)):
            known = await _filled(models, call, at_checkpoint=True)
            known = known.model_copy(update={"args": known.args and allowance.fit(known.args)})
            if call is not calls[-1]:  # the step's calls are recorded next
                log.record(CallExtracted(call=known))
        elif known.args:
            allowance.fit(known.args)
        filled.append(known)
    return filled


def _require_room(log: EventLog, calls: Sequence[PreparedCall]) -> None:
    """No model is paid for calls that could not all be made. One that turns out to be reused costs nothing."""
    state = log.state
    needed, left = sum(not call.error for call in calls) - len(state.writes.reusable), state.ledger.left("tool_calls")
    if needed > left:
        why = f'step "{calls[0].step}" needs {needed:,} tool calls, and the tool_calls budget has {left:,.0f} left'
        raise log.out_of_budget("tool_calls", f"{why}: raise it with --budget tool_calls=N")


async def _filled(models: ModelCaller, call: PreparedCall, *, at_checkpoint: bool) -> PreparedCall:
    if call.error:
        return call
    result = await models.call(EXTRACT, StepModelInput(call=call), summary_of(call.id), at_checkpoint=at_checkpoint)
    return result.call or call.model_copy(update={"error": result.error})
