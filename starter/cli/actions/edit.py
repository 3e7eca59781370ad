"""A waiting plan, rewritten in the person's editor or replaced by a file."""

import tempfile
from pathlib import Path

from ....core.approvals.decisions import Receipt
from ....core.base.data import JsonObject
from ....core.base.errors import JalonError
from ....core.documents.yaml_text import write_yaml
from ....core.reports.gates import GateReport
from ...client.handle import RunHandle
from ..arguments import read_plan
from ..receipts import Decide, taken
from ..terminal import edited

_HEADER = (
    "# Once you save and quit, a valid plan counts as approved, and runs. To go back, change nothing.\n"
    "# With `approvers` or a `policy`, it is judged again instead.\n"
)


def _kept(text: str) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="plan-", suffix=".yaml", delete=False) as file:
        file.write(text)
    return file.name


async def edited_plan(gate: GateReport, draft: str | None = None) -> str | None:
    """The gate's plan as the person rewrote it, or None if they left it as it was."""
    original = _HEADER + write_yaml(gate.plan)
    text = await edited(draft or original, "plan.yaml")
    return None if text.strip() in ("", original.strip()) else text


def edit_decision(gate_id: str | None, file: Path | None, changes: JsonObject, by: str | None) -> Decide:
    async def from_editor(run: RunHandle) -> Receipt:
        gates = [gate for gate in (await run.report()).gates if gate.kind == "plan" and gate_id in (None, gate.id)]
        if len(gates) != 1:
            state = "several plans wait: choose one with --gate" if gates else "no such plan gate is open"
            raise JalonError(f"in run {run.id}, {state}. `jalon show` lists its gates")
        if (text := await edited_plan(gates[0])) is None:
            raise JalonError("the plan is unchanged, so nothing was sent")
        try:
            return taken(await run.edit(gates[0].id, text, by=by))
        except JalonError as error:
            raise JalonError(f"{error}\nYour text is kept: mend it, and add --plan {_kept(text)}") from None

    if changes and file:
        raise JalonError("give --plan or --set, not both")
    if changes:
        return lambda run: run.edit(gate_id, set=changes, by=by)
    if file is None:
        return from_editor
    plan = read_plan(file)
    return lambda run: run.edit(gate_id, plan, by=by)
