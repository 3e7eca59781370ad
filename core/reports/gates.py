"""A gate as users and their programs read it."""

from datetime import datetime

from ..approvals.gates import Gate, GateKind
from ..base.data import Frozen, Json, JsonObject
from ..base.values import STORED, Reader

_SHOWN = {"step", "item", "tool", "preview"}


class CallReport(Frozen):
    id: str
    step: str
    item: int | None = None
    tool: str | None = None
    args: Json = None
    preview: str | None = None


class GateReport(Frozen):
    id: str
    kind: GateKind
    run: str = ""
    agent: str = ""
    reason: str | None = None
    expires_at: datetime | None = None
    calls: tuple[CallReport, ...] = ()
    no_undo: tuple[str, ...] = ()
    revision: int | None = None
    plan: JsonObject | None = None
    inputs: Json = None
    levels: tuple[tuple[str, ...], ...] = ()
    writes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    cached: bool = False
    cached_at: datetime | None = None
    text: Json = None
    """The question to answer, or the output to review."""


def gate_report(gate: Gate, read: Reader) -> GateReport:
    layout: JsonObject = read(gate.layout) if gate.layout else {}
    laid_out: JsonObject = {"plan": layout} if STORED in layout else layout
    return GateReport(
        **gate.model_dump(include={"id", "kind", "run", "agent", "reason", "expires_at", "no_undo", "revision"}),
        **laid_out,
        calls=tuple(
            CallReport(id=call.id, args=call.args and read(call.args), **call.model_dump(include=_SHOWN))
            for call in gate.calls
        ),
        inputs=gate.inputs and read(gate.inputs),
        cached=gate.cached_at is not None,
        cached_at=gate.cached_at,
        text=gate.text and read(gate.text),
    )
