"""The command as a real process: its prompt, its editor, and signals."""

import signal
import subprocess
import sys

import pytest

from tests.support.cli import PROGRAM, Terminal, wait_for

MENU = "[q]uit"
EDITOR = """
import pathlib, sys
file = pathlib.Path(sys.argv[1])
text = file.read_text()
mistake = text.replace("tool: note", "tool: noet").replace("text: one", "text: two")
file.write_text(text.replace("noet", "note") if "noet" in text else mistake)
"""


def test_a_person_edits_twice_skips_a_call_and_answers(cli, desk):
    (desk.folder / "editor.py").write_text(EDITOR)
    plan = desk.plan(
        "id: n, tool: note, args: {text: one}",
        'id: p, tool: pay, for_each: [a, "\\e]0;[red]\\u202e"], args: {text: "{{item}}"}, depends_on: n',
        "id: q, tool: ask_user, args: {question: 'Which?'}, depends_on: p",
    )
    with Terminal("run", "-p", plan, EDITOR=f"{sys.executable} editor.py") as terminal:
        terminal.answer(MENU, "\n")
        terminal.answer(MENU, "e\n")
        terminal.expect('unknown tool "noet"')
        terminal.answer(MENU, "e\n")
        terminal.expect(r'text: "\u001b]0;[red]\u202e"')
        terminal.answer(MENU, "s\n")
        terminal.answer("Calls to skip", "p[1]\n")
        terminal.answer(MENU, "a\n")
        terminal.answer("Your answer", "bleu é\n")
        assert terminal.status() == 0
    assert terminal.text.endswith("bleu é\n")
    assert b"\x1b]" not in terminal.raw
    assert desk.ledger == ["two", "a"]


def test_a_gate_answered_elsewhere_ends_the_prompt_and_ctrl_d_leaves_the_next_waiting(cli, desk):
    plan = desk.plan("id: n, tool: note, args: {text: one}", "id: p, tool: pay, args: {text: two}")
    with Terminal("run", "-p", plan, "--id", "shared") as terminal:
        terminal.answer(MENU, "a")  # half typed, and it must not answer the next gate
        cli("approve", "shared", "--by", "ada", "--detach")  # this hosts no worker, so the prompting one does the work
        terminal.expect("by ada")
        terminal.answer(MENU, "\n")
        terminal.answer(MENU, "\x04")
        assert terminal.status() == 3
    assert desk.ledger == ["one"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_lets_the_write_finish_and_the_run_goes_on_later(cli, desk, number):
    plan = desk.plan("id: s, tool: slow", "id: n, tool: note, args: {text: after}")
    with Terminal("run", "-p", plan, "--id", number.name, "--yes") as terminal:
        terminal.expect("▸ s  slow  running")
        wait_for((desk.folder / "started").exists)
        terminal.process.send_signal(number)
        terminal.expect("under way finish")
        (desk.folder / "released").touch()
        assert terminal.status() == 128 + number
    assert desk.ledger[0] == "slow"
    cli("watch", number.name)
    assert desk.ledger == ["slow", "after"]


def test_a_worker_serves_another_server_and_imports_no_model_library(cli, desk, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", cli("server", "start", "--json").json["address"])
    log = desk.folder / "worker.log"
    with (
        log.open("w") as file,
        subprocess.Popen([sys.executable, "-Ximporttime", PROGRAM, "worker"], stderr=file) as worker,
    ):
        try:
            wait_for(lambda: "task queue" in log.read_text())
            cli("run", "-p", desk.plan("id: n, tool: note, args: {text: one}"), "--yes")
        finally:
            worker.terminate()
    assert (worker.returncode, desk.ledger) == (0, ["one"])
    assert "temporalio.worker" in log.read_text()
    assert "pydantic_ai" not in log.read_text()
