"""Signals from one run of a tree to another: in order, and with replies."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from temporalio import workflow
from temporalio.exceptions import FailureError

from ...core.crews.notes import NOTE, Body, Note, Reply
from ..chronicle import Chronicle
from ..dispatch import payload


class Line:
    def __init__(self, chronicle: Chronicle, take: Callable[[Note], None]) -> None:
        """`take` gets the notes that a root sends to itself."""
        self._chronicle = chronicle
        self._take = take
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._awaited: dict[str, str] = {}
        """Who owes a reply to each request."""
        self._lost: set[str] = set()
        """The notes that found no run to take them."""
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def quiet(self) -> bool:
        """Everything sent has been delivered, and no errand is under way."""
        while self._tasks and self._tasks[-1].done():
            self._tasks.pop().result()
        return not self._tasks

    def errand(self, work: Coroutine[Any, Any, None]) -> None:
        """Work that the run does not end without."""
        self._tasks.append(asyncio.create_task(work))

    def send(self, to: str, body: Body, id: str | None = None) -> None:
        run = self._chronicle.run
        note = Note(origin=run.origin, sender=run.id, id=id or new_id(), body=body)
        if to == run.id:
            self._take(note)
        else:
            self.errand(self._deliver(to, note))

    async def delivered(self, to: str) -> None:
        """Returns once all that was sent there so far has arrived."""
        await asyncio.sleep(0)  # what was only just sent has yet to take its place in the queue
        async with self._turns[to]:
            return

    async def ask(self, to: str, body: Body, unless: Callable[[], object], id: str | None = None) -> bool:
        """Whether a reply came, whose events are then recorded."""
        request = id or new_id()
        self._awaited[request] = to
        self.send(to, body, request)
        await workflow.wait_condition(lambda: request not in self._awaited or request in self._lost or bool(unless()))
        return self._awaited.pop(request, None) is None

    def hear(self, note: Note, reply: Reply) -> bool:
        """Whether it was awaited. Its events are recorded at once, ahead of anything that its sender did next."""
        if awaited := self._awaited.get(note.id) == note.sender:
            del self._awaited[note.id]
            self._chronicle.record(*reply.events)
        return awaited

    async def _deliver(self, to: str, note: Note) -> None:
        async with self._turns[to]:  # Temporal may deliver signals that are sent together in any order
            try:
                await workflow.get_external_workflow_handle(to).signal(NOTE, payload(note))
            except FailureError as error:
                self._lost.add(note.id)
                if to == (run := self._chronicle.run).root != run.id:
                    self._chronicle.stop("failed", f'its root run "{to}" cannot be reached: {error.message}')


def new_id() -> str:
    return workflow.uuid4().hex[:12]
