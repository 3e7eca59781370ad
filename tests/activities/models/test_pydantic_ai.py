import json
import socket
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from temporalio.exceptions import ApplicationError

from jalon.activities.models.gateway import Models

KEY = "sk-test-0123456789"


class Refusing(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        body = json.dumps({"error": {"message": f"not now, {self.headers['Authorization']}"}}).encode()
        self.send_response(self.server.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), "Retry-After": 7}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
        server.shutdown()


async def failure(model):
    with pytest.raises(ApplicationError) as raised:
        await Models(model).line("planner").structured("", "Hi", {"type": "object"})
    assert KEY not in raised.value.message
    assert raised.value.__cause__ is None and raised.value.__suppress_context__
    return raised.value


@pytest.mark.parametrize("model", ["openai:any", "openai-chat:any"])
@pytest.mark.parametrize("status", [408, 429, 500, 503])
async def test_a_passing_failure_is_left_for_temporal_to_retry(provider, model, status):
    provider.status = status
    error = await failure(model)
    assert (error.non_retryable, error.next_retry_delay) == (False, timedelta(seconds=7))
    assert len(provider.bodies) == 1


@pytest.mark.parametrize(("status", "advice"), [(401, "set OPENAI_API_KEY"), (404, "--model"), (400, "not now")])
async def test_a_lasting_failure_is_final_and_says_why(provider, status, advice):
    provider.status = status
    error = await failure("openai:any")
    assert error.non_retryable
    assert advice in error.message


async def test_only_ollama_is_sent_a_temperature(provider, monkeypatch):
    provider.status = 400
    monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{provider.server_port}")
    for model in ("ollama:any", "openai-chat:any"):
        await failure(model)
    assert [body.get("temperature") for body in provider.bodies] == [0.2, None]


async def test_a_server_that_is_down_is_retried(monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_BASE_URL", f"http://me:{KEY}@127.0.0.1:{unheard.getsockname()[1]}")
        error = await failure("ollama:any")
    assert not error.non_retryable
    assert "Start Ollama" in error.message


@pytest.mark.parametrize(
    ("model", "advice"),
    [("openai:any", "OPENAI_API_KEY"), ("nonsense", "--model"), ("no:such", "--model"), ("groq:any", "pip install")],
)
async def test_a_bad_set_up_fails_at_once_and_says_what_to_set(monkeypatch, model, advice):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "GROQ_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ApplicationError, match=advice) as raised:
        await Models().load(model)
    assert raised.value.non_retryable
