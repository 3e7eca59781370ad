"""A write whose outcome is unknown, and which comes back under another step's name after a reset."""

from uuid import uuid4

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType, ResetReapplyExcludeType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.activities import ToolContext, tool


async def gate_of(run, kind):
    async for report in run.watch():
        if [gate.kind for gate in report.gates] == [kind]:
            return report.gates[0].id
    raise AssertionError(f"the run ended without a gate of kind {kind}")


@pytest.mark.parametrize("went_through", [True, False])
async def test_the_tool_and_its_check_are_given_the_key_that_it_first_had(rehearse, client, went_through):
    tried, paid, reachable = [], [], False

    @tool
    def pay(ctx: ToolContext) -> str:
        tried.append(ctx.idempotency_key)
        if reachable or went_through:
            paid.append(ctx.idempotency_key)
        if not reachable:
            raise ConnectionError("the line dropped")
        return "paid"

    @pay.check
    def _(ctx: ToolContext) -> str | None:
        if not reachable:
            raise ConnectionError("the line is down")
        return "paid" if ctx.idempotency_key in paid else None

    jalon = await rehearse(tools=[pay])
    run = await jalon.start(plan={"steps": [{"id": "first", "tool": "pay", "args": {}}]})
    await run.approve((await run.next_gate()).id)
    await gate_of(run, "unknown_write")
    events = (await client.get_workflow_handle(run.id).fetch_history()).events
    start = next(event for event in events if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED)
    await client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=run.id),
            workflow_task_finish_event_id=start.event_id,
            reset_reapply_exclude_types=[ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL],
            request_id=uuid4().hex,
        )
    )
    reachable = True
    await run.edit(await gate_of(run, "plan"), {"steps": [{"id": "renamed", "tool": "pay", "args": {}}]})
    assert (await run.result()).result == "paid"
    assert paid == tried[:1]
