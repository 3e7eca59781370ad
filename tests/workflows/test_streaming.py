"""A run's stream: the answer's text as it is written, and what becomes of it."""

import asyncio

import pytest
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.function import FunctionModel

from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel
from tests.support.bank import plan, step


class Typist(FunctionModel):
    """Streams what a test puts in `pieces`. None ends a reply."""

    def __init__(self):
        super().__init__(stream_function=self._type)
        self.pieces = asyncio.Queue()

    def put(self, *pieces):
        for piece in pieces:
            self.pieces.put_nowait(piece)

    async def _type(self, messages, info):
        while (piece := await self.pieces.get()) is not None:
            if isinstance(piece, Exception):
                raise piece
            yield piece


async def words(run):
    async for update in run.stream():
        if update.type != "event":
            yield update.text or update.type


async def test_another_client_reads_the_answer_as_it_is_written_and_nothing_keeps_a_draft(rehearse):
    jalon = await rehearse(model=(model := Typist()))
    run = await jalon.start("Greet", planning="never", stream=True)
    heard = words(Jalon(jalon.client, store=jalon.store).get(run.id))
    model.put("False start")
    assert await anext(heard) == "False start"
    model.put(ModelHTTPError(503, "typist"))
    assert await anext(heard) == "restart"
    model.put("Hello ")
    assert await anext(heard) == "Hello"
    model.put("there", None)
    assert [each async for each in heard] == [" there", "end"]

    assert (await run.result()).result == "Hello there" and jalon.store.drafts.get(run.id) is None
    history = await jalon.client.get_workflow_handle(run.id).fetch_history()
    recorded = b"".join(event.SerializeToString() for event in history.events)
    assert b"Hello there" in recorded and b"False start" not in recorded
    assert "False start" not in "".join(jalon.store.journal.export(run.id))


async def test_only_the_answer_is_streamed_of_a_turn_in_json(rehearse):
    jalon = await rehearse(model=(model := Typist()))
    heard = words(await jalon.start("Greet", planning="never", stream=True, tool_calling="schema"))
    model.put('{"calls": [], "answer": "Say \\"hi')
    assert await anext(heard) == 'Say "hi'
    model.put('\\""}', None)
    assert [each async for each in heard] == ['"', "end"]


async def test_a_cancelled_run_takes_its_draft_back(rehearse):
    jalon = await rehearse(model=(model := Typist()))
    heard = words(run := await jalon.start("Greet", planning="never", stream=True))
    model.put("Hel")
    assert await anext(heard) == "Hel"
    await run.cancel()
    assert [each async for each in heard] == ["restart", "end"] and jalon.store.drafts.get(run.id) is None


@pytest.mark.parametrize(("stream", "with_store"), [(True, True), (False, True), (True, False)])
async def test_a_stream_has_the_gate_the_answer_and_the_journal(rehearse, stream, with_store):
    model = ScriptedModel({"possible": True, **plan(step("s1", "pay", to="ann"))}, "Ann is paid.")
    jalon = await rehearse(model=model)
    run = await jalon.start("Pay Ann", planning="always", answer=True, stream=stream)
    updates = []
    async for update in (run if with_store else Jalon(jalon.client).get(run.id)).stream():
        updates.append(update)
        if update.gate:
            await run.approve(update.gate.id)
    assert [each.gate.writes for each in updates if each.gate] == [("s1",)]
    assert "".join(each.text or "" for each in updates) == updates[-1].report.answer == "Ann is paid."
    assert [each.event for each in updates if each.event] == (jalon.store.journal.events(run.id) if with_store else [])
