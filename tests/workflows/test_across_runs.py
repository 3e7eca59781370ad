"""What holds across runs: `once` keys, locks, rates and concurrency."""

import asyncio
from datetime import timedelta

import pytest

from jalon.activities import ToolContext, ToolError, tool
from jalon.activities.runtime.value_cache import ValueCache
from jalon.core.coordination.keys import lock_digest
from jalon.starter.testing import play
from tests.support.bank import plan, step
from tests.support.crews import Troupe, agent, call, crew
from tests.support.processes import eventually

FREE = {"tier": "long_autonomous"}


@pytest.fixture
async def desk(rehearse, bank):
    """A refund of an invoice in `troubles` raises that once it has paid, or before if it is a ToolError."""
    pay, troubles = bank.tools[3], {}

    async def refund(ctx: ToolContext, invoice: str, amount: int = 1, note: str = "") -> dict:
        """Refund an invoice."""
        if isinstance(trouble := troubles.pop(invoice, None), ToolError):
            raise trouble
        paid = await pay(ctx, invoice, amount)
        if trouble:
            raise trouble
        return paid | {"note": note * 40_000}

    def undo(invoice: str):
        if trouble := troubles.pop(invoice, None):
            raise trouble
        bank.undone.append(invoice)

    plain, checked = (tool(name=name, once="{{invoice}}")(refund) for name in ("refund", "checked"))
    plain.undo(undo)

    @checked.check
    def _(ctx: ToolContext):
        if not jalon.can_check:
            raise ToolError("the ledger is down")
        return "found" if ctx.idempotency_key in bank.keys else None

    single = [tool(name="single_read", read_only=True, concurrency=1)(bank.tools[0].function)]
    single += [tool(name="single", concurrency=1)(pay.function), tool(name="daily", rate="1/day")(pay.function)]
    model = Troupe(a=[call("pay", to="crew"), "paid"])
    jalon = await rehearse(tools=[*bank.tools, plain, checked, *single], models={"direct": model})
    jalon.troubles, jalon.can_check = troubles, False
    return jalon


def refund(invoice="i1", tool="refund", **args):
    return step("r", tool, invoice=invoice, **args)


async def start(jalon, *steps, **options):
    return await jalon.start(plan=plan(*steps), **FREE | options)


async def finish(jalon, *steps, **options):
    return await play(await start(jalon, *steps, **options))


async def waits(run, words):
    async def notice():
        report = await run.report()
        assert not report.ended, report.reason
        return words in (report.notice or "")

    await eventually(notice)


async def terminate(jalon, run):
    await jalon.client.get_workflow_handle(run.id).terminate()


@pytest.mark.history("once")
async def test_a_second_run_waits_for_the_first_and_gets_its_result(desk, bank):
    bank.hold("i1")
    first = await start(desk, refund())
    await bank.reached["i1"].wait()
    second = await start(desk, refund(amount=1.0), step("fail", "missing", after=["r"]), on_failure="undo")
    await waits(second, f'waiting for run "{first.id}"')
    bank.release()
    made, report = (await first.result()).steps["r"], await second.result()
    assert (report.steps["r"].output, report.steps["r"].made_by, made.made_by) == (made.output, first.id, None)
    assert (bank.paid, bank.undone, report.budget["tool_calls"].used) == ([("i1", 1)], [], 1)

    other = await finish(desk, refund(amount=2))
    assert f'run "{first.id}" has made a write with the same `once` key and other arguments' in other.reason
    assert (await finish(desk, refund("i2"), step("again", "refund", after=["r"], invoice="i2"))).status == "completed"
    assert bank.paid == [("i1", 1), ("i2", 1)]


async def test_a_failure_and_an_undo_each_free_the_key(desk, bank):
    desk.troubles["i1"] = ToolError("closed")
    assert (await finish(desk, refund())).status == "failed"
    await finish(desk, refund(amount=2), step("fail", "missing", after=["r"]), on_failure="undo")
    await finish(desk, refund(amount=3))
    assert (bank.paid, bank.undone) == ([("i1", 2), ("i1", 3)], ["i1"])


async def test_a_key_prevents_its_write_after_its_result_is_gone(desk, bank, monkeypatch):
    first = await finish(desk, refund(note="x"))
    assert desk.store.values.prune(timedelta(0)).values
    monkeypatch.setattr(ValueCache, "blob", lambda *_: None)
    again = (await finish(desk, refund(note="x"))).steps["r"]
    assert (again.status, again.made_by, len(bank.paid)) == ("completed", first.id, 1)
    assert (again.output, again.error) == (None, "the store does not have its result")


@pytest.mark.parametrize(("word", "payments"), [("done", 1), ("not-done", 2)])
async def test_a_person_settles_a_key_that_a_cancelled_run_left_unknown(desk, bank, word, payments):
    desk.troubles["i1"] = ConnectionError()
    first = await start(desk, refund())
    await first.next_gate()
    second = await start(desk, refund())
    await waits(second, first.id)
    await first.cancel()
    gate = await second.next_gate()
    assert (gate.kind, gate.calls[0].args["invoice"], first.id in gate.reason) == ("unknown_write", "i1", True)
    third = await start(desk, refund())
    await third.next_gate()
    await second.resolve(gate.id, word, "by hand" if word == "done" else None)
    results = [(await run.result()).result for run in (second, third)]
    assert (len(bank.paid), results[0] == results[1], results[0] == "by hand") == (payments, True, word == "done")


async def test_a_check_settles_the_key_of_a_terminated_run(desk, bank):
    desk.troubles["i1"] = ConnectionError()
    first = await start(desk, refund(tool="checked"))
    await first.next_gate()
    await terminate(desk, first)
    desk.can_check = True
    report = await finish(desk, refund(tool="checked"))
    assert (report.result, report.steps["r"].made_by, len(bank.paid)) == ("found", first.id, 1)


async def test_an_undo_of_unknown_outcome_is_asked_about(desk, bank):
    bank.hold("go")
    steps = refund(), step("go", "echo", after=["r"], value="go"), step("fail", "missing", after=["go"])
    first = await start(desk, *steps, on_failure="undo")
    await bank.reached["go"].wait()
    desk.troubles["i1"] = ConnectionError()
    bank.release()
    await first.result()
    second = await start(desk, refund())
    assert "its undo of this write" in (await second.next_gate()).reason
    await play(second, {"signal": "resolve", "outcome": "done"})
    assert len(bank.paid) == 2


@pytest.mark.history("lock")
async def test_runs_of_one_lock_go_in_order_and_say_who_holds_it(desk, bank):
    bank.hold("0")
    runs = [await start(desk, step("p", "pay", to=str(number)), lock="db") for number in range(4)]
    runs.append(await desk.crew(crew({"a": agent("pay")}), lock="db", **FREE))
    await waits(runs[2], f'its lock, which run "{runs[0].id}" holds, with 1 more ahead')
    await finish(desk, step("p", "pay", to="other"), lock="other")
    await runs[1].cancel()
    assert (await runs[1].result()).status == "cancelled"
    bank.release()
    await asyncio.gather(*(run.result() for run in runs))
    assert [name for name, _ in bank.paid] == ["other", "0", "2", "3", "crew"]


async def test_a_terminated_run_keeps_its_lock_only_while_its_write_is_under_way(desk, bank):
    bank.hold("first")
    names = "first", "second", "third"
    first, second, third = [await start(desk, step("p", "pay", to=name), lock="db") for name in names]
    await bank.reached["first"].wait()
    await terminate(desk, first)
    await terminate(desk, second)
    await eventually(lambda: desk.store.locks.place(lock_digest("db"), third.id).ahead == 1)
    await waits(third, f'run "{first.id}" holds')
    assert bank.paid == []
    bank.release()
    await play(third)
    assert [name for name, _ in bank.paid] == ["first", "third"]


async def test_a_lock_stays_held_until_an_unknown_write_is_settled(desk, bank):
    desk.troubles["i1"] = ConnectionError()
    first = await start(desk, refund(), lock="db")
    await first.next_gate()
    second = await start(desk, step("e", "echo", value="x"), lock="db")
    await waits(second, first.id)
    await first.cancel()
    assert ((await second.next_gate()).calls[0].tool, bank.reads) == ("refund", [])
    assert (await play(second, {"signal": "resolve", "outcome": "done"})).result == "x"
    assert (await finish(desk, refund())).steps["r"].made_by == first.id


@pytest.mark.parametrize(("tool", "argument"), [("single_read", "value"), ("single", "to")])
async def test_a_call_waits_for_a_slot_and_is_not_charged_for_the_wait(desk, bank, tool, argument):
    bank.hold("one")
    first = await start(desk, step("s", tool, **{argument: "one"}))
    await bank.reached["one"].wait()
    second = await start(desk, step("s", tool, **{argument: "two"}))
    await waits(second, f'the rate or concurrency of "{tool}"')
    assert not bank.reached["two"].is_set()
    bank.release()
    await first.result()
    report = await second.result()
    assert (report.status, report.budget["tool_calls"].used) == ("completed", 1)
    assert report.budget["wall_time"].used == round(report.steps["s"].seconds, 3)


async def test_a_run_that_waits_for_a_rate_can_be_cancelled(desk, bank):
    run = await start(desk, step("a", "daily", to="a"), step("b", "daily", after=["a"], to="b"))
    await waits(run, '"daily"')
    await run.cancel()
    assert ((await run.result()).steps["b"].status, bank.paid) == ("cancelled", [("a", 1)])


async def test_a_poll_waits_for_a_slot_too(desk, bank):
    bank.hold("one")
    await start(desk, step("s", "single_read", value="one"))
    await bank.reached["one"].wait()
    polling = await start(desk, step("s", "single_read", value="two") | {"until": "output == 'two'"})
    await waits(polling, '"single_read"')
    assert bank.reads == ["one"]
    bank.release()
    assert (await polling.result()).result == "two"


async def test_a_retry_queues_for_the_lock_of_its_run_and_repeats_no_keyed_write(desk, bank):
    first = await finish(desk, refund())
    desk.troubles["i2"] = ToolError("closed")
    failed = await start(desk, refund(), step("next", "refund", after=["r"], invoice="i2"), lock="db")
    await failed.result()
    bank.hold("holder")
    holder = await start(desk, step("p", "pay", to="holder"), lock="db")
    await waits(retry := await failed.retry(), holder.id)
    bank.release()
    assert (await play(retry)).steps["r"].made_by == first.id
    assert [name for name, _ in bank.paid] == ["i1", "holder", "i2"]


@pytest.mark.parametrize("undo", [False, True])
async def test_a_retry_makes_a_write_whose_result_it_had_taken_only_if_that_was_undone(desk, bank, undo):
    first = await start(desk, refund(), step("wire", "wire", after=["r"], to="bob"))
    await first.next_gate()
    second = await start(desk, refund(), step("fail", "missing", after=["r"]))
    await second.result()
    await first.cancel(undo=undo)
    await first.result()
    report = await (await second.retry()).result()
    assert (report.steps["r"].kept, len(bank.paid)) == (not undo, 1 + undo)
