"""Runs that stop for a person: how each gets there, what it is then told, and how it must end."""

import asyncio
from dataclasses import dataclass, field

from jalon.starter.testing import play
from tests.released.workspace import HERE, plan, step

FREE = {"tier": "long_autonomous"}
GO_ON = {"signal": "answer", "text": "That is all"}


@dataclass
class Scenario:
    """Its name is its run's id, and is in each of its effects."""

    start: dict
    gate: str | None
    """The kind of gate at which it stops. With none, it is paused."""
    effects_before: list[str]
    effects_after: list[str]
    result: object
    answers_before: list = field(default_factory=list)
    answers_after: list = field(default_factory=lambda: ["approve"])
    status: str = "completed"
    continues_as_new: bool = False


def _around(name, tool):
    return plan(step("a", "pay", to=name), step("b", tool, "a", to=name), step("c", "pay", "b", to=f"{name}-next"))


def _read_then_pay(name):
    return plan(step("who", "echo", value=name), step("pay", "pay", to="{{who}}"))


def _crew(name):
    return {"crew": HERE / "project" / "crew.yaml", "inputs": {"name": name}}


_REVIEWED = {
    "goal": "Settle one account",
    "agents": {"aide": {"tools": ["pay"]}},
    "tasks": {"only": {"agent": "aide", "description": "Do job review-last.", "humanInput": True}},
}

SCENARIOS = {
    "plan": Scenario({"plan": _read_then_pay("plan")}, "plan", [], ["paid plan"], "paid plan"),
    "first-write": Scenario(
        {"plan": _read_then_pay("first-write"), "gate": "first_write"},
        "plan",
        [],
        ["paid first-write"],
        "paid first-write",
    ),
    "confirm": Scenario(
        {"plan": _around("confirm", "wire"), **FREE},
        "confirm",
        ["paid confirm"],
        ["wired confirm", "paid confirm-next"],
        "paid confirm-next",
    ),
    "unknown-write": Scenario(
        {"plan": _around("unknown-write", "send"), **FREE},
        "unknown_write",
        ["paid unknown-write", "sent unknown-write"],
        ["paid unknown-write-next"],
        "paid unknown-write-next",
        answers_after=[{"signal": "resolve", "outcome": "done", "output": "seen"}],
    ),
    "question": Scenario(
        {"request": "Do job question.", "planning": "never", **FREE},
        "question",
        ["paid question"],
        [],
        "question is done",
        answers_after=[GO_ON],
    ),
    "review": Scenario({"crew": _REVIEWED, **FREE}, "review", ["paid review-last"], [], "review-last is done"),
    "delegate": Scenario(
        _crew("delegate"),
        "confirm",
        ["paid delegate-aide"],
        ["wired delegate-aide", "paid delegate-lead", "paid delegate-last"],
        "delegate-last is done",
    ),
    "paused": Scenario(
        {"plan": _around("paused", "wire"), **FREE},
        None,
        ["paid paused"],
        ["wired paused", "paid paused-next"],
        "paid paused-next",
        answers_after=[],
    ),
    "continued": Scenario(
        {"plan": _around("continued", "wire"), **FREE},
        "confirm",
        ["paid continued"],
        ["wired continued", "paid continued-next"],
        "paid continued-next",
        continues_as_new=True,
    ),
    "replan": Scenario(
        {"request": "Do job replan.", "planning": "always", "tier": "supervised"},
        "confirm",
        ["paid replan"],
        ["wired replan", "paid replan-instead"],
        "paid replan-instead",
        answers_before=["approve"],
        answers_after=["approve", "approve"],
    ),
    "direct": Scenario(
        {"request": "Do job direct.", "planning": "never"},
        "confirm",
        ["paid direct"],
        ["wired direct"],
        "direct is done",
        answers_before=["approve"],
    ),
    "undone": Scenario(
        {"plan": _around("undone", "wire"), "on_failure": "undo", **FREE},
        "confirm",
        ["paid undone"],
        ["refunded undone"],
        None,
        answers_after=["reject"],
        status="failed",
    ),
}


async def start_all(jalon):
    await asyncio.gather(*(_start(jalon, name, scenario) for name, scenario in SCENARIOS.items()))


async def _start(jalon, name, scenario):
    run = await (jalon.crew if "crew" in scenario.start else jalon.start)(id=name, **scenario.start)
    for signal in scenario.answers_before:
        await getattr(run, signal)((await run.next_gate()).id)
    gate = await run.next_gate()
    assert gate, f"{name} ended: {(await run.report()).reason}"
    if scenario.gate is None:
        await run.pause()
        await run.approve(gate.id)
    handle = jalon.client.get_workflow_handle(name)
    first = (await handle.describe()).run_id
    while scenario.continues_as_new and (await handle.describe()).run_id == first:
        await run.approve("no-such-gate")  # each refusal makes the history longer
    await expect_stopped(run, scenario)


async def expect_stopped(run, scenario):
    report = await run.report()
    found = report.status, [gate.kind for gate in report.gates]
    expected = ("waiting", [scenario.gate]) if scenario.gate else ("paused", [])
    assert found == expected, f"{run.id} stands at {found}, not {expected}"


async def finish(run, scenario):
    await expect_stopped(run, scenario)
    if scenario.gate is None:
        await run.resume()
    report = await play(run, *scenario.answers_after)
    found, expected = (report.status, report.result), (scenario.status, scenario.result)
    assert found == expected, f"{run.id} ended with {found}, not {expected}: {report.reason}"
