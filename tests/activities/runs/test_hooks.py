import asyncio
import json
import os
import subprocess

import pytest

from jalon.activities.runs import hooks
from jalon.core import JalonError
from jalon.starter.server import LocalServer
from jalon.starter.testing import play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step
from tests.support.cli import PROGRAM

PAYMENT = plan(step("sent", "wire", to="ana"))


async def test_hooks_are_given_each_gate_and_the_report(rehearse):
    gates, ends = [], []

    async def on_gate(ctx, gate):
        gates.append((gate, ctx))

    jalon = await rehearse(on_gate=on_gate, on_end=lambda report: ends.append(report), deps="the pool")
    run = await jalon.start(plan=PAYMENT, context={"user": "ben"})
    shown = await run.next_gate()
    report = await play(run, "approve", "approve")

    assert [gate.kind for gate, _ in gates] == ["plan", "confirm"]
    assert gates[0][0] == shown
    assert gates[1][0].calls[0].args == {"to": "ana", "amount": 1}
    assert [(ctx.run_id, ctx.deps, ctx.context) for _, ctx in gates] == [(run.id, "the pool", {"user": "ben"})] * 2
    assert gates[0][1].idempotency_key != gates[1][1].idempotency_key
    assert ends == [report]


async def test_a_run_that_could_not_begin_is_told_of_too(rehearse):
    ends = []
    jalon = await rehearse(on_end=lambda report: ends.append(report.reason))
    await (await jalon.start(plan=PAYMENT, agent="nobody")).result()
    assert ends == ['unknown agent "nobody": choose from default']


async def test_a_hook_that_hangs_holds_up_neither_the_answer_nor_the_steps(rehearse, bank, monkeypatch):
    monkeypatch.setattr(hooks, "TIMEOUT_SECONDS", 600)
    called, released = asyncio.Event(), asyncio.Event()

    async def on_gate(gate):
        called.set()
        await released.wait()

    jalon = await rehearse(on_gate=on_gate)
    run = await jalon.start(plan=plan(step("paid", "pay", to="ana")))
    await called.wait()
    assert (await run.approve()).status == "accepted"
    assert await run.next_gate() is None
    assert bank.paid == [("ana", 1)]
    released.set()
    assert (await run.result()).status == "completed"


async def test_hooks_that_fail_are_tried_again_with_one_key_and_never_fail_the_run(rehearse, monkeypatch, caplog):
    monkeypatch.setattr(hooks, "TRIES", 2)
    monkeypatch.setattr(hooks, "TIMEOUT_SECONDS", 0.1)
    keys = []

    async def on_gate(ctx, gate):
        keys.append(ctx.idempotency_key)
        raise ConnectionError("chat is down")

    async def on_end(report):
        await asyncio.Event().wait()

    jalon = await rehearse(on_gate=on_gate, on_end=on_end)
    report = await play(await jalon.start(plan=plan(step("paid", "pay", to="ana"))), "approve")

    assert report.status == "completed"
    assert keys == [keys[0]] * 2
    assert "on_gate failed 2 times" in caplog.text
    assert "on_end failed 2 times" in caplog.text


def test_a_hook_that_cannot_be_called_is_refused_at_once(tmp_path):
    with pytest.raises(JalonError, match=r"on_end: it must take the report"):
        JalonPlugin(home=tmp_path, on_end=lambda run, report: None)


def test_a_command_that_leaves_a_run_at_its_gate_has_called_the_configured_hook(tmp_path):
    (tmp_path / "chat.py").write_text("def tell(gate):\n    open('told', 'w').write(gate.id)")
    (tmp_path / "jalon.yaml").write_text("hooks: {on_gate: chat.py:tell}\nagents: {a: {tools: [file_write]}}")
    (tmp_path / "plan.json").write_text(json.dumps(plan(step("note", "file_write", path="a.txt", content="a"))))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("TEMPORAL", "JALON"))}
    server = LocalServer(tmp_path / ".jalon", usual_ports=False)
    server.ensure()
    try:
        command = [PROGRAM, "run", "--plan", "plan.json", "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    finally:
        server.stop()
    assert done.returncode == 3, done.stderr
    assert (tmp_path / "told").read_text() == json.loads(done.stdout)["gates"][0]["id"]
