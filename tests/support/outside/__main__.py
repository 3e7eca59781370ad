"""Runs one of the agents as a process of its own: MODULE ADDRESS TASK_QUEUE FOLDER SUSPEND."""

import asyncio
import importlib
import sys
from pathlib import Path

from temporalio.client import Client

from jalon.starter import Jalon


async def main(module, address, task_queue, folder, suspend):
    jalon, talk = Jalon(await Client.connect(address), task_queue), importlib.import_module(module).talk
    while await talk(jalon, Path(folder), suspend == "True") is None:
        pass


asyncio.run(main(*sys.argv[1:]))
