"""What erasing removes from the store, and what it must leave."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from jalon.activities.store import erasure, schema
from jalon.activities.store.errors import RunErased
from jalon.activities.store.journal import Journal
from jalon.activities.store.store import Store
from jalon.activities.tools.files.records import remove_records
from jalon.core.base.errors import JalonError
from jalon.starter.client.records import Records
from tests.activities.store.batches import AT, append, told, verify
from tests.released.workspace import unpack_store
from tests.support.format_1 import write_format_1


def erase(store, *runs):
    store.erasure.erase(runs, "ann")
    store.erasure.finish(runs)


def begin(store, run, days_ago=0, retry=None, subject=None, **listed):
    started = {
        "type": "started",
        "at": AT,
        "retry": retry and {"run": retry},
        "setup": {"options": {"subject": subject}},
    }
    append(store, [started], run=run, ended_at=(datetime.now(UTC) - timedelta(days_ago)).isoformat(), **listed)


def test_every_table_has_its_place_in_an_erasure():
    cleared = {statement.table for statement in erasure.CLEARING} | {
        schema.runs,
        schema.values,
        schema.holds,
        schema.plans,
    }
    assert {*schema.metadata.tables.values()} == cleared | {*erasure.OF_NO_RUN, *erasure.KEPT}


def test_an_erased_journal_verifies_says_so_and_takes_no_more_events(store, sql):
    append(store, told(0, 3, "Zelda"), request="Zelda")
    for _ in range(2):
        erase(store, "run")
    assert str(verify(store)) == "4 entries verified; the run was erased"
    export = list(store.journal.export("run"))
    assert Journal.verify_lines(export, store.keys.trusted()) == verify(store)
    assert [json.loads(line)["event"] for line in export[:3]] == [{"type": "told", "at": AT}] * 3
    assert (json.loads(export[3])["event"]["by"], store.journal.listings()) == ("ann", [])
    for refused in (lambda: append(store, told(0, 4)), lambda: Records(store).report("run")):
        with pytest.raises(RunErased):
            refused()
    assert not Journal.verify_lines([export[0].replace("told", "ended", 1), *export[1:]], store.keys.trusted()).ok
    sql("DELETE FROM jalon_entries WHERE seq = 4")
    assert not verify(store).ok


def test_a_value_goes_with_the_last_run_that_holds_it(store):
    for run in ("one", "two"):
        begin(store, run)
        store.values.put(run, {run: b"1", "both": b"22"})
    store.values.prune(timedelta(0))
    going = store.erasure.preview(["one"])
    assert (going.values, going.bytes, [(each.digest, each.held_by) for each in going.shared]) == (
        1,
        1,
        [("both", "two")],
    )
    erase(store, "one")
    assert {*store.values.get(["one", "two", "both"])} == {"two", "both"}
    erase(store, "two")
    assert store.values.get(["one", "two", "both"]) == {}


def test_an_unfinished_write_keeps_its_claim_and_a_call_counts_while_its_thread_lasts(store):
    for run in ("one", "two"):
        begin(store, run, thread="chat")
        store.counted_calls.count(" thread chat", "pay", (run, 0, "a"), {-1: f"digest of {run}"})
    for state in ("done", "ended"):
        store.claims.claim(state, run="one", attempt=1, fingerprint=state, owner="me", position=1)
        store.claims.record(state, 1, state, {"to": "Zelda"})
    erase(store, "one")
    assert (store.claims.get("done"), store.claims.get("ended").state, store.claims.get("ended").outcome) == (
        None,
        "ended",
        None,
    )
    assert [*store.counted_calls.of(" thread chat", "pay").values()] == ["", "digest of two"]
    erase(store, "two")
    assert store.counted_calls.of(" thread chat", "pay") == {}


def test_runs_are_found_with_their_children_and_retries(store):
    begin(store, "a", 9, subject="zelda")
    begin(store, "a/1", 9, root="a")
    begin(store, "a-retry-1", 2, retry="a")
    begin(store, "b", 9, thread="chat", subject="link")
    begin(store, "b-retry-1", 1)  # only by name

    def runs(families):
        return [family.runs for family in families]

    assert runs(store.finder.by_id(["a"])) == runs(store.finder.by_subject("zelda")) == [["a", "a/1", "a-retry-1"]]
    assert runs(store.finder.by_thread("chat")) == runs(store.finder.by_age(timedelta(5))) == [["b"]]
    for run, words in (("a/1", 'erase "a"'), ("c", "has no run")):
        with pytest.raises(JalonError, match=words):
            store.finder.by_id([run])


def test_a_journal_that_began_in_format_1_is_removed_whole(store):
    write_format_1(store, told(0, 2, "Zelda"))
    append(store, told(2, 3), 2)
    assert store.erasure.preview(["run"]).removed_whole == ("run",)
    last = list(store.journal.entries("run"))[-1]
    erase(store, "run")
    (entry,) = store.journal.entries("run")
    assert (entry.event["removed"], verify(store).erased) == ({"entries": 3, "hash": last.hash}, True)


def test_erasing_needs_the_workers_key(store, connect, tmp_path):
    begin(store, "run")
    with pytest.raises(JalonError, match="signing_key"):
        connect(home=tmp_path / "elsewhere").erasure.erase(["run"])


def test_erasing_a_released_run_leaves_the_others_whole(tmp_path):
    store = Store(None, unpack_store(tmp_path) / ".jalon")
    store.keys.public_pem()  # the released folder has only the public key
    others = [each.id for each in store.journal.listings() if each.id != "crew"]
    before = [Records(store).report(run) for run in others]
    (family,) = store.finder.by_id(["crew"])
    going = store.erasure.preview(family.runs)
    assert going.values and going.shared and going.removed_whole == going.runs
    erase(store, *family.runs)
    assert [Records(store).report(run) for run in others] == before
    assert all(verify(store, run).ok for run in store.journal.run_ids())
    store.close()


def test_pruning_frees_the_undo_records_that_no_open_or_recent_run_can_need(store, tmp_path):
    begin(store, "old", 9)
    begin(store, "recent", 1)
    (folder := tmp_path / "files").mkdir()
    began = datetime.fromisoformat(AT).timestamp()
    records = {"old": ("old", 0), "recent": ("recent", 0), "earlier": (None, began - 1), "later": (None, began + 1)}
    for name, (run, at) in records.items():
        (folder / f"{name}.former").write_text("Zelda")
        (folder / f"{name}.json").write_text(json.dumps({"run": run}))
        os.utime(folder / f"{name}.json", (at, at))
    assert remove_records(tmp_path, store.values.is_done_with(timedelta(5))) == 2
    assert {file.stem for file in folder.glob("*.*")} == {"recent", "later"}
