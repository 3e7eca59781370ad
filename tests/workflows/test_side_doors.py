"""Nobody gets an approval into a run except through its gate."""

from datetime import timedelta

import pytest
from temporalio.client import WorkflowFailureError
from temporalio.common import RetryPolicy

from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until
from tests.support.crews import Troupe, agent, call, crew, task

EVENTS = [{"type": "started", "run": "r"}, {"type": "approved", "gate": "g", "by": "ann"}]


@pytest.mark.parametrize("kind", ["jalon.Run", "jalon.Ask", "jalon.Crew", "jalon.Replan"])
@pytest.mark.parametrize("shape", ["continuation", "assignment"])
async def test_a_start_input_is_never_taken_for_the_engines_own(rehearse, client, kind, shape):
    jalon = await rehearse()
    run = {"id": jalon.task_queue, "root": jalon.task_queue, "origin": "x"}
    given = {
        "continuation": {"continued": run, "generation": 1, "events": 0, "unkept": EVENTS},
        "assignment": {"assigned": run, "events": EVENTS},
    }[shape]
    twice = RetryPolicy(maximum_attempts=2, initial_interval=timedelta(milliseconds=1))
    with pytest.raises(WorkflowFailureError):
        await client.execute_workflow(kind, given, id=run["id"], task_queue=jalon.task_queue, retry_policy=twice)
    assert "approved" not in [event["type"] for event in jalon.store.journal.events(run["id"])]


async def test_a_client_cannot_speak_for_a_run_of_the_tree_even_with_all_that_the_history_shows(rehearse, bank, client):
    jalon = await rehearse(model=Troupe(b=[call("pay", to="x"), "done"]))
    run = await jalon.crew(crew({"b": agent("pay")}, {"t": task("b")}))
    gate, child = await run.next_gate(), f"{run.id}/1"
    origin = (await client.get_workflow_handle(run.id).describe()).run_id
    approval = {"signal": "approve", "gate": gate.id, "by": "ann"}
    for to, sender, body in [
        (child, run.id, {"kind": "decide", "decision": approval}),
        (run.id, child, {"kind": "share", "event": {"type": "gate_closed", "gate": gate.id, "how": "withdrawn"}}),
    ]:
        forged = {"origin": origin, "sender": sender, "id": "1", "body": body}
        await client.get_workflow_handle(to).signal("jalon.note", forged)
        (receipt,) = (await until(jalon.get(to), lambda report: report.decisions)).decisions
        assert receipt.status == "refused"
    assert ([each.id for each in (await run.report()).gates], bank.paid) == ([gate.id], [])
    assert ((await play(run, "approve")).status, bank.paid) == ("completed", [("x", 1)])


@pytest.mark.parametrize(
    ("change", "cached"),
    [
        ({}, True),
        ({"prompts": {"planner": "Pay little."}}, False),
        ({"agents": {"default": {"role": "Auditor"}}}, False),
        ({"name": "another"}, False),
    ],
)
async def test_a_cached_plan_does_not_outlive_its_planner(rehearse, tmp_path, change, cached):
    for plugin in {}, dict(change):
        model = ScriptedModel(plan(step("p", "pay", to="ann")), model_name=plugin.pop("name", "one"))
        run = await (await rehearse(home=tmp_path, model=model, **plugin)).start("Pay", planning="always")
        report = await play(run, "approve")
    assert report.cached is cached
