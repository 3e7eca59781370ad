"""A run that ends within its first workflow task has its journal written by a local activity."""

from datetime import timedelta

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.starter import Jalon
from tests.support.bank import plan, step
from tests.support.processes import eventually

FREE = {"tier": "bounded_autonomous"}
GLANCE = plan(step("a", "glance", value="seen"))


async def events_of(client, run_id, kind):
    history = await client.get_workflow_handle(run_id).fetch_history()
    return [event for event in history.events if event.event_type == kind]


@pytest.mark.history("sealed")
async def test_a_sealed_ending_stands_when_its_workflow_task_is_lost(rehearse, bank, client):
    """Temporal rejects a task that closes a workflow while a signal waits, and has it run again."""
    jalon = await rehearse()
    bank.hold("seen")
    run = await jalon.start(plan=GLANCE, **FREE)
    await bank.reached["seen"].wait()
    await client.get_workflow_handle(run.id).signal("cancel", {})
    bank.release()
    report = await Jalon(client, jalon.task_queue).get(run.id).result()
    assert await events_of(client, run.id, EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED)
    assert (report.status, report.result, bank.reads) == ("completed", "seen", ["seen"])
    assert jalon.store.journal.progress(run.id)[0] == 0
    assert (await run.result()).steps["a"].output == "seen"


async def test_a_run_that_outlasts_its_first_task_is_closed_by_an_ordinary_activity(rehearse, bank, client):
    jalon = await rehearse()
    bank.hold("seen")
    request = {"plan": GLANCE, "options": FREE}
    options = {"id": f"slow-{jalon.task_queue}", "task_queue": jalon.task_queue, "task_timeout": timedelta(seconds=1)}
    run = await client.start_workflow("jalon.Run", request, **options)
    await eventually(lambda: events_of(client, run.id, EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED))
    bank.release()
    assert (await jalon.get(run.id).result()).result == "seen"
    (scheduled,) = await events_of(client, run.id, EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED)
    assert scheduled.activity_task_scheduled_event_attributes.activity_type.name == "jalon.record"
    assert jalon.store.journal.progress(run.id)[0] == 0


async def test_a_sealed_run_that_is_reset_reads_again(rehearse, bank, client):
    jalon = await rehearse()
    run = await jalon.start(plan=GLANCE, **FREE)
    await run.result()
    (task,) = await events_of(client, run.id, EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED)
    await client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=run.id),
            workflow_task_finish_event_id=task.event_id,
            request_id=run.id,
        )
    )
    assert ((await run.result()).result, bank.reads) == ("seen", ["seen", "seen"])
    assert jalon.store.journal.progress(run.id)[0] == 1
    assert jalon.store.journal.verify(run.id, jalon.store.keys.trusted()).complete
