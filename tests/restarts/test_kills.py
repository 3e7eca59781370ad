"""The worker and the server are killed together, and others take their place."""

import asyncio
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.faults.tools import effects
from tests.support.bank import until
from tests.support.processes import eventually
from tests.support.scenarios import call, staged, through


class Model(BaseHTTPRequestHandler):
    """A scripted model that outlives the workers. It plans one write, or makes two in direct mode."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = sum(message["role"] == "tool" for message in request["messages"])
        role = re.search(r"role:\n(\w+)", request["messages"][0]["content"])
        self.server.asked.append(role[1] if role else f"turn {results}" if "tools" in request else "plan")
        if role:
            message = in_a_crew(role[1], request["messages"][1]["content"].split()[-1], results)
        elif "tools" not in request:
            message = {"content": json.dumps({"steps": [call("planned", "plain")]})}
        elif results < 2:
            function = {"name": "plain", "arguments": json.dumps({"name": f"direct-{results}"})}
            message = {"tool_calls": [{"id": f"call{results}", "type": "function", "function": function}]}
        else:
            message = {"content": "Both are done."}
        if results == 1 and not role and not self.server.between_calls.is_set():
            self.server.between_calls.set()
            self.rfile.read()  # until the worker dies
            return
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def in_a_crew(role, task, results):
    delegation = "delegate_work", {"agent": "aide", "task": task}
    calls = [delegation] if role == "chief" else [("plain", {"name": f"{task}-write"}), ("read", {"name": task})]
    if results == len(calls):
        return {"content": "Done."}
    function = {"name": calls[results][0], "arguments": json.dumps(calls[results][1])}
    return {"tool_calls": [{"id": f"call{results}", "type": "function", "function": function}]}


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.between_calls = [], threading.Event()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


async def a_gate_stays_open_and_its_approval_runs_the_plan(stage):
    run = await stage.start(call("gated", "plain"), tier="assisted")
    gate = await run.next_gate()
    yield
    assert (await run.next_gate(), stage.times("gated")) == (gate, [0])
    await run.approve(gate.id)
    await until(run, lambda report: not report.gates)
    await stage.finished(run)
    assert stage.times("gated") == [1]


async def in_the_middle_of_a_level_only_the_unfinished_read_runs_again(stage):
    stage.ledger.hold("slow", "began")
    level = [call("fast", "read", "first"), call("slow", "read", "first")]
    run = await stage.start(call("first", "plain"), *level, call("last", "plain", "fast", "slow"))
    await until(run, lambda report: "fast" in report.steps and report.steps["fast"].status == "completed")
    await stage.reached("slow", "began")
    yield
    report = await stage.finished(run)
    assert stage.times("first", "fast", "slow", "last", moment="began") == [1, 1, 2, 1]
    assert report.budget["tool_calls"].used == 4


async def a_plain_write_goes_to_a_person(stage, moment, outcome):
    name = f"plain-{moment}"
    run = await stage.held(name, "plain", moment)
    yield
    gate = await run.next_gate()
    assert (gate.kind, gate.calls[0].args) == ("unknown_write", {"name": name, "before": 0, "after": 0})
    assert stage.times(name, f"{name}-next", moment="began") == [1, 0]
    await run.resolve(gate.id, outcome)
    await until(run, lambda report: not report.gates)
    await stage.finished(run)
    assert stage.times(name, f"{name}-next") == [1, 1]


async def a_write_settles_itself(stage, tool, moment, calls):
    name = f"{tool}-{moment}"
    run = await stage.held(name, tool, moment)
    yield
    assert (await stage.finished(run)).steps[name].output == name
    assert (effects(stage.ledger, name, tool), stage.times(name, moment="began")) == (1, [calls])


async def a_direct_run_repeats_neither_call(stage, model):
    run = await stage.start(request="Write twice", planning="never", tier="assisted")
    await run.approve((await run.next_gate()).id)
    await eventually(model.between_calls.is_set)
    yield
    second = await until(run, lambda report: report.gates)
    await run.approve(second.gates[0].id)
    assert ((await run.result()).result, stage.times("direct-0", "direct-1")) == ("Both are done.", [1, 1])
    assert model.asked.count("turn 0") == 1


async def the_same_request_is_not_planned_again(stage, model):
    async def ask():
        run = await stage.start(request="Write once", planning="always", tier="assisted")
        await run.approve((await run.next_gate()).id)
        return await run.result()

    first = await ask()
    planned = model.asked.count("plan")
    yield
    second = await ask()
    assert (first.cached, len(first.model_calls), second.cached, second.model_calls) == (False, 1, True, ())
    assert (model.asked.count("plan"), stage.times("planned")) == (planned, [2])


async def a_crew_in_mid_delegation_ends_with_the_same_totals(stage):
    async def start(task):
        agents = {"chief": {"allowDelegation": True}, "aide": {"tools": ["plain", "read"]}}
        run = await stage.cluster.jalon.crew({"goal": task, "agents": agents}, context=stage.ledger.context)
        await run.approve((await run.next_gate()).id)
        return run

    stage.ledger.hold("torn", "began")
    calm, torn = await asyncio.gather(start("calm"), start("torn"))
    undisturbed = await stage.finished(calm)
    await stage.reached("torn", "began")
    yield
    assert (await stage.finished(torn)).metadata == undisturbed.metadata
    assert (undisturbed.metadata["budget_tool_calls"], stage.times("torn-write", "torn", moment="began")) == (
        "3/50",
        [1, 2],
    )


async def test_runs_go_on_after_their_worker_and_server_are_killed(tmp_path, model):
    env = {"OLLAMA_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}
    async with staged(tmp_path, env=env, models=dict.fromkeys(("planner", "direct"), "ollama:scripted")) as stage:
        cluster = stage.cluster

        async def kill_everything():
            cluster.crash_workers()
            await cluster.crash_server()
            stage.ledger.release()
            await cluster.restart_server()
            await cluster.start_worker()

        await cluster.start_worker()
        await through(
            kill_everything,
            a_gate_stays_open_and_its_approval_runs_the_plan(stage),
            in_the_middle_of_a_level_only_the_unfinished_read_runs_again(stage),
            a_plain_write_goes_to_a_person(stage, "acted", "done"),
            a_plain_write_goes_to_a_person(stage, "began", "not-done"),
            a_write_settles_itself(stage, "idempotent", "acted", calls=2),
            a_write_settles_itself(stage, "checked", "acted", calls=1),
            a_write_settles_itself(stage, "checked", "began", calls=2),
            a_direct_run_repeats_neither_call(stage, model),
            the_same_request_is_not_planned_again(stage, model),
            a_crew_in_mid_delegation_ends_with_the_same_totals(stage),
        )
