import io
import json
import logging
import os
import subprocess
import sys

import pytest

from jalon.activities import tool
from jalon.core import JalonError
from jalon.starter.testing import play
from jalon.worker.logs import log_to
from jalon.worker.telemetry import exporting, start_logging
from tests.support.bank import plan, step

HOST = """
import asyncio, logging, sys
from temporalio.client import Client
from jalon.activities import tool
from jalon.starter.testing import play, rehearsal
from jalon.worker.telemetry import exporting, start_logging

async def main():
    async with rehearsal(client=await Client.connect(sys.argv[1]), tools=[tool(lambda: 1, name="one")]) as jalon:
        print((await play(await jalon.start(plan={"steps": [{"id": "a", "tool": "one"}]}), "approve")).status)

start_logging(by_default=False)
with exporting():
    asyncio.run(main())
print(logging.root.handlers, [name for name in sys.modules if name.startswith(("opentelemetry", "structlog"))])
"""


@pytest.fixture(autouse=True)
def untouched(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OTEL_", "JALON_LOG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(logging.root, "handlers", [])
    levels = {logger: logger.level for logger in (logging.root, logging.getLogger("temporalio"))}
    yield
    for logger, level in levels.items():
        logger.setLevel(level)


def test_with_telemetry_off_a_run_imports_none_of_it(temporal):
    done = subprocess.run([sys.executable, "-c", HOST, temporal.address], capture_output=True, text=True)
    assert done.stdout == "completed\n[] []\n", done.stderr


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"OTEL_TRACES_EXPORTER": "zipkin"}, "install opentelemetry-exporter-zipkin, or change OTEL_TRACES_EXPORTER"),
        ({"OTEL_METRICS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "exporter-otlp-proto-grpc"),
        ({"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, "choose http/protobuf or grpc"),
        ({"JALON_LOG_LEVEL": "loud"}, "choose debug, info, warning or error"),
        ({"JALON_LOG_FORMAT": "xml"}, "choose console or json"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(JalonError, match=message), exporting():
        start_logging(by_default=False)


async def test_a_tools_own_lines_carry_its_run_and_step_and_a_refusal_quotes_nothing(rehearse):
    @tool
    def chatty() -> None:
        logging.getLogger("shop").info("hello")

    log_to(stream := io.StringIO(), logging.INFO, as_json=True)
    jalon = await rehearse(tools=[chatty])
    report = await play(await jalon.start(plan=plan(step("talk", "chatty"))), "approve")
    refused = await (await jalon.start("anything", agent="secret-name")).result()

    lines = {line["event"]: line for line in reversed(list(map(json.loads, stream.getvalue().splitlines())))}
    places = [[lines[event][key] for key in ("run", "step", "trace_id")] for event in ("hello", "step_started")]
    assert places[0] == places[1]
    assert places[0][:2] == [report.id, "talk"]
    assert "secret-name" in refused.reason
    assert "secret-name" not in stream.getvalue()
    assert any(line.get("error") == "Refused" for line in lines.values())


async def test_a_name_cannot_forge_a_console_line(rehearse):
    log_to(stream := io.StringIO(), logging.INFO, as_json=False)
    jalon = await rehearse()
    await play(await jalon.start(plan=plan(step("a", "pay", to="ana"))), {"signal": "approve", "by": "x\n\x1b[2Jy"})
    (line,) = (line for line in stream.getvalue().splitlines() if " decided " in line)
    assert r"by=x\n\x1b[2Jy" in line
