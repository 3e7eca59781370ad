import pytest

from jalon.core.approvals.shown import PlannedCall
from jalon.core.reports.gates import CallReport, GateReport
from jalon.core.reports.totals import asked_about, totals


def call(args, **more):
    return PlannedCall(id="s", step="s", tool="pay", args=args, **more)


@pytest.mark.parametrize(
    ("calls", "count", "sums"),
    [
        ([call({"amount": 0.1}), call({"amount": "1000.2"})], 2, {"amount": "1,000.30"}),
        ([call({"order_id": 7, "year": 2020, "net_cents": 5})] * 2, 2, {"net_cents": "10"}),
        ([call({"amount": 1, "currency": each}) for each in ("EUR", "USD", "EUR")], 3, {"amount": "2 EUR + 1 USD"}),
        ([call({"amount": 1}), call({"amount": "{{later}}"})], 2, {}),
        ([call({"amount": 1}), call({"amount": 1}, for_each="{{list}}")], 2, {}),
        ([call({"amount": 1}), call({"amount": 2}, reused=True), call({}, skipped=True)], 1, {"amount": "1"}),
    ],
)
def test_amounts_are_added_up_only_when_the_sum_is_the_whole(calls, count, sums):
    (total,) = totals(calls)
    assert (total.calls, dict(total.sums)) == (count, sums)


def test_a_gate_that_the_release_opened_shows_each_of_its_writes():
    steps = [{"id": name, "tool": "pay", "args": {"to": "{{x}}"}} for name in ("read", "first", "second")]
    known = CallReport(id="first", step="first", tool="pay", args={"to": "ann"})
    gate = GateReport(id="g", kind="plan", plan={"steps": steps}, writes=("first", "second"), calls=(known,))
    assert [(each.id, each.args["to"]) for each in asked_about(gate)] == [("first", "ann"), ("second", "{{x}}")]
