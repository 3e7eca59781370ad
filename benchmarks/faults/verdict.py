"""The fault run's figures: what the ledger and the journals show once it is over."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.faults.ledger import Entry, Ledger
from benchmarks.faults.tools import ONCE, WRITES
from benchmarks.faults.workload import Job
from jalon.activities.store.keys import load_public_keys
from jalon.activities.store.store import Store
from jalon.core.base.data import JsonObject
from jalon.core.runs.guarantees import breaches, is_checked

VIOLATIONS = (
    "lost_runs",
    "repeated_writes",
    "missing_writes",
    "unapproved_writes",
    "overlaps",
    "bad_journals",
    "breaches",
)


def judge(jobs: Iterable[Job], ledger: Ledger, store: Store, folder: Path) -> Counter[str]:
    keys = load_public_keys(folder.glob("home-*/keys/*.pub.pem"))
    found = Counter(dict.fromkeys(VIOLATIONS, 0))
    for job in jobs:
        tree = [job.id, *(child.id for child in store.journal.listings(root=job.id, limit=None))]
        journals = {run: store.journal.events(run) for run in tree}
        faults = job.faults(ledger)
        sound = [run for run in tree if store.journal.verify(run, keys).complete and is_checked(journals[run])]
        faults["bad_journals"] = len(tree) - len(sound)
        for breach in breaches(journals):
            faults["breaches"] += 1
            print(breach, file=sys.stderr)
        if +faults:
            ending = f"{job.report.status} ({job.report.reason})" if job.report else "nothing"
            print(f"{job.id}, {job.mode}, should end as {job.fate} and ended as {ending}: {+faults}", file=sys.stderr)
        found.update(faults)
        found.update([f"runs.{job.mode}", *(doubt for events in journals.values() for doubt in _doubts(events))])
        found["journals"] += len(tree)
        found["undos_left_in_doubt"] += len(job.report.undo.failed) if job.report and job.report.undo else 0
    found["writes"] = len({each.name for each in ledger.entries() if each.moment == "acted" and _writes(each)})
    found.update(f"writes_cut.after_{each.moment}" for each in ledger.unfinished() if _writes(each))
    return found


def _writes(entry: Entry) -> bool:
    return entry.name.partition(".")[2] in (*WRITES, ONCE)


def _doubts(events: list[JsonObject]) -> list[str]:
    """What became of each write that did not report back. A child's gates are in its root's journal."""
    unanswered = {event["gate"] for event in events if event["type"] == "gate_closed"}
    doubts = ["retried_safely" for event in events if event["type"] == "write_retried"]
    for gate in (event["gate"] for event in events if event["type"] == "gate_opened"):
        if gate["kind"] == "unknown_write":
            how = "gates_closed_by_themselves" if gate["id"] in unanswered else "went_to_a_person"
            doubts.append(f"{how}.{gate['calls'][0]['tool']}")
    return doubts
