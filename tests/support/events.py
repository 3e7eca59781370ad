"""A run's state made from events, for testing the rules with no server."""

from jalon.core.base.budget import Lease, Limits
from jalon.core.base.tools import PinnedTool
from jalon.core.base.values import Value
from jalon.core.config.settings import Options
from jalon.core.plans.compiled import CompiledPlan, Node
from jalon.core.runs import events as e
from jalon.core.runs.calls import Outcome
from jalon.core.runs.modes import ModeChoice
from jalon.core.runs.state import RunState

NOTHING = Value.of({})
DIRECT = e.ModeChosen(choice=ModeChoice(mode="direct", reasons=()))
TOOLS = {
    "get": PinnedTool(name="get", digest="", read_only=True),
    "pay": PinnedTool(name="pay", digest="", has_undo=True),
    "wire": PinnedTool(name="wire", digest="", confirm=True),
}


def started(tier="assisted", gate="plan", **setup):
    return e.Started(run="r", setup=e.Setup(options=Options(tier=tier, gate=gate), tools=TOOLS, **setup))


def state_of(*events, **setup):
    return RunState("r", [started(**setup), *events])


def node(id, tool, **more):
    return Node(**{"id": id, "tool": tool, "fingerprint": id} | more)


def revision(*nodes, **more):
    return e.PlanRevised(origin="planner", outline=CompiledPlan(plan=NOTHING, nodes=nodes, **more), layout=NOTHING)


def turn(*nodes):
    outline = CompiledPlan(plan=NOTHING, nodes=nodes, continues=bool(nodes), literal=True)
    return e.TurnTaken(transcript=NOTHING, outline=outline)


def finished(node, **outcome):
    return e.StepFinished(step=node.id, tool=node.tool, outcome=Outcome(status="completed", called=True, **outcome))


def failed(node):
    return e.StepFinished(step=node.id, tool=node.tool, outcome=Outcome.failure("no"))


def child(id, parent="r"):
    lease = Lease(limits=Limits(steps=1, tool_calls=1, wall_time=1), clock=0, levels=1)
    return e.ChildStarted(child=id, parent=parent, how="delegation", agent="clerk", title="", lease=lease)
