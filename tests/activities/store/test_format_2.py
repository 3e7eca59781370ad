"""Each way to doctor a journal of format 2, whose 6 entries came in commits of 1-3, 4 and 5-6."""

import json

import pytest

from jalon.activities.store.encoding import Encoding
from jalon.activities.store.journal import Journal
from jalon.activities.store.keys import SigningKey
from jalon.core.base.errors import JalonError
from jalon.core.journal.hash_chain import Entry, salted_digest
from tests.activities.store.batches import append, told, verify
from tests.activities.store.test_tampering import EVENTS, move, of_entry_4
from tests.support.format_1 import write_format_1
from tests.support.host import Cipher


@pytest.fixture
def url(tmp_path):
    """What differs on PostgreSQL is in the other files."""
    return str(tmp_path / "jalon.db")


def write(store):
    for stop in (3, 4, 6):
        append(store, EVENTS[:stop])
    assert verify(store).complete


def cut(after):
    return f"DELETE FROM jalon_entries WHERE seq > {after}"


def mend(last):
    of_last = f"(SELECT hash FROM jalon_entries WHERE seq = {last})"
    return f"UPDATE jalon_runs SET entries = {last}, events = {last}, hash = {of_last}"


def copy(seq, to):
    columns = "position, event, prev, hash, key, signature, summary"
    return f"INSERT INTO jalon_entries SELECT run, {to}, {columns} FROM jalon_entries WHERE seq = {seq}"


def change(seq, setting):
    return f"UPDATE jalon_entries SET {setting} WHERE seq = {seq}"


DOCTORED = {
    "data edited": (2, "digest", change(2, "event = replace(event, 'event 1', 'event 9')")),
    "data swapped": (2, "digest", change(2, of_entry_4("event"))),
    "data removed": (2, "no signed entry says", change(2, "event = ''")),
    "salt removed": (2, "digest", change(2, "event = json_extract(event, '$[1]')")),
    "summary edited": (2, "edited", change(2, "summary = replace(summary, 'told', 'warned')")),
    "summary removed": (2, "cannot be read", change(2, "summary = NULL")),
    "garbled": (2, "cannot be read", change(2, "event = '{'")),
    "removed": (2, "removed", "DELETE FROM jalon_entries WHERE seq = 2"),
    "removed and renumbered": (5, "moved", "DELETE FROM jalon_entries WHERE seq = 5", move(6, 5)),
    "inserted": (5, "inserted", move(6, 7), move(5, 6), copy(2, 5)),
    "inserted last": (7, "inserted", copy(2, 7)),
    "reordered": (1, "moved", move(1, 99), move(2, 1), move(99, 2)),
    "repositioned": (4, "moved", change(4, "position = 0")),
    "tail cut": (5, "tail was cut", cut(4)),
    "tail and head cut": (5, "head is missing", cut(4), "DELETE FROM jalon_runs"),
    "cut after a commit, and head mended": (5, "token", cut(4), mend(4)),
    "cut within a commit, and head mended": (6, "no signed entry", cut(5), mend(5)),
    "cut, and signature lent to the head": (
        5,
        "head does not match its signature",
        cut(4),
        f"{mend(4)}, token = NULL, {of_entry_4('signature')}, {of_entry_4('key')}",
    ),
    "token removed": (7, "head is not signed", "UPDATE jalon_runs SET token = NULL"),
    "head given a signature": (7, "not its own", f"UPDATE jalon_runs SET {of_entry_4('signature')}"),
    "unsigned": (1, "not signed", "UPDATE jalon_entries SET signature = ''"),
    "signature borrowed": (5, "its signature", change(6, of_entry_4("signature"))),
    "signature added": (2, "not its own", change(2, of_entry_4("signature"))),
    "key changed": (1, "hold together", change(2, "key = 'another'")),
}


@pytest.mark.parametrize("case", DOCTORED)
def test_the_first_bad_entry_is_named_in_the_store_and_in_its_export(store, sql, case):
    first_bad, problem, *statements = DOCTORED[case]
    write(store)
    sql(*statements)
    verification = verify(store)
    assert (verification.ok, verification.complete, verification.first_bad) == (False, False, first_bad)
    assert problem in verification.problem
    assert Journal.verify_lines(store.journal.export("run"), store.keys.trusted()) == verification


def forged(record, **changes):
    """With other data, and all that needs no key made again."""
    event = record["event"] | {"text": "forged"}
    summary = {"facts": record["summary"]["facts"], "digest": salted_digest(record["salt"], event)}
    entry = Entry(**record | {"event": event, "summary": summary, "signature": ""} | changes)
    return entry.model_dump() | {"hash": entry.expected_hash()}


def test_data_that_is_forged_with_its_hashes_breaks_its_commit(store):
    write(store)
    records = [*map(json.loads, store.journal.export("run"))]

    def check():
        return str(Journal.verify_lines(map(json.dumps, records), store.keys.trusted()))

    records[4] = forged(records[4])
    assert check() == "entry 5: its commit does not hold together"
    records[5]["prev"] = records[4]["hash"]
    records[5]["hash"] = Entry(**records[5]).expected_hash()
    assert check() == "entry 5: its commit does not match its signature"


def test_a_workers_next_signature_does_not_cover_an_entry_that_was_slipped_in(store, sql):
    append(store, told(0, 1))
    first = json.loads(next(store.journal.export("run")))
    fake = forged(first, seq=2, position=1, prev=first["hash"])
    data, summary = json.dumps([fake["salt"], fake["event"]]), json.dumps(fake["summary"]).replace(":", r"\:")
    row = f"'run', 2, 1, '{data}', '{fake['prev']}', '{fake['hash']}', '{fake['key']}', '', '{summary}'"
    sql(f"INSERT INTO jalon_entries VALUES ({row})", mend(2))
    append(store, told(2, 3), 2)
    assert str(verify(store)) == "entry 2: it is not signed"


def test_a_commit_is_signed_once_and_equal_events_have_different_digests(store, monkeypatch):
    signed, sign = [], SigningKey.sign
    monkeypatch.setattr(SigningKey, "sign", lambda key, message: signed.append(message) or sign(key, message))
    append(store, told(0, 1) * 5)
    assert len(signed) == 1
    assert len({entry.summary["digest"] for entry in store.journal.entries("run")}) == 5


def test_a_run_that_began_in_format_1_goes_on(store, sql):
    write_format_1(store, EVENTS[:3])
    append(store, EVENTS)
    assert [entry.summary is None for entry in store.journal.entries("run")] == [True] * 3 + [False] * 3
    assert (store.journal.events("run"), verify(store).complete) == (EVENTS, True)
    sql(cut(3), mend(3))
    assert verify(store).first_bad == 4


def test_without_the_codec_the_chain_is_verified_and_the_data_is_said_not_to_be(store, connect, sql):
    append(store, EVENTS[:2])
    store.values.encoding = Encoding(Cipher)
    append(store, EVENTS)
    assert (store.journal.events("run"), str(verify(store))) == (EVENTS, "6 entries verified; the run has ended")
    assert Journal.verify_lines(store.journal.export("run"), store.keys.trusted()).complete

    keyless = connect()
    assert (verify(keyless).ok, verify(keyless).unchecked) == (True, 4)
    assert "the data of 4 was not checked" in str(verify(keyless))
    with pytest.raises(JalonError, match="set `codec`"):
        list(keyless.journal.export("run"))
    sql(change(5, "event = 'encoded:AAAA'"))
    assert (verify(store).first_bad, "cannot decode" in verify(store).problem) == (5, True)
    sql(change(2, of_entry_4("event")))  # plain data cannot be passed off as encoded
    assert verify(keyless).first_bad == 2
