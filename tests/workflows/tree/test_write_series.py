"""A tree that makes many writes: its root's history stays short, and the root still learns of every one."""

import pytest

from jalon.activities.store.errors import Superseded
from jalon.core.journal.batches import Batch
from jalon.core.kinds import AnyRunState, read_event
from jalon.starter.testing import ScriptedModel, play
from tests.support.crews import Troupe, agent, call, crew, delegate, statuses, task

FREE = {"tier": "bounded_autonomous"}


@pytest.fixture(autouse=True)
def early_series(monkeypatch):
    monkeypatch.setattr("jalon.workflows.tree.write_lock.SERIES_AFTER", 1)


def paying(names):
    return ScriptedModel.calling(*(("pay", {"to": name}) for name in names))


def names(prefix, count):
    return [f"{prefix}{n}" for n in range(count)]


def known_to_root(jalon, run):
    state = AnyRunState(run.id, map(read_event, jalon.store.journal.events(run.id)))
    return [write.outcome.key for write in state.writes.made]


async def signals_to(client, run):
    history = await client.get_workflow_handle(run.id).fetch_history()
    return sum(event.HasField("workflow_execution_signaled_event_attributes") for event in history.events)


async def test_tasks_that_write_side_by_side_cost_their_root_a_few_signals(rehearse, client, bank):
    model = Troupe(ann=[paying(names("a", 20)), "Paid."], bob=[paying(names("b", 20)), "Paid."])
    jalon = await rehearse(model=model)
    team = crew({"ann": agent("pay"), "bob": agent("pay")}, {"a": task("ann"), "b": task("bob")}, process="parallel")
    run = await jalon.crew(team, **FREE)
    assert ((await run.result()).status, len(bank.paid)) == ("completed", 40)
    assert known_to_root(jalon, run) == bank.keys
    assert await signals_to(client, run) < 40  # half of what a lock and an unlock for each write would be


async def test_a_lock_that_is_kept_and_not_used_is_recalled(rehearse, bank, monkeypatch):
    monkeypatch.setattr("jalon.workflows.tree.lock_requests._SERIES_SECONDS", 3_600)
    bank.hold("thinking", "start")
    model = Troupe(
        ann=[paying(names("a", 3)), call("echo", value="thinking"), "Paid."],
        bob=[call("echo", value="start"), paying(["b"]), "Paid."],
    )
    agents = {"ann": agent("pay", "echo"), "bob": agent("pay", "echo")}
    team = crew(agents, {"a": task("ann"), "b": task("bob")}, process="parallel")
    run = await (await rehearse(model=model)).crew(team, **FREE)
    await bank.reached["thinking"].wait()
    bank.release("start")
    await bank.reached["b"].wait()
    bank.release()
    assert statuses(await run.result()) == {"a": "completed", "b": "completed"}


async def test_the_root_learns_every_write_of_a_child_that_dies_in_a_series(rehearse, client, bank):
    bank.hold("a4")
    jalon = await rehearse(model=Troupe(ann=[paying(names("a", 7))]))
    run = await jalon.crew(crew({"ann": agent("pay")}, {"a": task("ann")}), on_failure="undo", **FREE)
    await bank.reached["a4"].wait()
    (child,) = jalon.store.journal.listings(root=run.id)
    handle = client.get_workflow_handle(child.id)
    execution = (await handle.describe()).run_id
    await handle.terminate()
    bank.release()
    await run.result()
    assert (known_to_root(jalon, run), bank.undone) == (bank.keys, names("a", 5)[::-1])

    origin = (await client.get_workflow_handle(run.id).describe()).raw_info.first_run_id
    with pytest.raises(Superseded):  # as a write that was still on its way to a worker would be
        jalon.store.journal.append(Batch(listing=child, origin=origin, start=0, events=()), execution)


async def test_what_a_tree_sends_itself_may_be_larger_than_a_payload(rehearse, bank, monkeypatch):
    """Every payload counts as too large: a child's input, its gate, the decision, its writes and its result."""
    monkeypatch.setattr(
        "jalon.workflows.engine.activity_runner.ActivityRunner.too_large", lambda _, *payloads: len(payloads) == 1
    )
    model = Troupe(boss=[delegate("clerk"), "Done."], clerk=[paying(["ann"]), "Paid."])
    jalon = await rehearse(model=model)
    run = await jalon.crew(crew({"boss": agent(delegates=True), "clerk": agent("pay")}, {"t": task("boss")}))
    report = await play(run, "approve")
    assert (report.status, len(report.model_calls), bank.paid) == ("completed", 4, [("ann", 1)])
    assert known_to_root(jalon, run) == bank.keys
