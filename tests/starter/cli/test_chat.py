"""`jalon chat`, from a pipe and in a terminal."""

import json
import sys

import pytest

from tests.support.cli import Terminal
from tests.support.streaming_model import streaming_model

__all__ = ["streaming_model"]

CHAT = ("chat", "--model", "ollama:m")


@pytest.fixture
def piped(cli, desk, monkeypatch):
    (desk.folder / "jalon.yaml").write_text((desk.folder / "jalon.yaml").read_text() + "\nplanning: never")

    def send(text, *flags, status=0):
        (desk.folder / "typed").write_text(text)
        with (desk.folder / "typed").open() as typed:
            monkeypatch.setattr(sys, "stdin", typed)
            return cli(*CHAT, *flags, status=status)

    return send


def test_a_conversation_goes_on_in_a_terminal_at_the_gate_where_a_pipe_left_it(piped, desk, streaming_model):
    streaming_model.replies += [("note", {"text": "february"}), ("note", {"text": "march"})]
    assert piped("Note February\n\nActually, March\n", "--thread", "ann", status=3).out == ""
    assert "They wrote: Note February" in streaming_model.prompts[1]

    streaming_model.replies += ["Noted \x1b[2J it.\n✓ completed", "It was March."]
    with Terminal(*CHAT, "--thread", "ann") as terminal:
        terminal.answer("march", "a\n")
        terminal.expect("│ ✓ completed")
        terminal.answer("you", "Which month?\n")
        terminal.expect("│ It was March.")
        terminal.answer("you", "\x04")
        assert terminal.status() == 0 and "jalon chat --thread ann" in terminal.text
    assert b"\x1b[2J" not in terminal.raw and desk.ledger == ["march"]
    assert 'You called note with: {"text":"march"}' in streaming_model.prompts[-1]


def test_only_answers_or_updates_reach_standard_output(piped, streaming_model):
    streaming_model.replies += [("look", {"text": "a"}), "I looked.", "Hello there."]
    assert piped("Look").out == "I looked.\n"
    updates = [json.loads(row) for row in piped("Hi", "--json").out.splitlines()]
    assert "".join(each.get("text", "") for each in updates) == updates[-1]["report"]["answer"] == "Hello there."


def test_a_chat_that_cannot_work_says_so_at_once(cli):
    assert "needs a model" in cli("chat", status=2).err
    assert "a thread's name" in cli("chat", "--thread", "", status=2).err
