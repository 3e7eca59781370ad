"""A gate's page: all that a person needs in order to decide, and what came of their decision."""

from starlette.responses import Response

from ....core.approvals.decisions import Receipt
from ....core.approvals.shown import PlannedCall
from ....core.approvals.votes import person
from ....core.reports.gates import GateReport
from ....core.reports.report import Report
from ....core.reports.sentences import warnings
from ....core.reports.totals import asked_about, totals
from ..picture import picture_of
from ..rendering import Paging
from ..visit import Visit

_CALLS_ON_A_PAGE = 25


async def show(visit: Visit) -> Response:
    report, gate = await visit.at_gate()
    return await gate_page(visit, report, gate, _receipt(visit, report))


async def gate_page(
    visit: Visit, report: Report, gate: GateReport | None, receipt: Receipt | None, status: int = 200
) -> Response:
    decisions = [each for each in report.decisions if each.gate == visit.gate_id and each.status == "accepted"]
    told = {"report": report, "gate": gate, "gate_id": visit.gate_id, "receipt": receipt, "decisions": decisions}
    if gate is None:
        return visit.page("gate_closed.html", status, **told, outcome=(await visit.listing(report)).outcome)
    calls, own = asked_about(gate), report.steps if gate.run == report.id else {}
    paging, unticked = Paging(len(calls), visit.number("page"), _CALLS_ON_A_PAGE), positions_in(visit.asked("skip"))
    positions = {call.id: position for position, call in enumerate(gate.calls) if gate.kind != "unknown_write"}
    positions = positions if len(calls) > 1 else {}
    pending, me = bool(receipt and receipt.status == "pending"), visit.person
    may_decide, voted = gate.waits_on(me.name, me.groups), person(me.name) in map(person, gate.approved_by)
    left_out = {positions[call] for call in gate.left_out if call in positions}
    unticked |= left_out
    here = {positions[call.id] for call in calls[paging.span] if call.id in positions and may_decide and not pending}
    here -= left_out
    writes = {*gate.writes, *(name for name, step in own.items() if step.writes)}
    statuses = {name: step.status for name, step in own.items()}
    return visit.page(
        "gate.html",
        status,
        **told,
        may_decide=may_decide,
        voted=voted,
        may_reject=may_decide
        or voted
        or (report.requester_proved and person(report.requester or "") == person(me.name)),
        reasons=[
            *dict.fromkeys(call.why for call in calls if call.why and call.decision != "allow" and _is_particular(call))
        ][:10],
        calls=calls[paging.span],
        paging=paging,
        totals=totals(calls),
        pending=pending,
        positions=positions,
        here=sorted(here),
        unticked=unticked,
        unticked_elsewhere=sorted(unticked - here),
        with_warnings=[number for number, call in enumerate(calls, 1) if any(warnings(call))],
        picture=picture_of(gate.plan or (report.plan if own else None), writes, statuses),
    )


def _is_particular(call: PlannedCall) -> bool:
    """Its reason says more than that the run needs approvals."""
    return bool(call.rule or call.untrusted or call.chosen_by)


def positions_in(text: str) -> set[int]:
    """Among a gate's `calls`. The gate's id covers those, so a position cannot come to mean another call."""
    return {int(each) for each in text.split(",") if each.isdecimal() and len(each) < 10}


def _receipt(visit: Visit, report: Report) -> Receipt | None:
    """Of the decision that led here."""
    if not (sent := visit.asked("sent")):
        return None
    unheard = Receipt(status="ended" if report.ended else "pending", signal=visit.asked("signal"), id=sent)
    return next((each for each in report.decisions if each.id == sent), unheard)
