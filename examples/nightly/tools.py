"""Probes and restarts the stand-ins of service.py. Put your own health checks and `systemctl restart` here."""

import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Literal

from jalon.activities import ToolError, tool

HERE = Path(__file__).parent
Service = Literal["api", "search", "mail"]


@dataclass
class Health:
    service: str
    healthy: bool
    detail: str


@tool(read_only=True)
def probe(service: Service) -> Health:
    """Ask a service whether it is well. One that does not answer is unhealthy, which is no error."""
    try:
        port = int((HERE / f"{service}.port").read_text())
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            status = connection.getresponse().status
    except FileNotFoundError:
        return Health(service, False, "not running")
    except (OSError, HTTPException) as error:
        return Health(service, False, str(error))
    return Health(service, status == 200, f"HTTP {status}")


@tool(confirm=True)
def restart(service: Service) -> str:
    """Start a service afresh, and wait until it listens."""
    command = [sys.executable, HERE / "service.py", HERE / f"{service}.port"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)
    if not (process.stdout and process.stdout.readline()):
        raise ToolError(f"{service} exited with status {process.wait()} as it started")
    return f"restarted {service}"


@restart.preview
def _(service: Service) -> str:
    return f"Restart {service} ({probe(service).detail})"


@restart.precondition  # The approval may come in the morning, when the service has long recovered.
def _(service: Service) -> None:
    if probe(service).healthy:
        raise ToolError(f"{service} has recovered, so it was left alone")
