"""A scripted model behind a real HTTP endpoint, which streams as OpenAI's chat protocol does."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest


def deltas(reply):
    """A reply is a text, or a tool's name and its arguments."""
    if isinstance(reply, str):
        return [{"content": word} for word in re.split("(?<= )", reply)]
    function = {"name": reply[0], "arguments": json.dumps(reply[1])}
    return [{"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": function}]}]


@pytest.fixture
def streaming_model(monkeypatch):
    """It is any `ollama:` model. Add to its `replies`, and read its `prompts`."""
    model = SimpleNamespace(replies=[], prompts=[])

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.prompts.append("\n".join(str(message.get("content")) for message in body["messages"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for delta in (*deltas(model.replies.pop(0)), {}):
                choices = [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]
                chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield model
        server.shutdown()
