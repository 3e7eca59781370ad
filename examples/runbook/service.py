"""A stand-in for a fleet's control service, on loopback. It ends after an hour, or when its port file is deleted."""

import json
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PORT_FILE, LOG, FREEZE, STUCK = map(Path, ("service.port", "changes.log", "freeze", "stuck"))
BOOT_SECONDS = 2

nodes: defaultdict[str, dict[str, object]] = defaultdict(lambda: {"version": "1", "in_service": True})
booted_at: defaultdict[str, float] = defaultdict(float)


class Control(BaseHTTPRequestHandler):
    """GET /NODE tells how a node stands. POST /NODE changes it, and adds a line to the log."""

    def do_GET(self) -> None:
        name = self.path[1:]
        self._reply(200, nodes[name] | {"healthy": time.monotonic() >= booted_at[name] and not STUCK.exists()})

    def do_POST(self) -> None:
        name, change = self.path[1:], json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if change.get("in_service") and FREEZE.exists():
            return self._reply(423, "a change freeze is on, so no node may enter service")
        nodes[name] |= change
        if "version" in change:
            booted_at[name] = time.monotonic() + BOOT_SECONDS
        with LOG.open("a") as log:
            print(name, json.dumps(change), file=log)
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def serve() -> None:
    with HTTPServer(("127.0.0.1", 0), Control) as server, suppress(FileNotFoundError):
        server.timeout = 0.2
        port, deadline = str(server.server_port), time.monotonic() + 3600
        PORT_FILE.write_text(port)
        print(f"The service listens on port {port}.", flush=True)
        while PORT_FILE.read_text() == port and time.monotonic() < deadline:
            server.handle_request()


if __name__ == "__main__":
    serve()
