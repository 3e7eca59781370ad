"""What a gate showed is what runs."""

from datetime import date
from uuid import uuid4

import pytest
from pydantic import BaseModel

from jalon.activities import ToolError, tool
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step


def prices(*amounts):
    left = list(amounts)

    @tool(read_only=True)
    def quote() -> dict:
        return {"amount": left.pop(0), "asked": len(left)}

    return quote


def busy_once():
    tries = []

    @tool
    def reserve() -> dict:
        tries.append(1)
        if len(tries) == 1:
            raise ToolError("busy")
        return {"for": "ann"}

    return reserve


@pytest.mark.history("changed-value")
@pytest.mark.parametrize("to", ["ann", "{{r.for}}"], ids=["wholly known", "partly known"])
@pytest.mark.parametrize("later", [5000, 5])
async def test_a_shown_value_is_asked_about_again_if_it_changes_and_only_then(rehearse, bank, to, later):
    read, reserve, pay = step("q", "quote"), step("r", "reserve"), step("p", "pay", to=to, amount="{{q.amount}}")
    model = ScriptedModel(plan(read, reserve, pay), plan(reserve, read, pay))
    jalon = await rehearse(tools=[*bank.tools, prices(5, later), busy_once()], model=model)
    run = await jalon.start("Reserve and pay", planning="always", gate="first_write")
    first = await run.next_gate()
    assert first.planned[-1].args["amount"] == 5
    await run.approve(first.id)
    if later != 5:
        again = await run.next_gate()
        (call,) = again.planned
        assert (again.kind, call.was["amount"], call.args["amount"], bank.paid) == ("confirm", 5, 5000, [])
        assert [write.tool for write in again.written] == ["reserve"]
        await run.approve(again.id)
    assert ((await play(run)).status, bank.paid) == ("completed", [("ann", later)])


async def test_a_gate_lists_every_write_with_what_is_known_of_it(rehearse, bank):
    @tool
    def close(account: str) -> None: ...

    close.precondition(lambda account: f"{account} is not empty")
    steps = (
        step("q", "echo", value={"eur": 900, "late": False, "names": ["x", "y"]}),
        step("a", "pay", to="{{input.to}}", after=["q"]),
        step("b", "pay", to="Re: {{a.to}} {{q.eur}}", amount="{{q.eur}}", when="a.amount > 0"),
        step("never", "pay", to="{{q.absent || 'z'}}", when="q.late", after=["b"]),
        step("all", "pay", to="{{item}}", amount="{{a.amount}}", for_each="{{q.names}}", after=["b"]),
        step("c", "close", account="old", description="Close the account of {{input.to}}", after=["all"]),
    )
    jalon = await rehearse(tools=[*bank.tools, close])
    run = await jalon.start("Settle up", plan=plan(*steps), inputs={"to": "ann"}, gate="first_write")
    gate = await run.next_gate()
    shown = {call.id: call for call in gate.planned}
    assert (gate.request, [call.id for call in gate.calls]) == ("Settle up", ["a", "c"])
    assert (shown["a"].args, shown["a"].preview) == ({"to": "ann", "amount": 1}, "Pay 1 to ann")
    assert (shown["b"].args, shown["b"].unknown) == ({"to": "Re: {{a.to}} 900", "amount": 900}, {"to": "from step a"})
    assert (shown["b"].when, shown["never"].skipped) == ("a.amount > 0", True)
    assert (shown["all[1]"].args["to"], shown["all[1]"].unknown) == ("y", {"amount": "from step a"})
    assert (shown["c"].description, shown["c"].by_model) == ("Close the account of ann", False)
    assert shown["c"].refusal == "old is not empty"
    await run.cancel()


def mail(to: str) -> None: ...
def with_a_copy(to: str, cc: str | None = None) -> None: ...
def with_a_subject(to: str, subject: str) -> None: ...


@pytest.mark.parametrize(
    ("changed", "status", "paid"), [(with_a_copy, "completed", 1), (with_a_subject, "failed", 0), (None, "failed", 0)]
)
async def test_a_tool_that_changes_at_a_gate_lets_all_of_the_plan_run_or_none(
    client, tmp_path, bank, changed, status, paid
):
    plugin = JalonPlugin(tools=[*bank.tools, tool(mail)], home=tmp_path)
    jalon = Jalon(client, uuid4().hex, store=plugin.store)
    async with jalon.worker(plugin):
        run = await jalon.start(plan=plan(step("p", "pay", to="ann"), step("m", "mail", to="ann", after=["p"])))
        await run.next_gate()
    async with jalon.worker(
        JalonPlugin(
            tools=bank.tools + ([tool(changed, name="mail")] if changed else []), store=plugin.store, home=tmp_path
        )
    ):
        report = await play(run, "approve")
    assert (report.status, len(bank.paid)) == (status, paid)
    assert paid or report.steps["m"].status == "failed"


async def test_a_known_argument_that_is_invalid_stops_the_run_before_its_first_write(rehearse, bank):
    @tool
    def book(day: date, guest: str) -> None: ...

    steps = (
        step("d", "echo", value="2026-02-30"),
        step("p", "pay", to="ann", after=["d"]),
        step("b", "book", day="{{d}}", guest="{{p.to}}"),
    )
    run = await (await rehearse(tools=[*bank.tools, book])).start(plan=plan(*steps), tier="bounded_autonomous")
    report = await run.result()
    assert (report.status, bank.paid) == ("failed", [])
    assert 'step "b" failed' in report.reason and "day" in report.reason


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        ({}, ()),
        ({"plan": plan(step("e", "echo"))}, ("plan",)),
        ({"request": "Pay less", "inputs": {"n": 2}}, ("request", "inputs")),
    ],
)
@pytest.mark.parametrize("with_store", [True, False])
async def test_attaching_to_other_work_says_so_and_approves_nothing(rehearse, bank, other, differs, with_store):
    jalon = await rehearse()
    given = {"request": "Pay", "plan": plan(step("p", "pay", to="ann")), "inputs": {"n": 1}, "id": jalon.task_queue}
    first = await jalon.start(**given)
    await first.next_gate()
    second = await (jalon if with_store else type(jalon)(jalon.client, jalon.task_queue)).start(**given | other)
    receipt = await second.approve()
    assert (second.attached, second.differs, receipt.status) == (True, differs, "refused" if differs else "accepted")
    if differs:
        await first.cancel()
    await first.result()
    assert len(bank.paid) == (not differs)


@pytest.mark.parametrize(("later", "gates"), [(5, []), (5000, ["approve"])])
async def test_a_value_that_an_edit_reads_again_is_held_to_what_was_shown(rehearse, bank, later, gates):
    def reading(name):
        return plan(step(name, "quote"), step("p", "pay", to="ann", amount=f"{{{{{name}.amount}}}}"))

    run = await (await rehearse(tools=[*bank.tools, prices(5, later)])).start(plan=reading("q"), gate="first_write")
    await run.edit((await run.next_gate()).id, reading("renamed"))
    if gates:
        assert (await run.next_gate()).planned[0].was == {"to": "ann", "amount": 5}
    assert ((await play(run, *gates)).status, bank.paid) == ("completed", [("ann", later)])


class Line(BaseModel):
    sku: str
    price: int
    fee: int = 99


@tool
def order(line: Line) -> None: ...


async def test_a_partly_known_argument_shows_its_defaults_and_is_checked(rehearse, bank):
    steps = step("r", "echo", value="abc"), step("p", "pay", to="ann", after=["r"])
    ordering = step("o", "order", line={"sku": "{{p.to}}", "price": "{{r}}"})
    run = await (await rehearse(tools=[*bank.tools, order])).start(plan=plan(*steps, ordering))
    assert (await run.next_gate()).planned[-1].args["line"]["fee"] == 99
    report = await play(run, "approve")
    assert (report.status, "price" in report.reason, bank.paid) == ("failed", True, [])


async def test_skipping_a_write_that_another_needs_stops_the_run_before_it_writes(rehearse, bank):
    steps = step("a", "pay", to="ann"), step("b", "pay", to="bob"), step("c", "pay", to="{{b.to}}")
    report = await play(await (await rehearse()).start(plan=plan(*steps)), {"signal": "approve", "skip": ["b"]})
    assert (report.status, bank.paid) == ("failed", [])


async def test_a_gate_says_which_calls_the_budget_will_not_reach(rehearse):
    steps = (step(name, "pay", to=name) for name in "abc")
    run = await (await rehearse()).start(plan=plan(*steps), budget={"tool_calls": 2})
    assert [call.over_budget for call in (await run.next_gate()).planned] == [False, False, True]


async def test_attaching_with_another_context_says_so(rehearse):
    jalon, id = await rehearse(), uuid4().hex
    runs = [await jalon.start(plan=plan(step("p", "pay", to="ann")), context={"tenant": each}, id=id) for each in "aab"]
    assert [run.differs for run in runs] == [(), (), ("context",)]
