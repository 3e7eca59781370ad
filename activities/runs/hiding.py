"""What a planner must not read of a run, so that its plans have no origins but those that Jalon gives them."""

from dataclasses import replace

from ...core.approvals.authorize import LEFT_OUT
from ...core.base.data import Json
from ...core.base.paths import members
from ...core.policy.origins import OriginTracker
from ...core.policy.trust import placeholder, with_placeholders
from ...core.runs.state import RunState
from ..models.prompt_context import PromptContext, StepView

_HIDDEN = "(hidden)"
_NOTE = (
    "Untrusted parts of these outputs are hidden behind references in braces. You cannot read them, "
    "and you may use them in arguments just as they are written."
)


def for_planner(state: RunState, whole: PromptContext) -> PromptContext:
    if state.policy is None:
        return whole
    origins = state.policy.origins
    # It is shown an input's type, and the keys of an object are part of that.
    inputs = {name: _keyless(value) if name in origins.given.inputs else value for name, value in whole.inputs.items()}
    if not state.setup.hide_untrusted:
        return replace(whole, inputs=inputs)
    # Built afresh, so that whatever a prompt gains later is hidden until it is named here.
    said = [each.detail for each in state.setbacks if each.cause in ("rejection", "guidance")]
    steps = [_step(state, origins, view) for view in whole.steps]
    reason = _reason(state, steps)
    return PromptContext(
        agent=whole.agent,
        request=whole.request,
        tools=whole.tools,
        inputs=inputs,
        steps=steps,
        plan=whole.plan,
        notes=said,
        history_for_plans=whole.history_for_plans,
        reason=f"{reason}\n{_NOTE}" if steps else reason,
    )


def _keyless(value: Json) -> Json:
    return (
        [_keyless(each) for _, each in members(value)][:1]
        if type(value) is list
        else dict[str, Json]()
        if type(value) is dict
        else value
    )


def _step(state: RunState, origins: OriginTracker, view: StepView) -> StepView:
    name = view.id.partition("[")[0]
    record = state.steps[name]
    tool = state.tool_of(record.node)
    outcomes = (each for each in (record.outcome, *record.items.values()) if each)
    told = view.error == LEFT_OUT.reason or any(each.refused_by and each.error == view.error for each in outcomes)
    if origins.of_whole(name):
        output = None if view.output is None else placeholder(view.id)
        return replace(view, args=None, output=output, error=view.error if told else view.error and _HIDDEN)
    if origins.of_call(record.node):  # a person's answer is trusted, and the question may not be
        return replace(view, args=None)
    if tool and not tool.in_workflow and view.output is not None:
        return replace(view, output=with_placeholders(view.id, tool, view.output))
    return view


def _reason(state: RunState, steps: list[StepView]) -> str:
    """A failure's own words may quote data. A critic's words are shown, and the plan then has their origins."""
    if state.setback is None or state.setback.cause != "failed_step":
        return state.setback.detail if state.setback else ""
    failed = (
        step for step in reversed(steps) if step.status == "failed" and f'"{step.id}"' in state.setback.detail[:100]
    )
    return next((f'step "{step.id}" failed: {step.error}' for step in failed), "the plan's result cannot be made")
