"""Sending what a person decided on a gate's page."""

import json
from collections.abc import Mapping

from starlette.responses import Response

from ....core.approvals.decisions import Receipt
from ....core.base.data import Json
from ....core.base.errors import JalonError
from ....core.reports.gates import GateReport
from ..visit import Visit
from .gate import gate_page, positions_in


async def decide(visit: Visit) -> Response:
    form = await visit.form()
    if "page" in form:  # turning a page keeps what was unticked
        return visit.back_to_gate(page=form["page"], skip=",".join(map(str, _unticked(form))))
    report, gate = await visit.at_gate()
    action = form.get("action", "")
    if gate is None:
        return await gate_page(visit, report, None, Receipt(status="ended", signal=action), 409)
    try:
        receipt = await _send(visit, gate, action, form)
    except JalonError as error:
        return await gate_page(visit, report, gate, Receipt(status="refused", signal=action, reason=str(error)), 400)
    kept = ",".join(map(str, _unticked(form))) if receipt.status != "accepted" else None
    return visit.back_to_gate(sent=receipt.id, signal=receipt.signal, skip=kept)


async def _send(visit: Visit, gate: GateReport, action: str, form: Mapping[str, str]) -> Receipt:
    run, sender, text = visit.run, visit.sender, form.get("text", "").strip()
    match action:
        case "approve":
            return await run.approve(gate.id, skip=_unticked(form), **sender)
        case "reject":
            return await run.reject(gate.id, text or None, **sender)
        case "answer" if text:
            return await run.answer(gate.id, text, **sender)
        case "done":
            return await run.resolve(gate.id, "done", _output(text), **sender)
        case "not-done":
            return await run.resolve(gate.id, "not-done", **sender)
        case _:
            raise JalonError("the form was empty: fill it in, and send it again")


def _unticked(form: Mapping[str, str]) -> list[int]:
    """A browser sends nothing for a box with no tick, so the form also says which boxes it had."""
    here = {position for position in positions_in(form.get("boxes", "")) if f"keep-{position}" not in form}
    return sorted(here | positions_in(form.get("skip", "")))


def _output(text: str) -> Json:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text or None
    except ValueError as error:
        raise JalonError(f"the result begins like JSON, but is not: {error}") from None
