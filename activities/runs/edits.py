"""Checking a person's edit: a new plan, or new values for some arguments."""

from ...core.approvals.argument_edits import by_target, with_arguments_set
from ...core.approvals.gates import Gate
from ...core.base.data import JsonObject
from ...core.base.errors import Invalid, JalonError
from ...core.base.values import STORED, Value
from ...core.contracts.activities import CHECK_EDIT, EditedPlan, Events
from ...core.plans.plan import Plan
from ...core.plans.validation import validate
from ...core.runs.activity_inputs import rules_input
from ...core.runs.calls import PreparedCall
from ...core.runs.events import CallsEdited, PlanRevised
from ..calls import rules
from ..calls.binding import explained
from ..calls.preparing import with_arguments
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from .snapshot import RunSnapshot
from .start import read_plan


@serves(CHECK_EDIT)
async def check_edit(context: ActivityContext, edit: EditedPlan) -> Events:
    now, written = await RunSnapshot.of(context), edit.plan
    if written is not None:
        if isinstance(written, dict) and STORED in written:
            written = await context.load(Value(digest=str(written[STORED]), size=0))
        return Events(events=(await _revision(now, await blocking(read_plan, written)),))
    if (gate := now.state.gates.get(edit.gate)) is None:
        raise JalonError(f"gate {edit.gate} has closed")
    if gate.kind == "confirm":
        return await _edit_calls(now, gate, edit.set or {})
    assert now.plan
    plan = with_arguments_set(now.plan, edit.set or {}, {node.id for node in now.state.unfinished(now.state.nodes)})
    return Events(events=(await _revision(now, plan),))


async def _revision(now: RunSnapshot, plan: Plan) -> PlanRevised:
    checked = await blocking(validate, plan, now.validation_context)
    if checked.problems:
        raise Invalid(checked.problems)
    for name in ("gate", "on_failure", "eager"):
        fixed = getattr(now.state.setup.options, name)
        if getattr(checked.plan, name) not in (None, fixed, getattr(now.plan, name, None)):
            raise JalonError(f"`{name}` was fixed when the run started: leave it as it is, or start a new run")
    return now.revision("edit", checked.plan)


async def _edit_calls(now: RunSnapshot, gate: Gate, changes: JsonObject) -> Events:
    context, state, step = now.context, now.state, gate.calls[0].step
    shown, spec = dict.fromkeys(call.id for call in gate.calls), now.brief.tools[gate.calls[0].tool or ""]
    new = by_target(changes, {step: None, **shown})

    async def edited(call: PreparedCall) -> PreparedCall:
        if not (call.id in shown and call.args and (values := new.get(step, {}) | new.get(call.id, {}))):
            return call
        bare = PreparedCall(step=step, item=call.item, tool=call.tool, references=call.references)
        args = await context.load(call.args) | values
        try:
            return await with_arguments(context, bare, spec, args)
        except JalonError as error:
            raise JalonError(f"{call.id}: {explained(error)}") from None

    calls = [await edited(call) for call in state.steps[step].calls or ()]
    if spec.ruled:  # all of them, since each counts toward the totals of those after it
        rulings = (await rules.apply_rules.handle(context, rules_input(state, calls))).rulings
        calls = [call.model_copy(update={"ruling": each}) for call, each in zip(calls, rulings, strict=True)]
    change = CallsEdited(step=step, calls=tuple(calls), approved=tuple(shown) if state.setup.edits_approve else ())
    return Events(events=(change,))
