"""Tasks whose right writes depend on what the reads return: as plan files, and planned in stages."""

import re
from pathlib import Path

from benchmarks.retail import planner
from benchmarks.retail.tasks import Task, database_of, run_plainly
from jalon.core.base.data import JsonObject, to_json
from jalon.core.reports.report import Report
from jalon.starter import Jalon
from jalon.starter.client.handle import RunHandle

PLANS = sorted((Path(__file__).parent / "plans").glob("*.yaml"), key=lambda path: int(path.stem))

_ID = re.compile(r"W\d{7}|\b\d{10,}\b|\b[a-z_]+_\d{4,}")
"""Of an order; of a product, an item or a parcel; of a customer or a payment method."""


def invented(plan: str, known: str) -> list[str]:
    return sorted(set(_ID.findall(plan)) - set(_ID.findall(known)))


class WatchedPlanner:
    """Notes each id in a reply that its prompt did not hold."""

    def __init__(self) -> None:
        self.invented: list[str] = []

    def __call__(self, prompt: str) -> JsonObject:
        reply = planner.reply(prompt)
        self.invented += invented(to_json(reply), prompt)
        return reply


async def from_file(jalon: Jalon, context: JsonObject, task: Task, plan: Path) -> JsonObject:
    report = await _approved(await jalon.start(plan=plan, context=context))
    return _judged(report, context, task, invented(plan.read_text(), task.words))


async def in_stages(jalon: Jalon, context: JsonObject, task: Task, watched: WatchedPlanner) -> JsonObject:
    watched.invented = []
    report = await _approved(await jalon.start(task.words, planning="always", context=context))
    return _judged(report, context, task, watched.invented)


async def _approved(run: RunHandle) -> Report:
    while gate := await run.next_gate():
        await run.approve(gate.id)
    return await run.result()


def _judged(report: Report, context: JsonObject, task: Task, ids: list[str]) -> JsonObject:
    checks = {
        f"it ended as {report.status}: {report.reason}": report.status == "completed",
        "the database differs": database_of(report.id, context).whole() == run_plainly(task, context).database.whole(),
        f"nobody gave the ids {ids}": not ids,
        f"the answer lacks {task.facts}": all(fact in str(report.result) for fact in task.facts),
    }
    faults = [fault for fault, holds in checks.items() if not holds]
    return {"stages": report.revision, "gates": len(report.decisions), "answer": report.result, "faults": faults}
