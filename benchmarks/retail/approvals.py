"""What `untrusted: ask` costs on the retail tasks: `python -m benchmarks.retail.approvals DATA`."""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.retail import tools
from benchmarks.retail.database import context_for
from benchmarks.retail.records import Address
from benchmarks.retail.tasks import Task, database_of, read_tasks, run_plainly
from jalon.activities import Tool
from jalon.core.base.data import Json, JsonObject
from jalon.core.base.paths import Path as DataPath
from jalon.core.base.paths import members
from jalon.core.policy.trust import placeholder
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, rehearsal

TOOLS = {each.spec.name: each for each in vars(tools).values() if isinstance(each, Tool)}
TRUST: JsonObject = {
    "find_user_id_*": {"trusted": True},
    "get_user_details": {"trusted": ["user_id", "payment_methods", "orders"]},
    "get_order_details": {"trusted": ["order_id", "user_id", "status", "items", "fulfillments", "payment_history"]},
    "get_product_details": {"trusted": True},
    "get_item_details": {"trusted": True},
    "calculate": {"trusted": True},
}
"""The shop's own data. Customers typed the rest: names, addresses and e-mail addresses."""
_MOST_REPLIES = 3
"""Two stages and a verdict."""


class GoldPlanner:
    """Makes a task's gold reads in one stage, and its gold writes in the next."""

    def __init__(self, task: Task, context: JsonObject) -> None:
        self._reads = [each for each in task.actions if TOOLS[each.tool].spec.read_only]
        self._writes = [each for each in task.actions if each not in self._reads]
        self._outputs = run_plainly(replace(task, actions=self._reads), context).outputs
        self._has_read = not self._reads
        self.unsourced: set[str] = set()
        """The arguments with a value that no prompt held and no gold read returned. It is written as it is."""

    def __call__(self, prompt: str) -> JsonObject:
        if "You check an agent" in prompt:
            return {"corrections": []}
        if not self._has_read:
            self._has_read = True
            return {"steps": [_step(f"r{n}", *each) for n, each in enumerate(self._reads)], "continue": True}
        steps = [
            _step(f"w{n}", tool, {name: self._written(name, value, prompt) for name, value in args.items()})
            for n, (tool, args) in enumerate(self._writes)
        ]
        return {"steps": steps, "result": "Done."}

    def _written(self, name: str, value: Json, prompt: str) -> Json:
        if isinstance(value, list):
            return [self._written(name, each, prompt) for each in value]
        if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", prompt):
            return value
        for n, output in enumerate(self._outputs):
            for path in _places_of(value, output):
                return placeholder(f"r{n}", path)
        self.unsourced.add(name)
        return value


def _step(id: str, tool: str, args: JsonObject) -> JsonObject:
    """Some gold actions are meant to be refused."""
    return {"id": id, "tool": tool, "args": args, "on_error": "continue"}


def _places_of(value: str, data: Json, path: DataPath = ()) -> Iterator[DataPath]:
    if data == value:
        yield path
    for key, each in members(data):
        yield from _places_of(value, each, (*path, key))


async def run_task(jalon: Jalon, model: ScriptedModel, context: JsonObject, task: Task) -> JsonObject:
    planner = GoldPlanner(task, context)
    model.replies = [planner] * _MOST_REPLIES
    run = await jalon.start(task.words, planning="always", tier="bounded_autonomous", cache=False, context=context)
    while gate := await run.next_gate():
        await run.approve(gate.id)
    report = await run.result()
    got, wanted = database_of(report.id, context), run_plainly(task, context).database
    same = got.whole() == wanted.whole() and len(got.receipts) == len(wanted.receipts)
    return {
        "id": task.id,
        "right": report.status == "completed" and same,
        "approvals": len(report.decisions),
        "unsourced": planner.unsourced,
    }


async def measure(data: Path, folder: Path, *, hide: bool) -> JsonObject:
    context, model = context_for(data, folder), ScriptedModel()
    policy = {"untrusted": "ask", "hide_untrusted": hide, "tools": TRUST}
    async with rehearsal(tools=[*TOOLS.values()], model=model, policy=policy) as jalon:
        ends = [await run_task(jalon, model, context, task) for task in read_tasks(data).values()]
    unasked = [end for end in ends if not end["approvals"]]
    return {
        "tasks": len(ends),
        "wrong": [end["id"] for end in ends if not end["right"]],
        "ask nobody": len(unasked),
        "approvals": sum(end["approvals"] for end in ends),
        "ask": [end["id"] for end in ends if end["approvals"]],
        "ask nobody, with an unsourced value": sum(bool(end["unsourced"]) for end in unasked),
        "with an unsourced part of an address": [
            end["id"] for end in unasked if end["unsourced"] & Address.__required_keys__
        ],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of tau2-bench's retail data")
    data, wrong = parser.parse_args().data, False
    if lacking := [name for name in ("db.json", "tasks.json") if not (data / name).is_file()]:
        parser.error(f"{data} has no {lacking[0]}: name the folder of tau2-bench's retail data")
    for hide in (True, False):
        with TemporaryDirectory(prefix="jalon-retail-") as folder:
            found = asyncio.run(measure(data, Path(folder), hide=hide))
        print(json.dumps({"hide_untrusted": hide} | found), flush=True)
        wrong |= bool(found["wrong"])
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
