"""Listing the open gates of all runs, from the store's index."""

import asyncio

from ...core.base.errors import JalonError
from ...core.journal.batches import GateListing
from .connection import Connection
from .listings import terminated


async def list_gates(jalon: Connection) -> list[GateListing]:
    if not (store := jalon.store):
        raise JalonError("open gates are listed from the store: give the client the workers' `store`")
    if not (gates := await asyncio.to_thread(store.gates.listings) if store.exists() else []):
        return []
    gone = {each.id async for each in terminated(jalon, store, among={gate.run for gate in gates})}
    return [gate for gate in gates if gate.run not in gone]
