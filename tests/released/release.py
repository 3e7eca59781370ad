"""What the released commit is made to do: `python -m tests.released.release start|store|histories FOLDER`.

It runs on the release alone, so its imports keep the release's spelling whatever the working tree renames.
"""

import asyncio
import json
import os
import sys
from importlib import import_module
from pathlib import Path

from jalon.starter.testing import play
from tests.released.in_flight import FREE, GO_ON, SCENARIOS, start_all
from tests.released.workspace import plan, step, working

_server = import_module("jalon.starter.server")
_SHORT_HISTORIES = ["limit.historyCount.suggestContinueAsNew=150"]


async def store(jalon):
    """Ends a run of every kind."""
    pay, folder = step("pay", "pay", to="ann"), Path(sys.argv[2])

    async def end(name, status, *answers, **given):
        run = await (jalon.crew if "crew" in given else jalon.start)(id=name, **given)
        report = await (play(run, *answers) if answers else run.result())
        assert report.status == status, f"{name} ended as {report.status}: {report.reason}"

    planned = {"request": "Do job planned.", "planning": "always", "tier": "supervised"}
    undone = plan(pay, step("look", "missing", "pay"))
    each = step("each", "echo", value="{{item}}") | {"for_each": ["a", "b"]}
    await end("plan-file", "completed", {"signal": "approve", "by": "bea"}, plan=folder / "pay.yaml")
    await end("planned", "completed", "approve", inputs={"who": "ann"}, **planned)
    await end("cached", "completed", "approve", inputs={"who": "bob"}, **planned)
    await end("replanned", "completed", *["approve"] * 3, **SCENARIOS["replan"].start)
    await end("direct", "completed", "approve", "approve", **SCENARIOS["direct"].start)
    await end("question", "completed", GO_ON, **SCENARIOS["question"].start)
    await end("resolved", "completed", *SCENARIOS["unknown-write"].answers_after, **SCENARIOS["unknown-write"].start)
    await end("large", "completed", plan=plan(step("big", "echo", value="x", times=40_000), each), **FREE)
    await end("rejected", "rejected", "reject", plan=plan(pay))
    await end("undone", "failed", "approve", plan=undone, on_failure="undo")
    await _cancel(jalon, plan(pay))
    await end("expired", "expired", plan=plan(pay), gate_timeout=0.05)
    await end("exhausted", "exhausted", **planned, cache=False, budget={"tokens": 50})
    await end("crew", "completed", "approve", crew=folder / "crew.yaml", inputs={"name": "crew"})
    assert (await jalon.ask("Any helmets?", id="ask")).synthesized


async def _cancel(jalon, written):
    run = await jalon.start(plan=written, id="cancelled")
    await run.next_gate()
    await run.cancel(by="bea")
    assert (await run.result()).status == "cancelled"


async def histories(jalon):
    """Prints every execution under each run in flight: its children, and those that it continues."""
    await start_all(jalon)
    found = {name: [] for name in SCENARIOS}
    for name, executions in found.items():
        waiting = [(name, (await jalon.client.get_workflow_handle(name).describe()).run_id)]
        while waiting:
            id, run_id = waiting.pop()
            history = await jalon.client.get_workflow_handle(id, run_id=run_id).fetch_history()
            executions.append({"id": id, "history": history.to_json_dict()})
            if earlier := history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id:
                waiting.append((id, earlier))
            for event in history.events:
                if (child := event.child_workflow_execution_started_event_attributes.workflow_execution).run_id:
                    waiting.append((child.workflow_id, child.run_id))
    print(json.dumps(found))


async def main(action, folder):
    checkout = Path(os.environ["PYTHONPATH"].split(os.pathsep)[0]) / "jalon"
    assert Path(_server.__file__).is_relative_to(checkout), f"{_server.__file__} is not the release's"
    _server.LocalServer(folder / ".jalon", usual_ports=False, settings=_SHORT_HISTORIES).ensure()
    async with working(folder) as jalon, asyncio.timeout(120):
        await action(jalon)


if __name__ == "__main__":
    asyncio.run(main({"start": start_all, "store": store, "histories": histories}[sys.argv[1]], Path(sys.argv[2])))
