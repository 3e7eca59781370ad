"""Payloads, messages and histories stay within Temporal's limits, and a run that cannot go on says why."""

import asyncio

import pytest

from jalon.activities import specialist, tool
from jalon.activities.runtime.context import ActivityContext
from jalon.activities.store.errors import StoreUnavailable
from jalon.core.base.limits import KB, MB
from jalon.core.kinds import read_event
from jalon.starter.testing import ScriptedModel, play
from jalon.workflows.run.steps import Steps
from jalon.workflows.tree.children import Children
from tests.support.bank import plan, step, until
from tests.support.crews import Troupe, agent, crew, task

FREE = {"tier": "long_autonomous"}
ITEMS = 1_100
"""With the longest previews, their calls are more than Temporal takes in one payload."""


def mailer(sent):
    @tool(read_only=True)
    async def numbers(count: int) -> list[int]:
        return list(range(count))

    @tool
    async def mail(to: int) -> str:
        sent.append(to)
        return "ok"

    @mail.preview
    async def _(to: int):
        return "💶" * 500

    return [numbers, mail]


async def history_of(client, run):
    return (await client.get_workflow_handle(run.id).describe()).raw_info


@pytest.mark.history("parcels")
async def test_a_step_whose_calls_outgrow_a_payload_is_shown_whole_and_runs(rehearse, client):
    sent = []
    steps = [step("all", "numbers", count=ITEMS), step("mail", "mail", to="{{item}}", for_each="{{all}}")]
    run = await (await rehearse(tools=mailer(sent))).start(plan=plan(*steps))
    await run.approve((await run.next_gate()).id)
    gate = await run.next_gate()
    assert (len(gate.calls), gate.calls[-1].preview) == (ITEMS, "💶" * 500)

    report = await play(run, {"signal": "approve", "skip": list(range(1, ITEMS - 1))})

    assert (report.status, sent) == ("completed", [0, ITEMS - 1])
    assert (await history_of(client, run)).history_size_bytes < 12 * MB


async def test_activities_that_start_together_do_not_outgrow_a_message(rehearse, bank):
    reads = plan(step("all", "echo", value="{{item}}", for_each=list(range(300))))
    run = await (await rehearse()).start(plan=reads, context={"note": "x" * 15 * KB}, max_parallel=300, **FREE)
    assert ((await run.result()).status, sorted(bank.reads)) == ("completed", list(range(300)))


async def test_local_activities_that_end_together_do_not_outgrow_a_message(rehearse):
    @tool(read_only=True, quick=True)
    async def page(number: int) -> str:
        return f"{number}" + "x" * 31 * KB

    reads = plan(step("all", "page", number="{{item}}", for_each=list(range(150))))
    report = await (await (await rehearse(tools=[page])).start(plan=reads, max_parallel=150, **FREE)).result()
    assert (report.status, len(report.result)) == ("completed", 150)


async def test_waiting_for_the_store_adds_no_history(rehearse, client, bank, monkeypatch):
    jalon = await rehearse()
    run = await jalon.start(plan=plan(*(step(f"e{n}", "echo", value=n) for n in range(4))))
    gate, handle = await run.next_gate(), client.get_workflow_handle(run.id)

    def down(*_):
        raise StoreUnavailable("it is down")

    async def history_at(attempt):
        while True:
            described = (await handle.describe()).raw_description
            if [each.attempt >= attempt for each in described.pending_activities] == [True]:
                return described.workflow_execution_info.history_length
            await asyncio.sleep(0.05)

    with monkeypatch.context() as outage:
        outage.setattr(jalon.store.values, "putting", down)
        await handle.signal("approve", {"gate": gate.id})
        assert await history_at(3) == await history_at(4)
        assert (await run.report()).notice == "waiting for the store: it is down"
    report = await run.result()
    assert (report.status, report.notice) == ("completed", None)


async def test_a_workflow_task_that_fails_shows_in_the_report_until_it_is_mended(rehearse, monkeypatch):
    run = await (await rehearse()).start(plan=plan(step("pay", "pay", to="ann")))
    gate = await run.next_gate()
    with monkeypatch.context() as fault:
        fault.setattr(Steps, "run", lambda _: 1 / 0)
        await run._handle.signal("approve", {"gate": gate.id})
        notice = (await until(run, lambda report: report.notice)).notice
    assert notice.startswith(f'stuck: run "{run.id}"') and "division by zero" in notice
    assert (await run.result()).status == "completed"


async def test_a_cancel_does_not_wait_for_an_edit_to_be_checked(rehearse, bank, monkeypatch):
    run = await (await rehearse()).start(plan=plan(step("pay", "pay", to="ann")))
    gate, checking = await run.next_gate(), asyncio.Event()

    async def never(*_):
        checking.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as slow:
        slow.setattr(ActivityContext, "state", never)
        await run._handle.signal("edit", {"gate": gate.id, "plan": plan(step("pay", "pay", to="bob"))})
        await checking.wait()
    await run.cancel()
    report = await run.result()
    assert [(each.signal, each.status) for each in report.decisions] == [("cancel", "accepted"), ("edit", "refused")]
    assert (report.status, bank.paid) == ("cancelled", [])


async def test_a_journal_that_cannot_be_read_back_fails_the_run_and_says_so(impatient, rehearse, bank, monkeypatch):
    def from_a_later_jalon(_):
        return read_event({"type": "unheard_of"})

    monkeypatch.setattr("jalon.activities.runs.journal.read_event", from_a_later_jalon)
    steps = [step("all", "echo", value="{{item}}", for_each=list(range(12))), step("pay", "pay", to="{{all[0]}}!")]
    report = await (await (await rehearse(client=impatient)).start(plan=plan(*steps), max_parallel=1, **FREE)).result()
    assert (report.status, bank.paid) == ("failed", []) and "its event 0 cannot be read back" in report.reason


@pytest.mark.parametrize(
    ("budget", "status", "asked"), [({"tool_calls": 0}, "exhausted", 0), ({"wall_time": 1}, "completed", 1)]
)
async def test_specialists_are_inside_the_budget(rehearse, client, budget, status, asked):
    calls = []

    @specialist(domain="stock", keywords=["stock"])
    async def stock():
        calls.append(1)
        await asyncio.Event().wait()

    jalon = await rehearse(specialists=[stock])
    given, id = {"question": "stock?", "options": {"budget": budget}}, jalon.task_queue
    await client.start_workflow("jalon.Ask", given, id=id, task_queue=jalon.task_queue)
    report = await jalon.get(id).result()
    assert (report.status, len(calls)) == (status, asked)
    assert (report.budget["tool_calls"].used, report.budget["wall_time"].used) == (asked, asked)


async def test_a_fault_in_the_work_that_follows_a_child_shows_too(rehearse, monkeypatch):
    jalon = await rehearse(model=Troupe(ann="Done."))
    with monkeypatch.context() as fault:
        fault.setattr(Children, "_follow", lambda *_: 1 / 0)
        run = await jalon.crew(crew({"ann": agent()}, {"t": task("ann")}))
        assert "division by zero" in (await until(run, lambda report: report.notice)).notice
    assert (await run.result()).status == "completed"


def paying_each(count):
    return plan(step("pay", "pay", amount="{{item}}", for_each=list(range(count)), description="Pay whom it concerns"))


async def test_no_model_fills_in_calls_that_the_budget_could_not_make(rehearse, bank):
    model = ScriptedModel(*[{"to": "ann"}] * 3)
    run = await (await rehearse(model=model)).start(plan=paying_each(3), budget={"tool_calls": 2})
    report = await play(run, "approve")
    assert (report.exhausted, model.prompts, bank.paid) == ("tool_calls", [], [])
    assert 'step "pay" needs 3 tool calls' in report.reason


@pytest.mark.history("extraction")
async def test_extraction_holds_at_a_pause_and_keeps_its_work_across_executions(impatient, rehearse, bank):
    reached, go_on = asyncio.Event(), asyncio.Event()

    class Slow(ScriptedModel):
        async def _reply(self, *given, **more):
            reached.set()
            await go_on.wait()
            return await super()._reply(*given, **more)

    model = Slow(*[{"to": "ann"}] * 8)
    run = await (await rehearse(client=impatient, model=model)).start(plan=paying_each(8))
    await run.approve((await run.next_gate()).id)
    await reached.wait()
    await run.pause()
    go_on.set()
    await until(run, lambda report: report.model_calls)
    assert ((await run.pause()).status, len(model.prompts)) == ("refused", 1)  # a round trip later
    await run.resume()
    report = await play(run, "approve")
    assert (report.status, len(model.prompts), len(bank.paid)) == ("completed", 8, 8)
