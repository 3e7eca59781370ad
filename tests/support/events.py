"""A run's state made from events, for testing the rules with no server."""

from jalon.core.approvals.decisions import Approve
from jalon.core.approvals.gates import Gate
from jalon.core.approvals.shown import ShownValues
from jalon.core.base.budget import Lease, Limits
from jalon.core.base.tools import PinnedTool
from jalon.core.base.values import Value
from jalon.core.config.settings import Options
from jalon.core.plans.compiled import CompiledPlan, Node
from jalon.core.runs import events as e
from jalon.core.runs.calls import FinishedWrite, Outcome, PreparedCall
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


def setback(cause="failed_step", **more):
    return e.SetBack(**{"cause": cause, "detail": ""} | more)


def call(node, amount=5, item=None, **more):
    """A call whose one argument came from an earlier step."""
    known = {"args": Value.of({"amount": amount}), "fingerprint": f"{node.tool} {amount}"}
    return PreparedCall(step=node.id, item=item, tool=node.tool, **known | {"references": {"a": str(amount)}} | more)


def ready(*calls):
    return e.CallsReady(step=calls[0].step, calls=calls)


def made(call, key=None, status="completed"):
    outcome = Outcome(status=status, called=True, fingerprint=call.fingerprint, key=key)
    return e.StepFinished(step=call.step, item=call.item, tool=call.tool, outcome=outcome)


def write(key, amount=5, run="r/1", status="completed"):
    outcome = Outcome(status=status, key=key, fingerprint=f"pay {amount}")
    return FinishedWrite(run=run, step=key, tool="pay", digest="", has_undo=True, outcome=outcome)


def shown(node, amount=5):
    return ShownValues(step=node.fingerprint, references={"a": str(amount)})


def gate(kind="plan", *calls, **more):
    return Gate(**{"id": "g", "kind": kind, "run": "r", "place": kind, "calls": calls} | more)


def approved_at(gate, approval):
    skipped = gate.skipped_by(approval)
    cleared = tuple(call.id for call in gate.calls if call.id not in skipped)
    return e.Approved(gate=gate.id, cleared=cleared, skipped=tuple(sorted(skipped)))


def approval(*calls, skip=(), revision=1, **more):
    """A plan gate that shows these calls whole, and its approval."""
    opened, decision = gate("plan", *calls, revision=revision, **more), Approve(gate="g", skip=skip)
    return e.GateOpened(gate=opened), e.Decided(decision=decision), approved_at(opened, decision)


def confirmation(*calls, skip=(), **more):
    return e.GateOpened(gate=gate("confirm", *calls, **more)), e.Decided(decision=Approve(gate="g", skip=skip))
