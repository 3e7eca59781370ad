from dataclasses import fields

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.storm import Faults, storm
from benchmarks.faults.tools import WRITES
from benchmarks.faults.verdict import VIOLATIONS
from benchmarks.faults.workload import MODES, Job


async def test_a_short_fault_run_loses_and_repeats_nothing(tmp_path):
    one_of_each = Faults(**{kind.name: 1 for kind in fields(Faults)})
    figures = await storm(tmp_path, one_of_each, seed=1, longest=2, most_runs=len(MODES))
    assert {name: figures[name] for name in VIOLATIONS} == dict.fromkeys(VIOLATIONS, 0)
    assert figures["writes_cut.after_acted"] >= 1
    assert all(figures[f"runs.{mode}"] for mode in MODES)


def test_the_ledger_exposes_each_kind_of_violation(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.note("run.checked", "began")
    for tool in WRITES:
        ledger.note(f"run.{tool}", "approved", "plan")
    for tool, keys in {"plain": "aa", "idempotent": "aab", "checked": "a", "confirmed": "a"}.items():
        for key in keys:
            ledger.note(f"run.{tool}", "began", key)
            ledger.note(f"run.{tool}", "acted", key)
    expected = {"lost_runs": 1, "repeated_writes": 2, "missing_writes": 1, "unapproved_writes": 2}
    assert Job("run", "plan", writes=[*WRITES]).faults(ledger) == expected
