"""A stand-in service on loopback. It ends after ten minutes, or when its port file is deleted or taken over."""

import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Health(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()


def serve(port_file: Path) -> None:
    with HTTPServer(("127.0.0.1", 0), Health) as server, suppress(FileNotFoundError):
        server.timeout = 0.2
        port, deadline = str(server.server_port), time.monotonic() + 600
        port_file.write_text(port)
        print("ready", flush=True)
        while port_file.read_text() == port:
            server.handle_request()
            if time.monotonic() > deadline:
                port_file.unlink()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
