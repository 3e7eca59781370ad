"""One call from an outside agent, as a run."""

import asyncio
from uuid import uuid4

import pytest

from jalon.activities import tool
from jalon.core import JalonError
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel
from tests.support.bank import plan, step

UNGATED = {"default": {"tier": "bounded_autonomous"}}
PAY_FREELY = [{"tool": "pay", "then": "allow"}]


async def test_arguments_are_data_and_no_model_is_asked(rehearse, bank):
    jalon = await rehearse(agents={"default": {"tier": "bounded_autonomous", "replan": True}}, model=ScriptedModel())
    braces = {"{{input.a}}": ["{{ secret }}", "{{ never closed"]}
    assert (await jalon.call("echo", {"value": braces})).output == braces
    paid = await jalon.call("pay", {"to": "{{call}}"})
    assert (paid.status, bank.paid) == ("completed", [("{{call}}", 1)])
    failed = await jalon.call("pay", {"to": "nobody"})
    assert (failed.status, failed.reason) == ("failed", "there is no such account")
    reports = [await jalon.get(each.run).report() for each in (paid, failed)]
    assert [(each.verdict.status, each.revision) for each in reports] == [("off", 1)] * 2
    assert reports[1].reason == 'step "call" failed: there is no such account'


async def test_a_bad_call_says_why_and_troubles_nobody(rehearse):
    jalon = await rehearse(agents={"default": {"tools": ["pay"]}})
    assert 'unknown tool "pya" (did you mean "pay"?)' in (await jalon.call("pya")).text
    assert 'unknown tool "wire"' in (await jalon.call("wire", {"to": "ann"})).text
    assert 'bad arguments for "pay"' in (await jalon.call("pay", {"amount": "much"}, thread="t")).text
    for args, words in ({"to": object()}, "only JSON data"), (["ann"], "cannot make the call"):
        with pytest.raises(JalonError, match=words):
            await jalon.call("pay", args)


@pytest.mark.history("call")
async def test_a_write_waits_for_a_person_and_its_id_attaches(rehearse, bank):
    jalon, id = await rehearse(), uuid4().hex
    waiting = await jalon.call("pay", {"to": "{{ann}}"}, id=id)
    assert (waiting.status, waiting.run, waiting.gate.kind, bank.paid) == ("waiting", id, "confirm", [])
    assert [call.args for call in waiting.gate.planned] == [{"to": "{{ann}}", "amount": 1}]
    await jalon.get(id).approve(waiting.gate.id)
    for _ in range(2):
        assert (await jalon.call("pay", {"to": "{{ann}}"}, id=id)).output == {"to": "{{ann}}", "amount": 1}
    with pytest.raises(JalonError, match="differs from this one in its call"):
        await jalon.call("pay", {"to": "bob"}, id=id)
    assert len(bank.paid) == 1


async def test_a_rejection_and_a_denial_reach_the_caller(rehearse, bank):
    jalon = await rehearse(policy={"rules": [{"tool": "wire", "then": "deny", "reason": "Never abroad"}]})
    denied = await jalon.call("wire", {"to": "ann"})
    assert (denied.status, "Never abroad" in denied.text) == ("denied", True)
    run = (await jalon.call("pay", {"to": "ann"})).run
    await jalon.get(run).reject(feedback="too soon", by="bob")
    rejected = await jalon.call("pay", {"to": "ann"}, id=run)
    assert (rejected.status, rejected.text, bank.paid) == ("rejected", "Not done, rejected by bob: too soon", [])


async def test_an_equal_write_of_the_thread_joins_one_that_waits(rehearse, bank):
    jalon, ids = await rehearse(), [uuid4().hex for _ in range(3)]
    spellings = {"to": "ann"}, {"to": "ann", "amount": 1}, {"amount": 1.0, "to": "ann"}
    calls = list(zip(spellings, ids, strict=True))
    (first,) = {each.run for each in await asyncio.gather(*(jalon.call("pay", a, id=i, thread="t") for a, i in calls))}
    others = [await jalon.call("pay", {"to": "ann"}, thread="u"), await jalon.call("pay", {"to": "bob"}, thread="t")]
    assert [(each.status, each.run == first) for each in others] == [("waiting", False)] * 2
    await jalon.get(first).approve()
    again = [await jalon.call("pay", args, id=id, thread="t") for args, id in calls]
    assert ({(each.run, each.status) for each in again}, bank.paid) == ({(first, "completed")}, [("ann", 1)])
    assert (await jalon.get(others[1].run).report()).status == "waiting"
    assert sorted((each.joined, "count as one" in each.text) for each in again) == [(False, False), *[(True, True)] * 2]
    another, elsewhere = [await jalon.call("pay", {"to": "ann"}, thread=thread) for thread in "tv"]
    assert (another.run != first, another.gate.planned[0].repeats, elsewhere.gate.planned[0].repeats) == (
        True,
        True,
        False,
    )


async def test_an_id_from_another_thread_gives_nothing_of_that_conversation(rehearse):
    jalon, id = await rehearse(), uuid4().hex
    await jalon.call("echo", {"value": 1}, id=id, thread="ann")
    with pytest.raises(JalonError, match="thread"):
        await jalon.call("echo", {"value": 1}, id=id, thread="bob")
    with pytest.raises(JalonError, match="printable characters"):
        await jalon.call("echo", {"value": 1}, id=77)


async def test_an_equal_write_joins_one_in_flight_and_others_do_not_queue(rehearse, bank):
    jalon = await rehearse(agents=UNGATED)
    bank.hold("ann")
    first = await jalon.call("pay", {"to": "ann"}, thread="t", timeout=0)
    await bank.reached["ann"].wait()
    assert (await jalon.call("pay", {"to": "bob"}, thread="t")).status == "completed"
    second = asyncio.create_task(jalon.call("pay", {"to": "ann"}, id=(id := uuid4().hex), thread="t"))
    while id not in [each.id for each in await jalon.list("cancelled", thread="t")]:
        await asyncio.sleep(0.02)
    bank.release()
    assert (first.status, (await second).run, (await second).status) == ("running", first.run, "completed")
    assert bank.paid == [("bob", 1), ("ann", 1)]


async def test_an_equal_write_joins_one_whose_outcome_is_unknown(rehearse):
    made = []

    @tool
    def send(to: str) -> None:
        made.append(to)
        raise ConnectionError("the line went dead")

    jalon = await rehearse(tools=[send], agents=UNGATED)
    first = await jalon.call("send", {"to": "ann"}, thread="t")
    assert first.gate.kind == "unknown_write"
    await jalon.get(first.run).cancel()
    await jalon.get(first.run).result()
    again = await jalon.call("send", {"to": "ann"}, thread="t")
    assert (again.run, again.status, made) == (first.run, "unknown", ["ann"])


async def test_a_run_terminated_at_its_gate_does_not_keep_its_write(rehearse):
    jalon = await rehearse()
    first = await jalon.call("pay", {"to": "ann"}, thread="t")
    await jalon.client.get_workflow_handle(first.run).terminate()
    again = await jalon.call("pay", {"to": "ann"}, thread="t")
    assert (again.status, again.run == first.run) == ("waiting", False)


async def test_running_totals_span_the_calls_of_a_thread(rehearse):
    jalon = await rehearse(policy={"rules": [{"tool": "pay", "when": "sum(calls[*].amount) <= 10", "then": "allow"}]})
    results = [await jalon.call("pay", {"to": "ann", "amount": 6}, thread=thread) for thread in ("t", "u", "t")]
    assert [each.status for each in results] == ["completed", "completed", "waiting"]


@pytest.mark.parametrize(("setting", "status"), [("ask", "waiting"), ("deny", "denied"), (None, "completed")])
async def test_an_outside_models_arguments_are_untrusted(rehearse, setting, status):
    jalon = await rehearse(policy={"untrusted": setting, "rules": PAY_FREELY})
    result = await jalon.call("pay", {"to": "ann"})
    assert result.status == status
    assert not result.gate or (result.gate.needs_person, result.gate.planned[0].untrusted) == (True, ("to",))
    assert (await jalon.call("pay", {"to": "ann"}, trusted=True)).status == "completed"
    assert (await jalon.call("echo", {"value": 1})).status == "completed"


async def test_a_client_with_no_store_lists_tools_and_makes_calls(rehearse):
    served = await rehearse(agents={"clerk": {"tools": ["echo", "pay"]}})
    jalon = Jalon(served.client, served.task_queue)
    assert [(each.name, each.read_only) for each in await jalon.tools()] == [("echo", True), ("pay", False)]
    with pytest.raises(JalonError, match='unknown agent "clark"'):
        await jalon.tools("clark")
    first, second = [await jalon.call("pay", {"to": "ann"}, thread="t") for _ in range(2)]
    assert (second.run, second.gate.id) == (first.run, first.gate.id)


async def test_a_person_changes_one_argument_and_the_others_stay_data(rehearse, bank):
    jalon = await rehearse()
    waiting = await jalon.call("pay", {"to": "{{ann}}", "amount": 9})
    receipt = await jalon.get(waiting.run).edit(set={"call.amount": 5})
    assert receipt.status == "accepted", receipt.reason
    done = await jalon.call("pay", {"to": "{{ann}}", "amount": 9}, id=waiting.run)
    assert (done.status, bank.paid) == ("completed", [("{{ann}}", 5)])


@pytest.mark.parametrize(("on_failure", "repeats"), [("stop", True), ("undo", False)])
async def test_a_gate_warns_of_an_equal_write_that_stands_in_its_thread(rehearse, on_failure, repeats):
    jalon, pay = await rehearse(), step("pay", "pay", to="ann")
    steps = plan(pay, step("fail", "missing", after=["pay"]))
    await (await jalon.start(plan=steps, thread="t", tier="long_autonomous", on_failure=on_failure)).result()
    gate = await (await jalon.start(plan=plan(pay), thread="t")).next_gate()
    assert gate.planned[0].repeats == repeats
