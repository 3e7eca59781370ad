"""Recording the histories that every later version must replay."""

import gzip
import json
import re
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "histories"

_LOCAL = re.compile(
    r'"(identity|stackTrace|workerTaskQueue|workerControlTaskQueue)": "(?:[^"\\]|\\.)*"|"name": "\d+@[^"]*"'
)


async def record(client, task_queue, name):
    """Every execution that a test ran, children included. A file that exists is frozen, and is left alone."""
    file = FOLDER / f"{name}.json.gz"
    if file.exists():
        return
    histories = []
    async for execution in client.list_workflows(f"TaskQueue = '{task_queue}'"):
        history = await client.get_workflow_handle(execution.id, run_id=execution.run_id).fetch_history()
        text = _LOCAL.sub(lambda found: found[0].partition(": ")[0] + ': "worker"', history.to_json())
        histories.append({"id": execution.id, "history": json.loads(text)})
    assert histories, f"no run was found for {name}"
    FOLDER.mkdir(exist_ok=True)
    file.write_bytes(gzip.compress(json.dumps(histories).encode(), mtime=0))


def recorded(file):
    return json.loads(gzip.decompress(file.read_bytes()))
