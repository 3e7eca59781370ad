"""Signals from one run of a tree to another: in order, and with replies."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from temporalio import workflow
from temporalio.exceptions import FailureError

from ...core.tree.signals import TREE_SIGNAL, Body, TreeReply, TreeSignal
from ..engine.activity_runner import ActivityRunner


class SignalChannel:
    def __init__(self, activities: ActivityRunner, take: Callable[[TreeSignal], None]) -> None:
        """`take` gets the signals that a root sends to itself."""
        self._activities = activities
        self._log = activities.log
        self._take = take
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._awaited: dict[str, str] = {}
        """Who owes a reply to each request."""
        self._replies: dict[str, TreeReply] = {}
        self._lost: set[str] = set()
        """The signals that found no run to take them."""
        self._tasks: list[asyncio.Task[None]] = []
        self._crashed: asyncio.Task[None] | None = None
        self.unverified: list[list[bytes]] = []
        """The signals that have come, and whose senders Temporal has yet to name."""

    @property
    def idle(self) -> bool:
        """Everything sent has been delivered, and no task is under way."""
        while self._tasks and self._tasks[-1].done():
            self._tasks.pop().result()
        return not self._tasks

    def start_task(self, work: Coroutine[Any, Any, None]) -> None:
        """Work that the run does not end without."""
        self._tasks.append(task := asyncio.create_task(work))
        task.add_done_callback(self._note_crash)

    async def raise_crashes(self) -> None:
        """Or the run would wait in silence for what a task that has raised was to do."""
        await workflow.wait_condition(lambda: self._crashed is not None)
        assert self._crashed
        self._crashed.result()

    def _note_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self._crashed = self._crashed or task

    def send(self, to: str, body: Body, id: str | None = None) -> None:
        run = self._log.run
        signal = TreeSignal(origin=run.origin, sender=run.id, id=id or new_id(), body=body)
        if to == run.id:
            self._take(signal)
        else:
            self.start_task(self._deliver(to, signal))

    async def delivered(self, to: str) -> None:
        """Returns once all that was sent there so far has arrived."""
        await asyncio.sleep(0)  # what was only just sent has yet to take its place in the queue
        async with self._turns[to]:
            return

    async def ask(self, to: str, body: Body, unless: Callable[[], object], id: str | None = None) -> bool:
        """Whether a reply came, whose events are then recorded."""
        return await self.request(to, body, unless, id) is not None

    async def request(
        self, to: str, body: Body, unless: Callable[[], object], id: str | None = None
    ) -> TreeReply | None:
        """The reply, if one came."""
        request = id or new_id()
        self._awaited[request] = to
        self.send(to, body, request)
        await workflow.wait_condition(lambda: request not in self._awaited or request in self._lost or bool(unless()))
        self._awaited.pop(request, None)
        return self._replies.pop(request, None)

    def take_reply(self, signal: TreeSignal, reply: TreeReply) -> bool:
        """Whether it was awaited. Its events are recorded at once, ahead of anything that its sender did next."""
        if awaited := self._awaited.get(signal.id) == signal.sender:
            del self._awaited[signal.id]
            self._replies[signal.id] = reply
            self._log.record(*reply.events)
        return awaited

    async def _deliver(self, to: str, signal: TreeSignal) -> None:
        async with self._turns[to]:  # Temporal may deliver signals that are sent together in any order
            sent = await self._activities.fitted(signal)
            try:
                mark = await self._activities.outbox.post(len(sent.payload.data))
                await workflow.get_external_workflow_handle(to).signal(TREE_SIGNAL, sent)
                self._activities.outbox.answered(mark)
            except FailureError as error:
                self._lost.add(signal.id)
                if to == (run := self._log.run).root != run.id:
                    self._log.stop("failed", f'its root run "{to}" cannot be reached: {error.message}')


def new_id() -> str:
    return workflow.uuid4().hex[:12]
