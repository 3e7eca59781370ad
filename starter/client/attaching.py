"""Whether the run that already has an id was asked for the same work."""

import asyncio
import json
from contextlib import suppress

from temporalio.service import RPCError, RPCStatusCode

from ...activities.store.errors import StoreUnavailable
from ...core.base.data import Json
from ...core.base.paths import has, members
from ...core.contracts.workflows import Request
from ...core.runs.requests import differences, digests_of
from .connection import Connection


async def differences_from(connection: Connection, run: str, request: Request) -> tuple[str, ...]:
    """The parts in which the two differ. None are found in a run of version 1 that Temporal has forgotten."""
    theirs = await _from_journal(connection, run) or await _from_history(connection, run)
    return differences(digests_of(request), theirs) if theirs else ()


async def _from_journal(connection: Connection, run: str) -> dict[str, str] | None:
    with suppress(StoreUnavailable):
        if (store := connection.store) and store.exists():
            return next((each.get("given") for each in await asyncio.to_thread(store.journal.events, run, 0, 1)), None)
    return None


async def _from_history(connection: Connection, run: str) -> dict[str, str] | None:
    client, store = connection.client, connection.store
    try:
        first = (await client.get_workflow_handle(run).describe()).raw_info.first_run_id
        event = await anext(client.get_workflow_handle(run, run_id=first).fetch_history_events(page_size=1))
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise
    given: Json = (
        await client.data_converter.decode(event.workflow_execution_started_event_attributes.input.payloads) or [""]
    )[0]
    if has(given, "stored"):
        blobs = await asyncio.to_thread(store.values.get, [given["stored"]["digest"]]) if store else {}
        given = json.loads(next(iter(blobs.values()), b"{}"))
    return digests_of(
        {"request": given} if isinstance(given, str) else {str(key): part for key, part in members(given)}
    )
