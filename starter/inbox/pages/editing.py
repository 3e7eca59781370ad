"""Changing the arguments of one call at a gate."""

import asyncio
import json
from collections.abc import Mapping

from starlette.responses import Response

from ....activities.store.store import Store
from ....core.approvals.decisions import Receipt
from ....core.base.errors import JalonError
from ....core.base.tools import ToolSpec
from ....core.contracts.activities import AgentSnapshot
from ....core.reports.totals import asked_about
from ...client.records import JournalFollower
from ..fields import changes, fields_of
from ..visit import Visit
from .gate import gate_page

_FIELD = "value-"


async def form(visit: Visit) -> Response:
    return await _edit(visit, None)


async def save(visit: Visit) -> Response:
    sent = await visit.form()
    return await _edit(visit, {name.removeprefix(_FIELD): text for name, text in sent.items()})


async def _edit(visit: Visit, typed: Mapping[str, str] | None) -> Response:
    report, gate = await visit.at_gate()
    if gate is None:
        return await gate_page(
            visit, report, None, None if typed is None else Receipt(status="ended", signal="edit"), 409
        )
    call = next((each for each in asked_about(gate) if each.id == visit.asked("call")), None)
    if call is None or gate.kind not in ("plan", "confirm"):
        return visit.problem(404, "There is nothing to change here", "Go back, and choose Change beside an action.")
    tool, approves = await asyncio.to_thread(_terms, visit.store, gate.run, call.tool)
    fields, problem = list(fields_of(call, tool.described_parameters)), None
    if typed is not None:
        try:
            if not (changed := {f"{call.id}.{name}": value for name, value in changes(fields, typed).items()}):
                raise JalonError("nothing was changed")
            receipt = await visit.run.edit(gate.id, set=changed, **visit.sender)
            if receipt.status != "refused":
                return visit.back_to_gate(sent=receipt.id, signal="edit")
            problem = receipt.reason
        except JalonError as error:
            problem = str(error)
    shown = {"report": report, "gate": gate, "call": call, "tool": tool, "fields": fields, "typed": typed or {}}
    return visit.page("edit.html", 400 if problem else 200, **shown, problem=problem, prefix=_FIELD, approves=approves)


def _terms(store: Store, run: str, name: str) -> tuple[ToolSpec, bool]:
    """The tool as the run saw it when it started, and whether a change there counts as an approval."""
    follower = JournalFollower(store, run)
    brief = follower.state.setup.brief if follower.refresh() else None
    if not brief or not (blob := store.values.get([brief.digest]).get(brief.digest)):
        raise JalonError(f'the store has no description of the tools of run "{run}"')
    return AgentSnapshot.model_validate(json.loads(blob)).tools[name], follower.state.setup.edits_approve
