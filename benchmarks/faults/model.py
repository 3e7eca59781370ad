"""A scripted model behind OpenAI's protocol. It goes by the request alone, so a repeated one gets the same reply."""

import json
import re
import threading
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.faults.network import HOST
from benchmarks.faults.tools import REFUSAL
from benchmarks.faults.workload import Job
from jalon.core.base.data import JsonObject


def _reply(jobs: Mapping[str, Job], request: JsonObject) -> JsonObject:
    messages = request["messages"]
    text = "\n".join(str(message.get("content")) for message in messages)
    job = jobs[re.findall(r"\bjob-\d+", text)[0]]
    if "tools" not in request:
        return {"content": json.dumps({"steps": job.plans[REFUSAL in text]})}
    role = re.search(r"role:\n(\w+)", text)
    calls, turn = job.turns[role[1] if role else ""], sum(message["role"] == "tool" for message in messages)
    if turn == len(calls):
        return {"content": "Done."}
    function = {"name": calls[turn]["tool"], "arguments": json.dumps(calls[turn]["args"])}
    return {"tool_calls": [{"id": f"call{turn}", "type": "function", "function": function}]}


@contextmanager
def scripted_model(jobs: Mapping[str, Job]) -> Generator[str]:
    """Its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError, json.JSONDecodeError):  # the worker was killed
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                message = {"role": "assistant", **_reply(jobs, request)}
                choice = {"index": 0, "finish_reason": "stop", "message": message}
                body = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice]}
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *args: object) -> None:
            """Says nothing."""

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{HOST}:{server.server_port}/v1"
        finally:
            server.shutdown()
