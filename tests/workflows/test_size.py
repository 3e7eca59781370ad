"""Large values, long plans and long histories."""

from datetime import timedelta

import pytest

from jalon.activities import tool
from jalon.core import JalonError
from jalon.core.base.limits import KB, MB
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until

FREE = {"tier": "long_autonomous"}


@tool(read_only=True)
def text(size: int) -> str:
    return "x" * size


@tool(read_only=True)
def measure(data: str) -> int:
    return len(data)


@tool
def nest(depth: int) -> list:
    return [nest(depth - 1)] if depth else []


@pytest.mark.parametrize(("size", "readers"), [(5 * MB, 30), (200 * KB, 50)])
async def test_many_steps_read_one_large_output_and_the_history_stays_small(rehearse, client, size, readers):
    jalon = await rehearse(tools=[text, measure])
    steps = [step("big", "text", size=size), *(step(f"m{n}", "measure", data="{{big}}") for n in range(readers))]
    run = await jalon.start(plan=plan(*steps), **FREE)
    report = await run.result()
    assert (report.result, len(report.steps["big"].output), report.partial) == (size, size, False)
    assert (await client.get_workflow_handle(run.id).describe()).raw_info.history_size_bytes < 2 * MB

    bare = await Jalon(client).get(run.id).result()
    assert bare.partial and bare.steps["big"].output["size"] == size + 2
    jalon.store.values.prune(timedelta(0))
    assert (await jalon.get(run.id).report()).steps["big"].output["size"] == size + 2


async def test_a_model_gets_an_excerpt_that_is_marked_as_cut(rehearse):
    model = ScriptedModel("Long.")
    steps = [step("big", "text", size=MB), step("sum", description="Sum up {{big}}")]
    await play(await (await rehearse(tools=[text], model=model)).start(plan=plan(*steps)), "approve")
    assert len(model.prompts[0]) < 32 * KB and "[cut: " in model.prompts[0]


async def test_an_output_past_the_limits_fails_a_read_and_is_dropped_from_a_write(rehearse):
    steps = [step("deep", "nest", depth=70), step("huge", "text", size=64 * MB)]
    report = await play(await (await rehearse(tools=[text, nest])).start(plan=plan(*steps), **FREE))
    assert report.steps["deep"].status == "completed" and "64" in report.steps["deep"].error
    assert report.status == "failed" and "over the limit of 64 MB" in report.reason


async def test_a_request_of_a_megabyte_runs_and_a_larger_one_is_refused_at_once(rehearse):
    jalon = await rehearse(model=ScriptedModel("Read."))
    assert len((await play(await jalon.start("é" * (MB // 2), planning="never"))).request) == MB // 2
    with pytest.raises(JalonError, match="over 1 MB"):
        await jalon.start("x" * (MB + 1))


@pytest.mark.parametrize(
    "given",
    [
        {"gate_timeout": "9999999 days"},
        {"budget": {"tool_calls": 10**400}},
        {"request": "caf\udce9"},
        {"inputs": {"name": "caf\udce9"}},
    ],
)
async def test_what_a_run_could_not_hold_is_refused_before_it_starts(client, given):
    with pytest.raises(JalonError):
        await Jalon(client, "nobody-polls-this").start(**{"request": "Pay"} | given)


async def test_a_plan_of_2000_steps_finishes(rehearse):
    steps = [
        step("s0", "glance", value=1),
        *(step(f"s{n}", "glance", value=f"{{{{s{n - 1}}}}}") for n in range(1, 2000)),
    ]
    run = await (await rehearse()).start(plan=plan(*steps), budget={"steps": 2000, "tool_calls": 2000}, **FREE)
    report = await run.result()
    assert (report.result, report.budget["tool_calls"].used) == (1, 2000)


@pytest.mark.history("continued")
async def test_a_run_continues_as_new_without_losing_a_signal_a_gate_or_its_budget(impatient, rehearse, bank):
    names, told = [f"p{n}" for n in range(12)], []
    jalon = await rehearse(client=impatient, on_gate=lambda gate: told.append(gate.kind))
    steps = [
        step("all", "echo", value="{{item}}", for_each=names),
        step("pay", "pay", to="{{item}}", for_each="{{all}}"),
        step("over", "pay", to="over", after=["pay"]),
    ]
    run = await jalon.start(plan=plan(*steps), budget={"tool_calls": 23}, on_failure="undo")
    handle, executions = impatient.get_workflow_handle(run.id), set()
    await run.approve((await run.next_gate()).id)
    gate, sent = await run.next_gate(), 0
    while len(executions) < 3:
        await handle.signal("approve", {"gate": "x" * 200})
        sent += 1
        executions.add((await handle.describe()).run_id)
        # A slow worker would be sent hundreds. A history that starts with so many is not long again before the end.
        if sent % 5 == 0:
            await until(run, lambda report, count=sent + 1: len(report.decisions) == count)
    assert (await until(run, lambda report: len(report.decisions) == sent + 1)).gates == (gate,)

    report = await play(run, {"signal": "approve", "skip": [0]})

    assert (await handle.describe()).run_id not in executions
    assert (report.exhausted, sorted(bank.reads), report.partial) == ("tool_calls", sorted(names), False)
    assert [to for to, _ in bank.paid] == names[1:] == bank.undone[::-1]
    assert told == ["plan", "confirm"]
    assert jalon.store.journal.verify(run.id, jalon.store.keys.trusted()).complete
