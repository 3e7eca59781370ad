"""Tools for the control service in service.py."""

import json
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from pydantic import BaseModel

from jalon.activities import ToolError, tool

_PORT_FILE = Path(__file__).with_name("service.port")


class Node(BaseModel):
    version: str
    in_service: bool
    healthy: bool


def _request(node: str, **change: object) -> Node:
    if not _PORT_FILE.exists():
        raise ToolError("the service is not up: start it with `python service.py &`")
    url, body = f"http://127.0.0.1:{_PORT_FILE.read_text()}/{quote(node)}", json.dumps(change).encode()
    try:
        with build_opener(ProxyHandler({})).open(url, body if change else None, timeout=10) as response:
            return Node.model_validate_json(response.read())
    except HTTPError as error:
        if error.code == 423:  # only this answer says that nothing has changed
            raise ToolError(json.load(error)) from None
        raise


@tool(read_only=True)
def get_node(node: str) -> Node:
    """Tell how a node stands."""
    return _request(node)


@tool
def drain(node: str) -> Node:
    """Take a node out of service."""
    return _request(node, in_service=False)


@tool
def deploy(node: str, version: str) -> Node:
    """Install a version on a node, and restart it."""
    return _request(node, version=version)


@tool
def enable(node: str) -> Node:
    """Put a node back into service."""
    return _request(node, in_service=True)
