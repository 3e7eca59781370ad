"""A worker of Jalon's own, for a project."""

import asyncio
import gc
import signal
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker

from ..activities.runtime.context import blocking
from .configuration import Project
from .plugin import JalonPlugin
from .schedules import keep_in_step

GRACE = timedelta(seconds=30)
"""For reads and model calls to finish when the worker stops. A write is waited for however long it takes."""


@asynccontextmanager
async def working(client: Client, task_queue: str, plugin: JalonPlugin) -> AsyncGenerator[Worker]:
    # A store or a key that cannot be used should stop the worker, not each of its runs.
    await blocking(plugin.store.open)
    await blocking(plugin.store.keys.public_pem)
    async with Worker(client, task_queue=task_queue, plugins=[plugin], graceful_shutdown_timeout=GRACE) as worker:
        yield worker


async def serve(client: Client, project: Project) -> None:
    """Works until SIGINT or SIGTERM. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signals = (signal.SIGINT, signal.SIGTERM)
    for number in signals:
        loop.add_signal_handler(number, stop.set)
    plugin, task_queue = JalonPlugin.from_config(project, keeps_schedules=False), project.configuration.task_queue
    await keep_in_step(
        client, task_queue, plugin.resources, plugin.schedules
    )  # here, so that a bad one stops the worker
    gc.freeze()  # or each full collection would stop every run to go through all that is imported
    async with working(client, task_queue, plugin):
        await stop.wait()
        for number in signals:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
