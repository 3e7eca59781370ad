"""What models were asked can be read back."""

import asyncio
import sqlite3
from contextlib import closing

from jalon.starter.client.prompts import exchanges_of
from jalon.starter.testing import ScriptedModel, play
from tests.support.cli import cli

__all__ = ["cli"]


async def test_each_request_is_shown_and_each_message_is_stored_once(rehearse, cli, tmp_path):
    turns = [ScriptedModel.calling(("echo", {"value": number})) for number in range(2)]
    jalon = await rehearse(model=ScriptedModel(*turns, "Done\x1b[2J"), home=tmp_path / ".jalon")
    run = await jalon.start("Count for Zelda", planning="never")
    await play(run)

    shown = (await asyncio.to_thread(cli, "show", run.id, "--prompts", "--json")).json
    assert [[message["role"] for message in each["messages"]] for each in shown] == [
        ["user", *["model", "tool"] * turn] for turn in range(3)
    ]
    assert [each["reply"] for each in shown] == ['"echo"({"value": 0})', '"echo"({"value": 1})', "Done\x1b[2J"]
    assert "Zelda" in shown[2]["messages"][0]["text"] and shown[2]["system"]
    assert "echo" in [each["name"] for each in shown[2]["tools"]]

    text = (await asyncio.to_thread(cli, "show", run.id, "--prompts")).out
    assert (text.count("Zelda"), "all of request 2" in text, "\x1b" in text) == (1, True, False)
    with closing(sqlite3.connect(tmp_path / ".jalon/jalon.db")) as database:
        blobs = [blob for (blob,) in database.execute("SELECT data FROM jalon_values")]
    assert sum(blob.startswith(b'{"role":"user"') and b"Zelda" in blob for blob in blobs) == 1
    assert not any(b"Zelda" in blob for blob in blobs if blob.startswith(b'{"parts"'))
    assert "there is no run" in (await asyncio.to_thread(cli, "show", "absent", "--prompts", status=2)).err


async def test_a_rejected_reply_is_kept_with_its_faults_unless_prompts_are_not_kept(rehearse):
    found = {}
    for keep in (True, False):
        model = ScriptedModel("not JSON", {"answer": "Hello."})
        jalon = await rehearse(model=model, keep_prompts=keep)
        run = await jalon.start("Greet", planning="never", tool_calling="schema")
        await play(run)
        found[keep] = [(each.kept, each.reply, bool(each.faults)) for each in exchanges_of(jalon.store, run.id)]
    assert found[True] == [(True, "not JSON", True), (True, '{"answer":"Hello."}', False)]
    assert found[False] == [(False, None, True), (False, None, False)]
