"""What a person reads at a gate and at the end of a run."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from jalon.core.approvals.shown import PlannedCall
from jalon.core.reports.gates import CallReport, GateReport, MadeWrite
from jalon.core.reports.report import Report, StepReport, UndoReport, WriteReport
from jalon.core.runs.verdicts import Correction, Verdict
from jalon.starter.cli.views.gates import gate_view, next_steps
from jalon.starter.cli.views.runs import outcome_view, report_view, underway_view
from jalon.starter.cli.views.text import json_text, prose

PLAN = {
    "goal": "Refund",
    "inputs": {"order": "1042", "amount": 2},
    "steps": [
        {"id": "order", "tool": "get_order", "args": {"id": "{{input.order}}"}},
        {"id": "stock", "tool": "get_stock"},
        {"id": "refund", "tool": "refund", "args": {"id": "{{order.id}}"}, "when": "order.paid"},
        {"id": "mail", "tool": "send", "args": {"text": "Hello\nBye"}},
    ],
}
DISGUISES = ["\x1b[2K\x1b[1A", "\r", "\u202e", "\u2066", "\x9b2J", "\x07", "\u2028", "\U000e0041", "\ud800"]


def plan_gate(**changes):
    levels = (("order", "stock"), ("refund",), ("mail",))
    known = {"plan": PLAN, "levels": levels, "writes": ("refund", "mail"), "no_undo": ("send",)}
    return GateReport(id="g1", kind="plan", run="r", **known | changes)


def report(status="waiting", **fields):
    return Report(id="r", status=status, **fields)


def text_of(lines):
    return "\n".join(line.plain.rstrip() for line in lines).strip("\n")


def test_a_plan_gate_shows_levels_writes_and_arguments():
    assert text_of(gate_view(plan_gate(inputs={"order": "007"}), report())).splitlines() == [
        "◆ Approve this plan?  gate g1",
        "  Goal: Refund",
        "  Inputs:",
        '    order: "007"',
        "    amount: 2",
        "",
        "  1  ○ order   get_order",
        '         id: "{{input.order}}"',
        "     ○ stock   get_stock",
        "",
        "  2  ● refund  refund  WRITE",
        '         id: "{{order.id}}"',
        '         when "order.paid"',
        "",
        "  3  ● mail    send  WRITE · no undo",
        "         text:",
        "           │ Hello",
        "           │ Bye",
        "",
        "  4 steps · 3 levels · 2 writes",
    ]


def test_a_later_gate_shows_why_what_changed_what_is_finished_and_the_real_arguments():
    call = CallReport(id="refund", step="refund", tool="refund", args={"id": "1042"}, preview="Pay Amélie")
    made = datetime.now(UTC) - timedelta(days=3, hours=1)
    gate = plan_gate(revision=2, reason="it failed", changes=("added mail (send)",), calls=(call,), cached_at=made)
    shown = text_of(gate_view(gate, report(steps={"order": StepReport(status="completed")})))
    for expected in ("revision 2", "│ it failed", "+ added mail (send)", "made 3 days ago", "» Pay Amélie"):
        assert expected in shown
    assert "✓ order   get_order  already finished" in shown
    assert 'id: "1042"' in shown


def planned(**fields):
    known = {"id": "refund", "step": "refund", "tool": "refund", "writes": True, "args": {"eur": 5}}
    return PlannedCall(**known | fields)


def test_a_gate_leads_with_the_request_and_its_writes_and_marks_what_is_unknown():
    mail = planned(id="mail", step="mail", tool="send", args={"to": "{{order.to}}"}, unknown={"to": "from step order"})
    look = planned(id="order", step="order", tool="get_order", writes=False, args={"id": "1042"})
    gate = plan_gate(request="Refund\n it", planned=(look, planned(preview="Pay Amélie"), mail))
    shown = text_of(gate_view(gate, report()))
    assert shown.splitlines()[1:7] == [
        "  Request: Refund it",
        "",
        "  1. Pay Amélie",
        "  2. send to: (from step order)",
        "",
        "  Goal: Refund",
    ]
    assert 'get_order\n         id: "1042"' in shown
    assert 'to: "{{order.to}}"\n         to is not known yet: from step order' in shown


SENTENCES = [
    ({}, ["1. refund eur: 5"]),
    ({"description": "Pay", "by_model": True}, ["1. Pay  (the model's words)", "refund eur: 5"]),
    ({"description": "Pay"}, ["1. Pay  (the plan's words)", "refund eur: 5"]),
    ({"description": "Pay a little", "by_model": True, "preview": "Pay 900"}, ["1. Pay 900"]),
    ({"when": "order.paid"}, ["1. refund eur: 5", "Only if order.paid"]),
    (
        {"for_each": "{{a}}"},
        ["1. refund eur: 5", "Once for each item of {{a}}. You will be asked again, with the items."],
    ),
    ({"skipped": True}, ["1. refund eur: 5", "It will not be made: its condition is false, or its list is empty."]),
    ({"reused": True}, ["1. refund eur: 5", "It was made earlier, and will not be made again."]),
    ({"repeats": True}, ["1. refund eur: 5", "! An equal write was already made. This would be another."]),
    ({"refusal": "too much"}, ["1. refund eur: 5", "! Its precondition would refuse it now: too much"]),
    ({"problem": "no such date"}, ["1. refund eur: 5", "! It cannot be made: no such date"]),
    ({"was": {"eur": 4}}, ["1. refund eur: 5", "! eur was shown as 4, and is now 5"]),
    ({"was": {"eur": 5}}, ["1. refund eur: 5"]),
    (
        {"args": {"eur": "{{a}}"}, "was": {"eur": 4}, "unknown": {"eur": "from step a"}},
        ["1. refund eur: (from step a)"],
    ),
    ({"args": {"eur": "5 {{a}}"}, "unknown": {"eur": "from step a"}}, ['1. refund eur: "5 {{a}}"']),
    ({"was": {"eur": "{{a}}"}}, ["1. refund eur: 5"]),
]


@pytest.mark.parametrize(("fields", "lines"), SENTENCES, ids=["+".join(fields) for fields, _ in SENTENCES])
def test_what_a_gate_says_of_a_write(fields, lines):
    gate = GateReport(id="g", kind="confirm", planned=(planned(**fields),))
    assert [line.strip() for line in text_of(gate_view(gate, report())).split("\n\n")[1].splitlines()] == lines


def test_a_gate_lists_the_latest_of_what_is_written_already():
    written = [MadeWrite(run="r", step="a", tool="pay", args={"eur": eur}, unknown=eur == 24) for eur in range(25)]
    lines = text_of(gate_view(GateReport(id="g", kind="confirm", written=written, written_count=30), report()))
    assert lines.splitlines()[2:] == [
        "  Already written",
        "  … 10 earlier writes",
        *(f"  ✓ pay eur: {eur}" for eur in range(5, 24)),
        "  ? pay eur: 24  nobody knows whether it happened",
    ]


def test_arguments_are_never_cut():
    call = CallReport(id="a[0]", step="a", item=0, tool="send", args={"text": "x" * 100_000, "to": list(range(500))})
    shown = text_of(gate_view(GateReport(id="g", kind="confirm", calls=(call,)), report()))
    assert "x" * 100_000 in shown
    assert json.dumps(list(range(500))) in shown


@pytest.mark.parametrize("disguise", DISGUISES, ids=ascii)
def test_text_from_outside_cannot_redraw_or_reorder_a_view(disguise):
    evil = f"[red]a{disguise}b\n  9  ○ fake"
    step = {"id": evil, "tool": evil, "description": evil, "args": {evil: evil, "deep": [{evil: evil}]}, "when": evil}
    plan = {"goal": evil, "steps": [step], "result": evil}
    call = CallReport.model_construct(id=evil, step=evil, tool=evil, args={evil: evil}, preview=evil)
    texts = dict.fromkeys(("id", "step", "tool", "when", "for_each", "refusal", "problem"), evil)
    ahead = PlannedCall.model_construct(writes=True, args={evil: evil}, unknown={evil: evil}, **texts)
    written = (MadeWrite.model_construct(tool=evil, args={evil: evil}),)
    shared = {"id": "g", "agent": evil, "reason": evil, "text": evil, "request": evil, "written": written}
    gates = (
        GateReport.model_construct(kind="plan", plan=plan, levels=((evil,),), changes=(evil,), **shared),
        GateReport.model_construct(kind="confirm", calls=(call,), **shared),
        GateReport.model_construct(kind="confirm", planned=(ahead,), **shared),
    )
    steps = {evil: StepReport.model_construct(status="completed", tool=evil, error=evil, output=evil)}
    whole = Report.model_construct(id=evil, status="waiting", request=evil, reason=evil, result=evil, steps=steps)
    lines = [line.plain for line in report_view(whole.model_copy(update={"gates": gates}))]
    assert all(line.isprintable() for line in lines)
    assert not any(line.startswith("  9") for line in lines)
    assert sum("[red]a" in line for line in lines) > 15


def test_json_is_safe_to_print_and_reads_back_the_same():
    data = {"é": ["日本", "\x7f", *DISGUISES]}
    assert json_text(data).isprintable()
    assert "日本" in json_text(data)
    assert json.loads(json_text(data)) == data


def test_prose_keeps_its_lines_and_typography():
    assert prose("Total\u202f: 5\xa0€\r\n\t👩\u200d💻\x1b") == "Total\u202f: 5\xa0€\n\t👩\u200d💻\\x1b"


def test_an_ending_names_the_corrections_and_what_became_of_each_write():
    def write(step, error=None):
        return (WriteReport(run="r", step=step, tool="t", error=error),)

    verdict = Verdict(status="failed", corrections=(Correction(kind="missing", description="no mail"),))
    undo = UndoReport(undone=write("a"), no_undo=write("b"), failed=write("c", "locked"))
    assert text_of(outcome_view(report("failed", reason="why", verdict=verdict, undo=undo))).splitlines()[1:] == [
        "  │ why",
        "  The critic failed the result:",
        "    missing: no mail",
        "  Undone: a (t)",
        "  Has no undo: b (t)",
        "  Not undone: c (t): locked",
    ]


def test_a_result_that_no_critic_saw_says_so():
    verdict = Verdict(status="unavailable", reason="no model")
    assert "Not verified: no model" in text_of(outcome_view(report("completed", verdict=verdict)))


def test_a_long_run_shows_its_running_steps_first_in_the_room_there_is():
    steps = {f"s{n}": StepReport(status="running" if n == 900 else "pending", tool="t") for n in range(2000)}
    lines = text_of(underway_view(report("running", steps=steps), room=3)).splitlines()
    assert [line.split()[1] for line in lines[:3]] == ["s900", "s0", "s1"]
    assert lines[3:] == ["  … and 1,997 more", "▸ running  0 of 2,000 steps"]


def test_suggested_commands_can_be_pasted_into_a_shell():
    waiting = Report(id="a b;c", status="waiting", gates=(GateReport(id="g", kind="confirm"),))
    assert text_of(next_steps(waiting, ["-c", "my shop"])).splitlines()[0] == (
        "  jalon approve 'a b;c' --gate g -c 'my shop'"
    )
