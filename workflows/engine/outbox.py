"""Keeps the commands of one workflow task within one message. Past that, Temporal terminates the run."""

import asyncio

from temporalio import workflow

from ...core.base.limits import KB, MAX_PAYLOAD_BYTES, MESSAGE_BYTES
from .event_log import EventLog

_COMMAND_BYTES = 1 * KB
"""What a command takes beside its payloads."""
_SMALL_RESULT_BYTES = 72 * KB
"""A call's arguments and its output, both inline."""


class Outbox:
    """A replay may see other task boundaries. So bytes count as delivered only once a later command is answered."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._posted = 0
        self._delivered = 0
        self._reserved = 0
        """For the results of the local activities in flight, each of which becomes a command."""
        self._turn = asyncio.Lock()

    async def post(self, size: int) -> int:
        """Returns when a command of that size may be made, with the mark to give `answered`."""
        await self.make_room(size)
        self._posted += size + _COMMAND_BYTES
        return self._posted

    def answered(self, mark: int) -> None:
        self._delivered = max(self._delivered, mark)

    async def reserve(self) -> int:
        """Returns when a local activity may start, with the size that its result may have."""
        await self.make_room(_SMALL_RESULT_BYTES)
        room = MAX_PAYLOAD_BYTES if self._fits(MAX_PAYLOAD_BYTES) and not self._reserved else _SMALL_RESULT_BYTES
        self._reserved += room
        return room

    def release(self, room: int, used: int) -> None:
        self._reserved -= room
        self._posted += used + _COMMAND_BYTES

    async def make_room(self, size: int) -> None:
        async with self._turn:
            while not self._fits(size) and self._log.is_current("one-message-a-task"):
                if reserved := self._reserved:
                    await workflow.wait_condition(lambda held=reserved: self._reserved < held)
                else:
                    mark = self._posted
                    await workflow.sleep(0.001)  # which ends the task
                    self.answered(mark)

    def _fits(self, size: int) -> bool:
        waiting = self._posted - self._delivered + self._reserved
        return not waiting or waiting + size <= MESSAGE_BYTES
