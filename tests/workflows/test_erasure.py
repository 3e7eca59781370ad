"""A name is planted wherever a run can put it, and then looked for in every column and every byte."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
from temporalio.client import Client
from temporalio.converter import DataConverter
from temporalio.service import RPCError

from jalon.activities import tool
from jalon.activities.store.errors import RunErased
from jalon.starter.client import erasing
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step
from tests.support.cli import cli
from tests.support.host import Cipher
from tests.support.processes import eventually

__all__ = ["cli"]

NAME = "Zelda"
TOTALS = {"rules": [{"tool": "pay", "when": "sum(calls[*].amount) <= 5", "then": "allow"}]}


@pytest.fixture
def command(cli, temporal, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    return partial(asyncio.to_thread, cli)


def columns_with_the_name(home):
    with closing(sqlite3.connect(home / "jalon.db")) as database:
        database.row_factory = sqlite3.Row
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = [(table, dict(row)) for table in tables for row in database.execute(f"SELECT * FROM {table}")]
    return {f"{table}.{name}" for table, row in rows for name, cell in row.items() if NAME in str(cell)}


def files_with_the_name(home):
    return {file.name for file in home.rglob("*") if file.is_file() and NAME.encode() in file.read_bytes()}


async def plant(rehearse, tmp_path, thread, **plugin):
    """A planned run with a child, a file and a large output, and a run that was terminated at its gate."""
    (workspace := tmp_path / "work").mkdir()
    (workspace / "note.txt").write_text(f"{NAME} lives here")
    steps = [
        step("look", "echo", value=NAME, description=NAME),
        step("note", "file_write", path="note.txt", content="moved"),
        step("pay", "pay", to=NAME),
    ]
    model = ScriptedModel({"steps": steps}, f"{NAME} is well.")
    agents = {"lead": {"tools": ["echo", "pay", "file_write", "delegate_work"]}, "clerk": {"planning": "never"}}
    jalon = await rehearse(
        home=tmp_path / ".jalon", workspace=workspace, model=model, agents=agents, policy=TOTALS, **plugin
    )
    about = {"agent": "lead", "subject": NAME, "context": {"who": NAME}, "lock": NAME, "thread": thread}
    planned = await jalon.start(f"Pay {NAME}", planning="always", inputs={"who": NAME * 10_000}, **about)
    assert (await play(planned, {"signal": "approve", "by": NAME})).status == "completed"
    asking = step("ask", "delegate_work", agent="clerk", task=f"How is {NAME}?")
    cut = await jalon.start(plan=plan(asking, step("pay", "pay", after=["ask"], to=NAME, amount=9)), **about)
    while (gate := await cut.next_gate()) and model.replies:
        await cut.approve(gate.id)
    await jalon.client.get_workflow_handle(planned.id).result()
    return jalon, planned, cut


async def test_an_erased_name_is_in_no_column_file_or_history(rehearse, command, tmp_path, monkeypatch):
    home = tmp_path / ".jalon"
    jalon, planned, cut = await plant(rehearse, tmp_path, thread=NAME)
    tables = {column.partition(".")[0].removeprefix("jalon_") for column in columns_with_the_name(home)}
    assert tables >= {"runs", "entries", "values", "claims", "plans", "gates", "counted_calls"}
    assert any(name.endswith(".former") for name in files_with_the_name(home))
    runs = [planned.id, cut.id, *jalon.store.journal.children(cut.id)]

    assert "is still open" in (await command("erase", "--subject", NAME, "--yes", status=2)).err
    await jalon.client.get_workflow_handle(cut.id).terminate()
    unasked = (await command("erase", "--subject", NAME, status=2)).err
    assert "This erases 3 runs" in unasked and "give --yes" in unasked
    assert "in one way" in (await command("erase", planned.id, "--days", 1, status=2)).err
    assert "jalon_entries.event" in columns_with_the_name(home)

    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):  # it dies once the store has let go
        patched.setattr(erasing, "remove_records", lambda *_: 1 / 0)
        await command("erase", "--subject", NAME, "--yes")
    await command("erase", "--subject", NAME, "--yes")
    assert (columns_with_the_name(home), files_with_the_name(home)) == (set(), set())

    verified = (await command("audit", "verify", "--json")).json["runs"]
    assert {each["run"]: (each["ok"], each["erased"]) for each in verified} == dict.fromkeys(runs, (True, True))
    assert "was erased" in (await command("show", planned.id, status=2)).err
    assert jalon.store.journal.listings() == []
    with pytest.raises(RunErased):
        await jalon.start("Again", id=planned.id)
    for run in runs:
        with pytest.raises(RPCError, match="not found"):
            while await jalon.client.get_workflow_handle(run).describe():
                await asyncio.sleep(0.1)


async def test_with_a_codec_the_name_is_in_no_column(rehearse, temporal, tmp_path):
    client = await Client.connect(
        temporal.address, data_converter=replace(DataConverter.default, payload_codec=Cipher())
    )
    jalon, planned, cut = await plant(rehearse, tmp_path, thread="chat", client=client)
    assert jalon.store.cache.entries() and await eventually(jalon.gates)
    assert columns_with_the_name(tmp_path / ".jalon") == set()
    assert [family.runs[0] for family in sorted(jalon.store.finder.by_subject(NAME))] == sorted([planned.id, cut.id])


async def test_later_runs_have_their_own_values_and_no_larger_allowance(rehearse, tmp_path, bank):
    jalon = await rehearse(policy=TOTALS)
    paying = plan(step("look", "echo", value="the same"), step("pay", "pay", to="ann", amount=1), result="{{look}}")
    for run in ("one", "two"):
        await play(await jalon.start(plan=paying, id=f"{tmp_path.name}-{run}", thread="chat"))
    await erasing.erase(jalon.client, jalon.store, tmp_path, [f"{tmp_path.name}-one"])
    report = await jalon.get(f"{tmp_path.name}-two").report()
    assert (report.result, report.partial) == ("the same", False)
    assert (await play(await jalon.start(plan=paying, thread="chat"), "approve")).status == "completed"


async def test_a_once_key_still_prevents_its_write(rehearse, tmp_path):
    refunded = []

    @tool(once="{{customer}}")
    def refund(customer: str) -> str:
        """Refund a customer."""
        refunded.append(customer)
        return f"{customer} has been refunded"

    jalon = await rehearse(tools=[refund], home=tmp_path)
    refunding = plan(step("refund", "refund", customer=NAME))
    first = await play(await jalon.start(plan=refunding), "approve")
    await erasing.erase(jalon.client, jalon.store, tmp_path, [first.id])
    assert files_with_the_name(tmp_path) == set()
    second = await play(await jalon.start(plan=refunding), "approve")
    assert (second.status, second.steps["refund"].output, refunded) == ("completed", None, [NAME])


async def test_a_crew_and_a_call_are_found_by_their_subject(rehearse):
    jalon = await rehearse(model=ScriptedModel("Done."))
    team = {"agents": {"clerk": {"role": "Clerk"}}, "tasks": {"greet": {"description": "Greet", "agent": "clerk"}}}
    crew = await jalon.crew(team, subject=NAME)
    await crew.next_gate()
    await jalon.call("echo", subject=NAME, id=f"{crew.id}-call")
    assert [family.runs[0] for family in jalon.store.finder.by_subject(NAME)] == [crew.id, f"{crew.id}-call"]


async def test_a_run_goes_with_its_retry(rehearse, tmp_path):
    jalon = await rehearse(home=tmp_path)
    run = await jalon.start(
        plan=plan(step("a", "echo", value=NAME), step("b", "missing", after=["a"])), gate="first_write"
    )
    assert (await play(run)).status == (await play(retry := await run.retry())).status == "failed"
    (family,) = jalon.store.finder.by_id([run.id])
    assert family.runs == [run.id, retry.id]
    await erasing.erase(jalon.client, jalon.store, tmp_path, family.runs)
    assert files_with_the_name(tmp_path) == set()


async def test_a_critics_execution_is_among_those_to_delete(rehearse):
    jalon = await rehearse(model=ScriptedModel("Hello.", {"corrections": []}))
    run = await jalon.start("Greet", planning="never", tier="bounded_autonomous")
    await play(run)
    executions = await erasing._executions(jalon.client, run.id, ())
    handles = [jalon.client.get_workflow_handle(each.workflow_id, run_id=each.run_id) for each in executions]
    assert [(await each.describe()).workflow_type for each in handles] == ["jalon.Run", "jalon.Critic"]


async def test_an_erased_write_of_unknown_outcome_is_still_asked_about(rehearse, tmp_path):
    tried = []

    @tool(once="{{customer}}")
    def refund(customer: str) -> None:
        """Refund a customer."""
        tried.append(customer)
        raise ConnectionError(f"no answer about {customer}")

    jalon = await rehearse(tools=[refund], home=tmp_path)

    async def at_its_second_gate():
        run = await jalon.start(plan=plan(step("refund", "refund", customer=NAME)))
        await run.approve((await run.next_gate()).id)
        return run, (await run.next_gate()).kind

    first, kind = await at_its_second_gate()
    await jalon.client.get_workflow_handle(first.id).terminate()
    await erasing.erase(jalon.client, jalon.store, tmp_path, [first.id])
    assert files_with_the_name(tmp_path) == set()
    assert ((await at_its_second_gate())[1], tried) == (kind, [NAME])
