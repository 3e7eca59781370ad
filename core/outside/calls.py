"""One call as a run: its plan, and when an equal write joins it instead of being made again."""

from ..base.data import JsonObject, digest_of
from ..base.tools import ToolSpec
from ..contracts.workflows import Call
from ..plans.compiled import CompiledPlan, Layout, Node
from ..plans.plan import Plan, Step
from ..plans.reading import plan_data
from ..plans.revisions import Keeper
from ..policy.uses import with_uses
from ..runs.events import PlanRevised
from ..runs.state import RunState

STEP = "call"


def revision_of(call: Call, tool: ToolSpec | None, keep: Keeper, *, traced: bool) -> PlanRevised:
    """It is literal, as a turn of direct mode is. So braces are only text, and a write waits at a confirm gate."""
    plan = Plan(steps=(Step(id=STEP, tool=call.tool, args=call.args),))
    data = plan_data(plan)
    node = Node(id=STEP, tool=call.tool, fingerprint=digest_of(call.tool, call.args)[:16], from_model=True)
    outline = CompiledPlan(plan=keep(data), nodes=(node,), last=STEP, literal=True)
    layout = Layout(plan=data, levels=((STEP,),), writes=(STEP,) if tool and tool.writes else ())
    return PlanRevised(
        origin="supplied",
        outline=with_uses(outline, plan) if traced else outline,
        layout=keep(layout.model_dump(mode="json")),
    )


def write_key(thread: str, agent: str, context: JsonObject, fingerprint: str) -> str:
    """Equal for two writes that count as one. A tool reads the context, so another context makes another write."""
    return digest_of(thread, agent, context, fingerprint)[:32]


def is_unsettled(state: RunState, *, running: bool) -> bool:
    """Whether a run's write may yet be made, or may have been. `running` is Temporal's word, since a terminated
    run's journal never ends."""
    if state.unknown_writes():
        return True
    in_flight = any(record.started and not record.outcome for record in state.steps.values())
    return not state.ended and (running or in_flight)
