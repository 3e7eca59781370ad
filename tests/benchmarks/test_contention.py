from benchmarks.faults.contention import VIOLATIONS, contend, judge
from benchmarks.faults.ledger import Ledger
from jalon.core.reports.report import Report, StepReport


async def test_runs_that_contend_on_postgresql_outlast_a_kill(tmp_path):
    figures = await contend(tmp_path, runs=6, kills=1)
    assert {name: figures[name] for name in (*VIOLATIONS, "kills")} == dict.fromkeys(VIOLATIONS, 0) | {"kills": 1}


def test_the_ledger_exposes_each_kind_of_violation(tmp_path):
    ledger = Ledger(tmp_path)
    for tool in ("limited_read", "limited"):
        for number in (4, 0, 1):
            ledger.note(f"run-{number}.{tool}", "began")
    steps = {"checked_once": StepReport(status="completed")}
    reports = [Report(id=f"run-{number}", status="failed", steps=steps) for number in range(5)]
    found = judge(reports, ledger, {})
    assert [name for name in VIOLATIONS if not found[name]] == []
