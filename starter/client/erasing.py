"""Erasing runs everywhere: in the store, among the file tools' records and in Temporal."""

import asyncio
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from pathlib import Path

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from ...activities.store.finding_runs import Family
from ...activities.store.store import Store
from ...activities.tools.files.records import remove_records
from ...core.base.errors import JalonError

_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def ended_runs(client: Client, families: Sequence[Family], *, skip_open: bool) -> list[str]:
    """By Temporal's word: a terminated run's journal never ends, and an ended run may still be calling its hook."""
    runs: dict[str, None] = {}
    for family in families:
        still_open = [run for run in family.runs if await _is_open(client, run)]
        if still_open and not skip_open:
            raise JalonError(f'run "{still_open[0]}" is still open, so nothing was erased: let it end, or cancel it')
        for run in () if still_open else family.runs:
            runs.setdefault(run)
    return [*runs]


async def erase(client: Client, store: Store, home: Path, runs: Sequence[str], by: str | None = None) -> None:
    """It also finishes any erasure that was cut short."""
    await asyncio.to_thread(store.erasure.erase, runs, by)
    if not (unfinished := await asyncio.to_thread(store.erasure.unfinished)):
        return
    await asyncio.to_thread(remove_records, home, lambda run, _: run in unfinished)
    for run, known in unfinished.items():
        for execution in reversed(await _executions(client, run, known)):  # each before the one that names it
            with _if_found():
                request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
                await client.workflow_service.delete_workflow_execution(request)
    await asyncio.to_thread(store.erasure.finish, [*unfinished])


async def _is_open(client: Client, run: str) -> bool:
    with _if_found():
        return (await client.get_workflow_handle(run).describe()).status in _OPEN
    return False


async def _executions(client: Client, run: str, known: Iterable[str]) -> list[WorkflowExecution]:
    """With those that they continued or started, such as a critic's. Temporal's list lags, so histories are read."""
    found = [(run, execution) for execution in known]
    with _if_found():
        found.append((run, (await client.get_workflow_handle(run).describe()).run_id))
    seen: dict[tuple[str, str], None] = {}
    while found:
        if (each := found.pop()) in seen:
            continue
        with _if_found():
            async for event in client.get_workflow_handle(each[0], run_id=each[1]).fetch_history_events():
                seen[each] = None
                if earlier := event.workflow_execution_started_event_attributes.continued_execution_run_id:
                    found.append((each[0], earlier))
                child = event.child_workflow_execution_started_event_attributes.workflow_execution
                if child.run_id:
                    found.append((child.workflow_id, child.run_id))
    return [WorkflowExecution(workflow_id=workflow, run_id=execution) for workflow, execution in seen]


@contextmanager
def _if_found() -> Generator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
