"""A request in words, planned by a scripted model behind a real HTTP endpoint."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jalon.starter import Jalon

DOWN = object()


@pytest.fixture
def replies(monkeypatch):
    waiting = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if waiting[0] is DOWN:
                return self.send_error(503)
            message = {"role": "assistant", "content": json.dumps(waiting.pop(0))}
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": choices}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield waiting
        server.shutdown()


def noting(text):
    return {"steps": [{"id": "s1", "tool": "note", "args": {"text": text}}]}


def test_a_cached_plan_shows_its_age_and_feedback_shows_the_difference(cli, desk, replies):
    request = ("run", "Note it down", "--model", "ollama:m", "--planning", "always")
    replies += [noting("one"), noting("two"), noting("three")]
    cli(*request, "--yes")
    assert not cli(*request, "--no-cache", "--json", status=3).json["cached"]
    assert "From the cache: this plan was made" in cli(*request, "--id", "again", status=3).err
    revised = cli("reject", "again", "--feedback", "count higher", status=3).err
    for expected in ("revision 2", "count higher", 'text: "three"', "~ changed s1: args"):
        assert expected in revised
    assert (desk.ledger, replies) == (["one"], [])


async def test_a_model_that_is_down_is_told_of_while_it_is_retried(desk, replies):
    replies += [DOWN, noting("one")]
    jalon = await Jalon.connect()
    async with jalon.worker(), asyncio.timeout(60):
        run = await jalon.crew({"goal": "Note it down", "agents": {"a": {}}}, model="ollama:m")
        notice = await anext(report.notice async for report in run.watch() if report.notice)
        assert notice.startswith('trying again: model "ollama:m" failed with HTTP 503')
        replies.pop(0)
        assert ((report := await run.result()).status, report.notice) == ("completed", None)
