import json

import pytest

from jalon.core.approvals.decisions import Receipt
from jalon.core.approvals.gates import Gate
from jalon.core.base.values import Value
from jalon.core.reports.temporal_details import details_of, with_refusal
from jalon.core.reports.temporal_ui import code, summary_of
from jalon.core.runs.calls import PreparedCall
from jalon.core.runs.events import GateOpened
from tests.support.events import state_of


def paying(count):
    calls = [
        PreparedCall(step="p", item=n, tool="pay", args=Value.of({"amount": 2}), preview=f"Pay {n}")
        for n in range(count)
    ]
    shown = {"calls": calls, "no_undo": ("pay",), "expires_at": "2030-01-02T03:04:00Z"}
    return details_of(state_of(GateOpened(gate=Gate(id="g", kind="confirm", run="r", place="", **shown))), None)


@pytest.mark.parametrize("count", [120, 5000])
def test_a_large_gate_leads_with_its_total_its_warning_its_deadline_and_how_to_answer(count):
    details = paying(count)
    lead = details.partition("Each call")[0]
    for expected in (
        f"And {count - 10:,} more",
        f"**Total:** {count:,} × pay, amount {count * 2:,} in all",
        "**Cannot be undone:** pay",
        "**Deadline:** 2030-01-02 03:04 UTC",
        f'{{"gate": "g", "skip": ["p[{count - 1}]"], "by": "YOUR NAME"}}',
        '`reject` with ` {"gate": "g", "feedback": "YOUR REASON", "by": "YOUR NAME"}',
    ):
        assert expected in lead
    assert (f"Pay {count - 1}" in details, "more than fits" in details) == (count == 120, count != 120)
    worst = Receipt(status="refused", signal="\U000e0001" * 200, by="\U000e0001" * 200, reason="\U000e0001" * 8000)
    assert len(json.dumps(with_refusal(details, [worst]))) < 20_000


def test_a_refusal_leads_only_while_it_is_the_last_signal():
    refused, accepted = Receipt(status="refused", signal="ok", reason="why"), Receipt(status="accepted", signal="pause")
    assert with_refusal("Waiting", [accepted]) == "Waiting"
    assert with_refusal("Waiting", [accepted, refused]).startswith("**The last signal was refused.** ` ok `: why")
    assert with_refusal("Waiting", [refused, accepted]).startswith("Waiting\n\n**An earlier signal was refused.**")


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (summary_of("send_mail", "pay[0]"), "send_mail · pay[0]"),
        (summary_of("Refund 2.50 EUR (order #7)!"), "Refund 2.50 EUR (order #7)!"),
        (summary_of("[a](b) *c* _d_"), "\u2060[a]\u2060(b) ∗c∗ ＿d＿"),
        (code("a|b\nc"), "` a|b ↵ c `"),
        (code({"a": "`b`\n\\n"}), '`` {"a": "`b` ↵ \\\\n"} ``'),
    ],
)
def test_labels_and_values_have_no_stray_escapes(shown, expected):
    assert shown == expected
