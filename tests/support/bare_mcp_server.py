"""An MCP server with no SDK to keep it honest: `bare_mcp_server.py SPEC`.

SPEC is a JSON file with `pages` (of tools, by cursor), `results` (by tool), and `then`, the pages after any call.
"""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


if __name__ == "__main__":
    spec = json.loads(Path(sys.argv[1]).read_text())
    for request in map(json.loads, sys.stdin):
        params, result = request.get("params") or {}, None
        if request["method"] == "initialize":
            about = {"name": "bare", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif request["method"] == "tools/list":
            result = spec["pages"].get(params.get("cursor", "first"))
        elif request["method"] == "tools/call":
            result = spec["results"][params["name"]]
            if "then" in spec:
                spec["pages"] = spec.pop("then")
                send(method="notifications/tools/list_changed")
        if "id" in request:
            refusal = {"error": {"code": -32601, "message": "not here"}}
            send(id=request["id"], **({"result": result} if result else refusal))
