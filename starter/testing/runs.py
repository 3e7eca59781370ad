"""Running plans in a test: a worker with a state folder of its own, fake tools, and scripted answers to gates."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from temporalio.client import Client

from ...activities.tools.context import ToolContext
from ...activities.tools.tool import Tool
from ...core.base.data import JsonObject
from ...core.base.errors import JalonError, did_you_mean
from ...core.base.tools import ToolSpec
from ...core.reports.report import Report
from ...worker.plugin import JalonPlugin
from ..client.handle import RunHandle
from ..client.jalon import Jalon
from ..server import LocalServer


def tool_context(*, deps: Any = None, context: JsonObject | None = None, key: str | None = None) -> ToolContext:
    """For calling a tool as the plain function that it is."""
    return ToolContext(run_id="test", idempotency_key=key or uuid4().hex, deps=deps, context=context or {})


@asynccontextmanager
async def rehearsal(
    config: Path | str | None = None,
    *,
    client: Client | None = None,
    fakes: Mapping[str, Any] | None = None,
    **plugin: Any,
) -> AsyncGenerator[Jalon]:
    """A client with a worker behind it, on a fresh store and, unless given a `client`, a fresh server.

    `plugin` are the arguments of `JalonPlugin`. `fakes` replaces tools by name, each with a function or a result.
    """
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="jalon-")))
        if client is None:
            server = LocalServer(home, usual_ports=False)
            stack.push_async_callback(asyncio.to_thread, server.stop)
            client = await Client.connect((await asyncio.to_thread(server.ensure))[0].address)
        settings: dict[str, Any] = {"home": home, "store": None, "keeps_schedules": False}
        settings |= {
            "on_gate": None,
            "on_end": None,
            "notify": (),
            **plugin,
        }  # a project's hooks would tell real people
        made = JalonPlugin.from_config(config, **settings) if config else JalonPlugin(**settings)
        stack.callback(made.store.close)
        if fakes:
            specs = await made.toolbox.specs()
            made.toolbox.replace([_fake(specs, name, fake) for name, fake in fakes.items()])
        jalon = Jalon(client, f"rehearsal-{uuid4().hex}", store=made.store)
        await stack.enter_async_context(jalon.worker(made))
        yield jalon


async def play(run: RunHandle, *answers: str | JsonObject) -> Report:
    """Answers the run's gates in turn, and returns its final report.

    An answer is a signal's name, or a mapping such as `{"signal": "reject", "feedback": "too much"}`.
    """
    for answer in answers:
        fields = {"signal": answer} if isinstance(answer, str) else dict(answer)
        if (gate := await run.next_gate()) is None:
            report = await run.report()
            raise AssertionError(f"the run ended as {report.status} ({report.reason}) with no gate for {answer!r}")
        receipt = await getattr(run, fields.pop("signal"))(gate.id, **fields)
        assert receipt.status == "accepted", f"{answer!r} was not accepted: {receipt.reason}"
    gate = await run.next_gate()
    assert gate is None, f"no answer is left for a {gate.kind} gate: {gate.reason or gate.calls}"
    return await run.result()


def _fake(specs: Mapping[str, ToolSpec], name: str, fake: Any) -> Tool:
    """It has the real tool's schema and traits. It has none of its hooks or limits, which concern the real system."""
    if name not in specs:
        raise JalonError(f'there is no tool "{name}" to fake{did_you_mean(name, specs)}')

    def constant(**_: Any) -> Any:
        return fake

    spec = specs[name]
    traits = spec.model_dump(
        include={
            "read_only",
            "idempotent",
            "confirm",
            "quick",
            "timeout",
            "returns",
            "trusted",
            "sensitive",
            "outward",
            "once",
        }
    )
    return Tool.from_schema(name, spec.description, spec.parameters, fake if callable(fake) else constant, **traits)
