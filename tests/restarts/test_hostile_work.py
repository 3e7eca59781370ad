"""One run cannot freeze its worker: it fails its own step or completes, while another goes on."""

import resource
import signal
from pathlib import Path

import pytest

from tests.support.bank import plan, step
from tests.support.processes import eventually, running

TOOLS = '''
import asyncio, time
from typing import Annotated
from pydantic import Field
from jalon.activities import Tool, tool

STEPS = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {"type": "array"}}
nested = Tool.from_schema("nested", "", {"$defs": STEPS, "properties": {"x": {"$ref": "#/$defs/d0"}}}, lambda x: x)
done = asyncio.Event()

@tool(read_only=True)
def echo(value): return value

@tool(read_only=True)
def mail(to: Annotated[str, Field(pattern=r"^([a-z0-9]+[._]?)+@[a-z]+\\.com$")]): return to

@tool
async def interrupt(): raise KeyboardInterrupt

@tool(read_only=True)
def rows(): return [{"id": n, "v": "abcdefgh"} for n in range(300_000)]

@tool(read_only=True)
async def watch():
    """The most processor time that the loop's own thread spent between two turns of this call."""
    longest = 0
    open("watching", "w").close()
    while not done.is_set():
        before = time.thread_time()
        await asyncio.sleep(0.01)
        longest = max(longest, time.thread_time() - before)
    return longest

@tool
async def finish(): done.set()
'''
FIRST = step("a", "echo", value="a" * 45 + "!")
HOSTILE = {
    "must match the pattern": step("b", "mail", to="{{a}}"),
    "over the limit of 64 MB": step("b", "echo", value="{{to_string(a" + " | [@,@]" * 40 + ")}}"),
    "too much work": step("b", "nested", x="{{a}}"),
}


@pytest.mark.timeout(150)
async def test_each_kind_ends_by_itself_while_another_run_goes_on(tmp_path):
    (tmp_path / "hostile.py").write_text(TOOLS)
    async with running(tmp_path, tools=["hostile.py"], tier="long_autonomous") as cluster:
        worker, start = await cluster.start_worker(), cluster.jalon.start
        if hasattr(resource, "prlimit"):
            resource.prlimit(worker.pid, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        bystander = await start(plan=plan(step("w", "watch"), step("f", "finish", after=["w"]), result="{{w}}"))
        await eventually(Path(tmp_path / "watching").exists)

        for words, hostile in HOSTILE.items():
            report = await (await start(plan=plan(FIRST, hostile))).result()
            assert report.status == "failed" and words in report.reason
        report = await (await start(plan=plan(FIRST, result=HOSTILE["over the limit of 64 MB"]["args"]))).result()
        assert report.status == "failed" and "over the limit" in report.reason
        gate = await (await start(plan=plan(step("b", "interrupt")))).next_gate()
        assert "KeyboardInterrupt" in gate.model_dump_json()
        large = plan(step("r", "rows"), step("e", "echo", value="{{r[-1].id}}"), result="{{[e, length(r)]}}")
        assert (await (await start(plan=large)).result()).result == [299_999, 300_000]

        await (await start(plan=plan(step("f", "finish")))).result()
        report = await bystander.result()
        assert report.status == "completed"
        assert report.result < 1, "the loop itself did heavy work"
        worker.send(signal.SIGTERM)
        await eventually(lambda: not worker.alive)
        assert worker.exit_code == 0
