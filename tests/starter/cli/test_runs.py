"""Starting, answering and looking at runs with no terminal, against a real server."""

import asyncio
import json
import shutil
import socket
from datetime import UTC, datetime
from pathlib import Path

from temporalio.client import Client

from jalon.activities.store.locks import Locks
from jalon.activities.store.store import Store
from jalon.core.config.settings import Agent
from jalon.core.coordination.keys import lock_digest
from jalon.core.journal.batches import Batch
from jalon.core.plans.cache import CachedPlan
from jalon.starter import Jalon
from jalon.starter.cli.commands import services
from jalon.starter.server import LocalServer
from jalon.worker import telemetry
from tests.support.events import approval, call, made, node, revision, started, state_of

NOTE = "id: n, tool: note, args: {text: one}"


def test_a_run_waits_with_status_3_and_the_suggested_command_finishes_it(cli, desk):
    waiting = cli("run", "--plan", desk.plan(NOTE), "--id", "first", status=3)
    assert (waiting.out, desk.ledger) == ("", [])
    assert "● n  note  WRITE" in waiting.err
    assert "first" in [run["id"] for run in cli("list", "--waiting", "--json").json]
    assert "Approve this plan?" in cli("show", "first").out

    assert 'no gate "stale"' in cli("approve", "first", "--gate", "stale", status=2).err
    suggested = next(row for row in waiting.err.splitlines() if "jalon approve" in row)
    assert cli(*suggested.split()[1:], "--by", "ada").out == "one\n"
    assert "already ended" in cli("approve", "first", status=2).err
    assert "Attached" in cli("run", "--plan", "plan.yaml", "--id", "first").err
    assert desk.ledger == ["one"]
    decisions = cli("show", "first", "--json").json["decisions"]
    assert [(each["status"], each["by"] == "ada") for each in decisions] == [("refused", False), ("accepted", True)]


def test_yes_approves_nothing_if_another_plan_waits_under_that_id(cli, desk):
    cli("run", "--plan", desk.plan(NOTE), "--id", "taken", status=3)
    other = desk.plan("id: n, tool: note, args: {text: two}", name="other.yaml")
    refused = cli("run", "--plan", other, "--id", "taken", "--yes", status=2).err
    assert "nothing was started or approved" in refused and "in its plan" in " ".join(refused.split())
    assert (cli("show", "taken", "--json").json["decisions"], desk.ledger) == ([], [])
    assert cli("run", "--plan", desk.plan(NOTE, name="copy.yaml"), "--id", "taken", "--yes").out == "one\n"


def test_watch_takes_up_an_approval_that_was_sent_while_no_worker_was_up(cli, desk, home):
    (gate,) = cli("run", "--plan", desk.plan(NOTE), "--id", "unheard", "--json", status=3).json["gates"]

    async def approve():
        client = await Client.connect(LocalServer(home).status().address)
        await client.get_workflow_handle("unheard").signal("approve", {"gate": gate["id"]})

    asyncio.run(approve())
    assert cli("watch", "unheard").out == "one\n"


def test_inputs_arrive_as_typed_and_stdout_holds_only_the_result(cli, desk):
    plan = desk.plan("id: l, tool: look, args: {text: '{{input.order}}', count: '{{input.n}}'}")
    done = cli("run", "-p", plan, "-i", "order=007", "-i", "n=3", "--context", "user=ada", "--yes", "--json")
    assert done.json["result"] == ["007", 3, {"user": "ada"}]
    assert done.json["decisions"][0]["automatic"]
    assert "noise from a tool" in done.err
    assert "noise from its child" in done.err


def test_yes_plan_stops_at_a_confirm_gate_where_calls_can_be_skipped(cli, desk):
    plan = desk.plan("id: p, tool: pay, for_each: [a, b, c], args: {text: '{{item}}'}")
    waiting = cli("run", "-p", plan, "--yes-plan", "--json", status=3).json
    assert [gate["kind"] for gate in waiting["gates"]] == ["confirm"]
    cli("approve", waiting["id"], "--skip", "p[0]", "--skip", "2")
    assert desk.ledger == ["b"]


def test_yes_answers_neither_a_question_nor_an_unknown_write(cli, desk):
    plan = desk.plan(
        "id: q, tool: ask_user, args: {question: 'Which?'}",
        "id: c, tool: crash, depends_on: q",
        "id: n, tool: note, args: {text: '{{q}} {{c.id}}'}",
    )
    assert "│ Which?" in cli("run", "-p", plan, "--id", "asks", "--yes", status=3).err
    assert "the line dropped" in cli("answer", "asks", "blue", "--yes", status=3).err
    cli("resolve", "asks", "--outcome", "done", "--output", '{"id": "007"}')
    assert desk.ledger == ["blue 007"]


def test_a_bad_edit_is_kept_and_leaves_the_gate_open_and_a_good_one_runs(cli, desk, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i.bak s/note/not/")
    monkeypatch.setattr("tempfile.tempdir", str(desk.folder))
    cli("run", "-p", desk.plan(NOTE), "--id", "edited", status=3)
    refused = cli("edit", "edited", status=2).err
    assert 'unknown tool "not"' in refused
    assert "tool: not\n" in Path(refused.split()[-1]).read_text()
    cli("edit", "edited", "-p", desk.plan("id: n, tool: note, args: {text: 1.10}"))
    assert desk.ledger == ["1.10"]


def test_pause_resume_and_cancel_with_undo(cli, desk):
    cli("run", "-p", desk.plan(NOTE, "id: p, tool: pay, args: {text: x}"), "--id", "held", "--yes-plan", status=3)
    assert "jalon resume held" in cli("pause", "held", status=3).err
    assert cli("resume", "held", "--json", status=3).json["status"] == "waiting"
    assert "Undone: n (note)" in cli("cancel", "held", "--undo", status=1).err
    assert desk.ledger == ["one", "undo one"]


def test_a_run_that_does_not_complete_exits_with_1(cli, desk):
    plan = desk.plan(NOTE, "id: r, tool: refuse, depends_on: n")
    failed = cli("run", "-p", plan, "--yes", "--on-failure", "undo", status=1)
    assert "│ not today" in failed.err
    assert desk.ledger == ["one", "undo one"]
    cli("run", "-p", plan, "--id", "unwanted", status=3)
    assert cli("reject", "unwanted", "--json", status=1).json["status"] == "rejected"


def test_a_detached_run_says_what_it_needs_and_watch_carries_it_on(cli, desk):
    detached = cli("run", "-p", desk.plan(NOTE), "--detach")
    assert "jalon worker" in detached.err
    cli("watch", detached.out.strip(), "--yes")
    assert desk.ledger == ["one"]


def test_on_another_server_a_missing_worker_is_named(cli, desk, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", cli("server", "start", "--json").json["address"])
    assert "no worker polls" in cli("run", "-p", desk.plan(NOTE), "--yes", status=2).err
    assert desk.ledger == []


def test_a_server_that_cannot_be_reached_is_named(cli, desk, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        assert "cannot reach Temporal" in cli("run", "-p", desk.plan(NOTE), status=2).err
        assert "only the store was read" in cli("list").err


def test_a_worker_waits_a_while_for_its_server(cli, desk, monkeypatch):
    connect, tries = Jalon.connect, []
    monkeypatch.setattr(Jalon, "connect", lambda project: tries.append(project) or connect(project))
    monkeypatch.setattr(services, "_PATIENCE_SECONDS", 1)
    monkeypatch.setattr(telemetry, "start_logging", lambda **_: False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        assert "TEMPORAL_ADDRESS (Connection refused)" in cli("worker", status=2).err
    assert len(tries) > 1


def test_a_bad_key_grant_or_address_is_named_before_a_run_starts(cli, desk, monkeypatch):
    written, run = Path("jalon.yaml").read_text(), ("run", "-p", desk.plan(NOTE))
    Path("jalon.yaml").write_text(f"{written}\nsigning_key: lost.pem")
    assert "cannot read the key" in cli(*run, status=2).err
    Path("jalon.yaml").write_text(written.replace("look", "lok"))
    assert 'agent "a": unknown tool "lok"' in cli(*run, status=2).err
    monkeypatch.setenv("TEMPORAL_ADDRESS", "http://127.0.0.1:1")
    assert "HOST:PORT" in cli(*run, status=2).err


def test_a_crew_given_as_a_plan_is_sent_to_its_command(cli):
    Path("crew.yaml").write_text("{goal: Go, agents: {a: {}}}")
    assert "`jalon crew crew.yaml`" in cli("run", "-p", "crew.yaml", status=2).err


def test_a_tool_that_raises_has_its_line_named(cli, desk):
    waiting = cli("run", "-p", desk.plan("id: c, tool: crash"), "--yes", status=3)
    assert "ConnectionError: the line dropped, at desk.py:" in waiting.err


def test_records_are_read_and_verified_with_no_server(cli, desk, home, monkeypatch):
    cli("run", "-p", desk.plan(NOTE), "--id", "kept", "--yes")
    shutil.copytree(home, "copy", ignore=shutil.ignore_patterns("server"))
    monkeypatch.setenv("JALON_HOME", "copy")
    assert cli("show", "kept", "--json").json["result"] == cli("watch", "kept").out.strip() == "one"
    assert "kept" in cli("list", "--status", "completed").out
    assert 'args={"text": "one"}' in cli("audit", "show", "kept").out
    assert cli("audit", "verify", "--json").json["ok"]
    assert cli("store", "prune", "--days", "0", "--json").json["values"] == 0
    assert not Path("copy/server").exists()

    Path("public.pem").write_text(cli("audit", "key").out)
    export = cli("audit", "export", "kept").out
    monkeypatch.setenv("JALON_HOME", "elsewhere")
    Path("kept.jsonl").write_text(export)
    cli("audit", "verify", "--file", "kept.jsonl", "--key", "public.pem")
    Path("kept.jsonl").write_text(export.replace('"text":"one"', '"text":"two"'))
    first_bad = next(json.loads(row)["seq"] for row in export.splitlines() if '"text":"one"' in row)
    assert f"entry {first_bad}:" in cli("audit", "verify", "--file", "kept.jsonl", "--key", "public.pem", status=1).out
    assert not Path("elsewhere").exists()


def test_a_sound_journal_that_breaks_a_guarantee_fails_verification(cli):
    pay, store = node("pay", "pay"), Store(None, Path(".jalon"))
    for run, version, approved in ("kept", 2, approval(run="kept")), ("broken", 2, ()), ("old", 1, ()):
        first = started(version=version).model_copy(update={"run": run})
        events = [event.model_dump(mode="json") for event in (first, revision(pay), *approved, made(call(pay)))]
        store.journal.append(Batch(listing=state_of(first).listing(), origin=run, start=0, events=events), run)
    store.close()
    assert "Every write was authorised" in cli("audit", "verify", "kept").out
    assert "Every write was authorised" not in cli("audit", "verify", "old").out
    assert "A guarantee was broken: pay was not approved" in cli("audit", "verify", "broken", status=1).out
    breach = {"guarantee": "authorised", "run": "broken", "detail": "pay was not approved"}
    runs = {
        each["run"]: (each["ok"], each["breaches"]) for each in cli("audit", "verify", "--json", status=1).json["runs"]
    }
    assert runs == {"kept": (True, []), "broken": (False, [breach]), "old": (True, None)}
    Path("broken.jsonl").write_text(cli("audit", "export", "broken").out)
    assert "pay was not approved" in cli("audit", "verify", "--file", "broken.jsonl", status=1).out


def test_the_cache_is_listed_evicted_and_cleared(cli):
    store = Store(None, Path(".jalon"))
    for request, when in (("old one", datetime(2020, 1, 1, tzinfo=UTC)), ("new one", datetime.now(UTC))):
        store.cache.put(CachedPlan.of(request, "a", Agent(), {}, request, {"steps": []}, when))
    store.close()
    assert cli("cache", "stats").out.startswith("2 plans · 0 hits")
    assert cli("cache", "evict", "--json").json == {"removed": 1}
    assert [row.endswith("new one") for row in cli("cache", "list").out.splitlines()] == [False, True]
    assert cli("cache", "clear").out == "Removed 1 cached plan.\n"


def test_a_run_takes_the_lock_that_it_is_given(cli, desk, monkeypatch):
    joined, join = [], Locks.join
    monkeypatch.setattr(Locks, "join", lambda self, *args: (joined.append(args), join(self, *args)))
    cli("run", "--plan", desk.plan(NOTE), "--id", "locked", "--lock", "production", "--yes")
    assert set(joined) == {(lock_digest("production"), "locked")}
