"""The names that Temporal sees. Signals go to one dynamic handler, so each is sent to a real run."""

import asyncio

from temporalio import activity, workflow

from jalon.starter.testing import rehearsal
from jalon.worker import JalonPlugin
from tests.released.workspace import plan, step

_SIGNALS = {
    "approve": {"gate": "none", "skip": [0], "automatic": True},
    "reject": {"gate": "none", "feedback": "no"},
    "edit": {"gate": "none", "plan": {"steps": []}},
    "answer": {"gate": "none", "text": "yes"},
    "resolve": {"gate": "none", "outcome": "done", "output": 1},
    "jalon.note": {},
    "pause": {},
    "resume": {"guidance": "go on"},
    "cancel": {"undo": True},
}


def lines():
    return asyncio.run(_lines())


async def _lines():
    found = []
    agents = {"default": {"tools": ["ask_user"]}}
    async with rehearsal(agents=agents) as jalon:
        plugin = JalonPlugin(store=jalon.store)
        for definition in map(workflow._Definition.must_from_class, plugin.workflows):
            found.append(f"workflow {definition.name}")
            found += [f"workflow {definition.name} answers the query {name}" for name in definition.queries]
        for function in plugin.activities:
            found.append(f"activity {activity._Definition.must_from_callable(function).name}")

        run = await jalon.start(plan=plan(step("ask", "ask_user", question="Now?")))
        await run.next_gate()
        handle = jalon.client.get_workflow_handle(run.id)
        for count, (name, fields) in enumerate(_SIGNALS.items()):
            await handle.signal(name, fields | {"id": name, "by": "ann"})
            await anext(report async for report in run.watch() if len(report.decisions) > count)
        report, description = await run.result(), await handle.describe()
        for (name, fields), receipt in zip(_SIGNALS.items(), report.decisions, strict=True):
            if "unknown signal" not in (reason := receipt.reason or ""):
                found.append(f"signal {name}")
                if "malformed" not in reason:
                    found += [f"signal {name} takes {field}" for field in (*fields, "id", "by")]
        found += [f"memo {name}" for name in await description.memo()]
        attributes = (pair.key.name for pair in description.typed_search_attributes)
        found += [f"search attribute {name}" for name in attributes if name.startswith("Jalon")]
    return found
