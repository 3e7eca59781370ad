"""A container's health check, `python -m jalon.starter.health`: whether a worker on this host is asking for work."""

import asyncio
import socket
import sys

from temporalio.service import RPCError

from ..core.base.errors import JalonError
from .client.jalon import Jalon


async def fault() -> str | None:
    host = socket.gethostname()
    try:
        jalon = await Jalon.connect()
        return None if await jalon.has_worker(host) else f'no worker on {host} polls "{jalon.task_queue}"'
    except (JalonError, RPCError) as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(asyncio.run(fault()))
