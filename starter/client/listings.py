"""Listing runs: the store knows those that Temporal has forgotten, and Temporal what the store was never told."""

import asyncio
from collections.abc import AsyncIterator, Container
from datetime import datetime
from typing import TYPE_CHECKING

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus

from ...activities.store.errors import StoreUnavailable
from ...core.base.errors import JalonError
from ...core.contracts.workflows import ROOT_TYPES
from ...core.journal.batches import Listing
from ...core.reports.report import FINAL
from ...core.reports.temporal_ui import Memo
from .connection import Connection
from .records import Records
from .reports import memo_of

if TYPE_CHECKING:
    from ...activities.store.store import Store

_PAGE = 200


async def list_runs(jalon: Connection, status: str | None, limit: int) -> list[Listing]:
    found: dict[str, Listing] = {}
    if store := jalon.store:
        cut = [each async for each in terminated(jalon, store)] if status not in FINAL - {"failed"} else []
        recorded = await asyncio.to_thread(Records(store).list, status, limit + len(cut))
        found = {each.id: each for each in (*recorded, *cut)}
    if not store or status in (None, "planning"):
        found = await _unrecorded(jalon, status, limit) | found
    wanted = (each for each in found.values() if status in (None, each.status))
    return sorted(wanted, key=lambda each: datetime.fromisoformat(each.started_at), reverse=True)[:limit]


async def list_thread(jalon: Connection, thread: str, status: str | None, limit: int | None) -> list[Listing]:
    """As their journals have them."""
    if (store := jalon.store) is None:
        raise JalonError("only the store knows a thread's runs: give the client the workers' `store`")
    return (
        await asyncio.to_thread(store.journal.in_thread, thread, status=status, limit=limit) if store.exists() else []
    )


async def recorded_listing(store: "Store | None", run: str) -> Listing | None:
    try:
        return await asyncio.to_thread(store.journal.listing, run) if store and store.exists() else None
    except StoreUnavailable:
        return None


def _executions(jalon: Connection, state: str, limit: int | None = None) -> AsyncIterator[WorkflowExecution]:
    types = ", ".join(f"'{name}'" for name in ROOT_TYPES)
    query = f"WorkflowType IN ({types}) AND ExecutionStatus {state}"
    return jalon.client.list_workflows(query, page_size=_PAGE, limit=limit)


async def terminated(jalon: Connection, store: "Store", among: Container[str] | None = None) -> AsyncIterator[Listing]:
    """The latest runs whose journals will never have an end."""
    async for execution in _executions(jalon, "= 'Terminated'", _PAGE):
        listing = await recorded_listing(store, execution.id) if among is None or execution.id in among else None
        if not listing or listing.root or listing.ended_at:
            continue
        latest = await jalon.client.get_workflow_handle(execution.id).describe()  # a reset terminates one too
        if latest.status == WorkflowExecutionStatus.TERMINATED and latest.close_time:
            yield listing.model_copy(
                update={"status": "failed", "gates": (), "waits": (), "ended_at": latest.close_time.isoformat()}
            )


async def _unrecorded(jalon: Connection, status: str | None, limit: int) -> dict[str, Listing]:
    still_open = jalon.store is not None or (status is not None and status not in FINAL)
    found: dict[str, Listing] = {}
    async for execution in _executions(jalon, "= 'Running'" if still_open else "!= 'ContinuedAsNew'"):
        ours = execution.task_queue == jalon.task_queue
        if jalon.store and not ours:  # it is in another store, if it is not in this one
            continue
        try:
            memo = await memo_of(execution) or Memo(status="planning")
        except JalonError:
            if ours:
                raise
            continue  # another application's, under its own codec
        if memo.root or await recorded_listing(jalon.store, execution.id):
            continue
        now = memo.status if memo.status in FINAL or not execution.close_time else "failed"
        if status in (None, now) and execution.id not in found:
            found[execution.id] = Listing(
                id=execution.id,
                kind=ROOT_TYPES[execution.workflow_type],
                agent=memo.agent,
                request=memo.request,
                status=now,
                started_at=execution.start_time.isoformat(),
                ended_at=execution.close_time and execution.close_time.isoformat(),
                gates=() if execution.close_time else tuple(gate.kind for gate in memo.gates),
                waits=() if execution.close_time else tuple(dict.fromkeys(wait.gist for wait in memo.waits)),
            )
        if len(found) >= limit:
            break
    return found
