"""The parts of a report that tell of child runs, and of what their agents said."""

from ..base.budget import DIMENSIONS, Dimension
from ..base.data import Frozen, Json, JsonObject
from ..base.values import Reader
from ..runs.tree_state import Child, TreeState


class Spend(Frozen):
    used: int | float
    limit: int | float | None = None


class ChildReport(Frozen):
    id: str
    parent: str = ""
    how: str
    agent: str
    title: str
    task: str | None = None
    status: str
    reason: str | None = None
    output: Json = None
    budget: dict[Dimension, Spend] = {}
    """Its lease, and what it and its own children have spent of it."""


class MessageReport(Frozen):
    """`status` is pending, completed or failed."""

    id: str
    run: str
    sender: str
    recipient: str | None = None
    intent: str
    text: str
    status: str
    response: Json = None
    error: str | None = None


def child_report(child: Child, read: Reader) -> ChildReport:
    start, end, limits = child.start, child.end, child.start.lease.limits
    return ChildReport(
        id=start.child,
        **start.model_dump(include={"parent", "how", "agent", "title", "task"}),
        status=end.status if end else "running",
        reason=end and end.reason,
        output=end and end.output and read(end.output),
        budget={
            name: Spend(used=round(child.spent.get(name, 0), 6 if name == "cost" else 3), limit=getattr(limits, name))
            for name in DIMENSIONS
        },
    )


def message_reports(tree: TreeState, read: Reader) -> tuple[MessageReport, ...]:
    def outcome(message: str) -> JsonObject:
        if not (response := tree.responses.get(message)):
            return {"status": "pending"}
        status = "failed" if response.error else "completed"
        return {"status": status, "response": response.output and read(response.output), "error": response.error}

    return tuple(MessageReport(**vars(message), **outcome(name)) for name, message in tree.messages.items())
