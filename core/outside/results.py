"""What an outside agent is told of the run that makes its call, or carries out its plan."""

from typing import Literal, TypeAlias

from ..base.data import Frozen, Json, to_json
from ..reports.gates import GateReport
from ..reports.report import Report
from .calls import STEP

CallStatus: TypeAlias = Literal["completed", "waiting", "running", "denied", "rejected", "failed", "unknown"]
JOINED = "This call equals one that was still open, so the two count as one. To have two, send it again later."


class CallResult(Frozen):
    """What became of a call so far."""

    run: str
    """The run that makes it, in which a person answers its gate."""
    status: CallStatus
    output: Json = None
    reason: str | None = None
    """Why it was not made, or why nobody knows."""
    gate: GateReport | None = None
    """Where it waits for a person."""
    joined: bool = False
    """An equal write was still unsettled, so this is that call's outcome, and nothing more is written."""

    @property
    def pending(self) -> bool:
        return self.status in ("waiting", "running")

    @property
    def for_model(self) -> Json:
        """Of a completed call: its output, in words if the model could otherwise count two writes."""
        return self.text if self.joined else self.output

    @property
    def text(self) -> str:
        """For a model: the output, or why there is none and whether to try again."""
        return f"{JOINED}\n{self._outcome}" if self.joined else self._outcome

    @property
    def _outcome(self) -> str:
        match self.status:
            case "completed":
                return self.output if isinstance(self.output, str) else to_json(self.output)
            case "waiting" if self.gate and self.gate.kind == "unknown_write":
                return f"Pending: a person has been asked whether this happened (run {self.run}). Do not repeat it."
            case "waiting":
                return f"Pending: this waits for a person (run {self.run}). Do not repeat it."
            case "running":
                return f"Pending: this is still under way (run {self.run}). Do not repeat it."
            case "unknown":
                return f"Nobody knows whether this happened (run {self.run}): {self.reason}. Do not repeat it."
            case "denied" | "rejected":
                return f"Not done, {self.reason}"
            case "failed":
                return f"Failed: {self.reason}"


def call_result(report: Report) -> CallResult:
    step = report.steps.get(STEP)
    if not report.ended or step is None:
        return _as_a_whole(report)
    status: CallStatus
    match step.status:
        case "completed":  # it was made, whatever then became of the run
            return CallResult(run=report.id, status="completed", output=step.output, reason=step.error)
        case "unknown" | "running" if step.writes:
            status = "unknown"
        case "skipped":
            return CallResult(run=report.id, status="rejected", reason=f"rejected: {step.error}")
        case _:
            status = "denied" if step.refused_by == "policy" else "rejected" if step.refused_by else "failed"
    reason = step.error or report.reason or "the agent is set to a dry run"
    return CallResult(run=report.id, status=status, reason=reason)


def plan_result(report: Report) -> CallResult:
    """Its output says what became of each step, since a plan that fails may have made some of its writes."""
    whole = _as_a_whole(report)
    if whole.pending:
        return whole
    steps = {
        name: {"status": step.status}
        | ({"error": step.error} if step.error else {})
        | ({"items": [item.status for item in step.items]} if step.items else {})
        for name, step in report.steps.items()
    }
    result = {"result": report.result} if whole.status == "completed" else {}
    return whole.model_copy(update={"output": result | {"steps": steps}})


def _as_a_whole(report: Report) -> CallResult:
    if not report.ended:
        gate = report.gates[0] if report.gates else None
        return CallResult(run=report.id, status="waiting" if gate else "running", gate=gate, reason=report.notice)
    status: CallStatus = "completed" if report.status == "completed" else "failed"
    if any(step.writes and step.status in ("unknown", "running") for step in report.steps.values()):
        status = "unknown"
    elif report.status == "rejected":
        status = "rejected"
    return CallResult(run=report.id, status=status, reason=report.reason)
