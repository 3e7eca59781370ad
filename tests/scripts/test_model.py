"""The wire protocol, against a real Ollama that serves the 135M model."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from temporalio.exceptions import ApplicationError

from jalon.activities.models.conversation import ChatMessage, ChatRequest
from jalon.activities.models.direct import take_turn
from jalon.activities.models.gateway import Models
from jalon.activities.models.planner import draft_plan
from jalon.activities.models.prompts import Prompts
from jalon.core.plans.validation import ValidationContext
from jalon.core.schemas.output_schemas import record
from tests.activities.models.scripted import TOOLS, briefing

SCRIPT = Path(__file__).parents[2] / "scripts" / "model.py"


@pytest.mark.timeout(600)  # The first run downloads Ollama and the model.
async def test_the_script_serves_a_model_that_keeps_the_protocol_and_stops_with_it(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{port}/v1")
    command = [sys.executable, SCRIPT, "--small", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        try:
            assert script.stdout.readline().startswith("Serving")
            await check_that_the_weights_survived_conversion()
            await check_structured_output()
            await check_token_cap()
            await check_failures()
        finally:
            script.terminate()
    assert script.returncode == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


async def check_that_the_weights_survived_conversion():
    line = Models("ollama:smollm2", output_cap=200).line("step")
    reply = await line.text("Answer in one sentence.", "What is the capital of France?")
    assert "Paris" in reply.text


async def check_structured_output():
    schema = record({"colour": {"enum": ["mauve", "teal"], "pattern": r"\D+", "maxLength": 100_000}})
    reply = await Models("ollama:smollm2").line("step").structured("", "Name a colour.", schema)
    assert reply.value in ({"colour": "mauve"}, {"colour": "teal"})
    assert 0 < reply.usage.input_tokens < ChatRequest("", [ChatMessage(role="user", text="Name a colour.")]).tokens()
    brief = Models("ollama:smollm2", prompts=Prompts(planner="Plan."), output_cap=12)
    draft = await draft_plan(brief.line("planner"), briefing(), ValidationContext(TOOLS))
    assert "".join(draft.text.split()).startswith('{"possible":')


async def check_token_cap():
    line = Models("ollama:smollm2").line("step", tokens_left=260)
    # No reply that fits this schema is short, so the cap must be what ends it.
    reply = await line.structured("", "Say it.", record({"a": {"enum": ["0123456789" * 10]}}))
    assert "cut off" in reply.faults[0]
    assert reply.usage.tokens <= 260


async def check_failures():
    with pytest.raises(ApplicationError, match="ollama pull absent") as raised:
        await Models("ollama:absent").line("step").text("", "Hi")
    assert raised.value.non_retryable
    with pytest.raises(ApplicationError, match="tool_calling: schema"):
        await take_turn(Models("ollama:smollm2").line("direct"), briefing(), None, [], [])


def test_a_port_that_is_taken_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, SCRIPT, "--small", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pass --port" in done.stderr
