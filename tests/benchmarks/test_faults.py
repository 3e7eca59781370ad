from benchmarks.faults.ledger import Ledger
from benchmarks.faults.storm import VIOLATIONS, Size, storm
from benchmarks.faults.workload import Job


async def test_a_short_fault_run_loses_and_repeats_nothing(tmp_path):
    figures = await storm(tmp_path, Size(runs=6, aimed=1, worker=1, server=1, stall=0, workers=2), seed=1)
    assert {name: figures[name] for name in VIOLATIONS} == dict.fromkeys(VIOLATIONS, 0)
    assert figures["writes_cut.after_acted"] >= 1


def test_the_ledger_exposes_each_kind_of_violation(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.note("run.checked", "began")
    ledger.note("run", "approved")
    for tool, keys in {"plain": "aa", "idempotent": "aab", "checked": "a", "confirmed": "a"}.items():
        for key in keys:
            ledger.note(f"run.{tool}", "began", key)
            ledger.note(f"run.{tool}", "acted", key)
    expected = {"lost_runs": 1, "repeated_writes": 2, "missing_writes": 1, "unapproved_writes": 2}
    assert Job("run", "completed", []).faults(ledger) == expected
