"""Each way to doctor 6 entries of format 1, in the database or in an export, and the entry that is named."""

import json

import pytest

from jalon.activities.store.audit import verify_run
from jalon.activities.store.journal import Journal
from jalon.activities.store.keys import load_public_keys
from jalon.activities.store.store import Store
from jalon.core.base.errors import JalonError
from jalon.core.base.values import Value
from jalon.core.journal.hash_chain import Entry
from tests.activities.store.batches import AT, append, told, verify
from tests.support.format_1 import write_format_1

EVENTS = [*told(0, 5), {"type": "ended", "at": AT}]
CUT = "DELETE FROM jalon_entries WHERE seq > 4"


def move(seq, to):
    return f"UPDATE jalon_entries SET seq = {to} WHERE seq = {seq}"


def copy(seq, to):
    columns = "position, event, prev, hash, key, signature, summary"
    return f"INSERT INTO jalon_entries SELECT run, {to}, {columns} FROM jalon_entries WHERE seq = {seq}"


def of_entry_4(column):
    return f"{column} = (SELECT {column} FROM jalon_entries WHERE seq = 4)"


IN_THE_DATABASE = {
    "edited": (3, "edited", "UPDATE jalon_entries SET event = replace(event, 'event 2', 'event 9')"),
    "garbled": (3, "cannot be read", "UPDATE jalon_entries SET event = '{' WHERE seq = 3"),
    "removed": (3, "removed", "DELETE FROM jalon_entries WHERE seq = 3"),
    "first removed": (1, "removed", "DELETE FROM jalon_entries WHERE seq = 1"),
    "removed and renumbered": (5, "moved", "DELETE FROM jalon_entries WHERE seq = 5", move(6, 5)),
    "inserted": (5, "inserted", move(6, 7), move(5, 6), copy(2, 5)),
    "inserted first": (1, "inserted", copy(2, 0)),
    "inserted last": (7, "inserted", copy(2, 7)),
    "reordered": (2, "moved", move(2, 99), move(3, 2), move(99, 3)),
    "repositioned": (4, "moved", "UPDATE jalon_entries SET position = 0 WHERE seq = 4"),
    "tail cut": (5, "tail was cut", CUT),
    "tail and head cut": (5, "head is missing", CUT, "DELETE FROM jalon_runs"),
    "tail cut and head mended": (
        5,
        "head does not match its signature",
        CUT,
        f"UPDATE jalon_runs SET entries = 4, events = 4, {of_entry_4('hash')}, {of_entry_4('signature')}",
    ),
    "emptied": (1, "missing", "DELETE FROM jalon_entries"),
    "unsigned": (1, "not signed", "UPDATE jalon_entries SET signature = '', key = ''"),
    "head unsigned": (7, "head is not signed", "UPDATE jalon_runs SET signature = ''"),
    "signature borrowed": (2, "its signature", f"UPDATE jalon_entries SET {of_entry_4('signature')} WHERE seq = 2"),
    "signature garbled": (2, "its signature", "UPDATE jalon_entries SET signature = 'é' WHERE seq = 2"),
}


@pytest.mark.parametrize("case", IN_THE_DATABASE)
def test_the_first_bad_entry_is_named_in_the_store_and_in_its_export(store, sql, case):
    first_bad, problem, *statements = IN_THE_DATABASE[case]
    write_format_1(store, EVENTS)
    assert verify(store).complete
    sql(*statements)
    verification = verify(store)
    assert (verification.ok, verification.complete, verification.first_bad) == (False, False, first_bad)
    assert problem in verification.problem
    assert Journal.verify_lines(store.journal.export("run"), store.keys.trusted()) == verification


def test_a_journal_rewritten_under_another_key_is_not_trusted(store, connect, tmp_path):
    store.keys.public_pem()
    append(connect(home=tmp_path / "stranger"), EVENTS)
    assert verify(store).first_bad == 1
    assert "not among the public keys held here" in verify(store).problem


def test_unknown_keys_are_all_named_and_hide_no_edit(store, connect, sql, tmp_path):
    strangers = [connect(home=tmp_path / name) for name in ("one", "two")]
    append(strangers[0], EVENTS[:2])
    append(strangers[1], EVENTS)
    found = verify(store)
    assert (found.ok, found.complete) == (False, False)
    assert found.unknown_keys == tuple(each.keys.signer.id for each in strangers)
    assert str(found).startswith("not verified: ")
    assert all(words in str(found) for words in (*found.unknown_keys, "jalon audit key", "--key"))
    assert store.journal.verify("run", strangers[0].keys.trusted() | strangers[1].keys.trusted()).ok
    sql("UPDATE jalon_entries SET event = '{}' WHERE seq = 3")
    assert (verify(store).first_bad, verify(store).unknown_keys) == (3, ())


def test_one_runs_journal_does_not_pass_for_anothers(store, sql):
    append(store, EVENTS, run="other")
    sql("UPDATE jalon_entries SET run = 'run'", "UPDATE jalon_runs SET id = 'run'")
    assert verify(store).first_bad == 1


def test_reading_a_garbled_entry_points_to_verify(store, sql):
    append(store, EVENTS)
    sql("UPDATE jalon_entries SET event = '{' WHERE seq = 3")
    for read in (store.journal.entries, store.journal.events):
        with pytest.raises(JalonError, match="jalon audit verify"):
            list(read("run"))


@pytest.fixture(params=[write_format_1, append])
def exported(tmp_path, request):
    """An export's lines, and a check of lines that holds nothing but the public key."""
    store = Store(None, tmp_path / "home")
    request.param(store, EVENTS[:4])
    earlier = list(store.journal.export("run"))
    append(store, EVENTS)
    (tmp_path / "public.pem").write_text(store.keys.public_pem())
    keys = load_public_keys([tmp_path / "public.pem"])
    yield list(store.journal.export("run")), earlier, lambda lines: Journal.verify_lines(lines, keys)
    store.close()


def test_an_export_verifies_however_its_json_is_laid_out(exported):
    lines, _, check = exported
    assert check(lines).complete
    assert check([json.dumps(json.loads(line), sort_keys=True) + "\r\n" for line in lines] + ["\r\n"]).complete


def test_a_doctored_export_is_caught(exported):
    lines, earlier, check = exported

    def with_third(line):
        return check([*lines[:2], line, *lines[3:]])

    third = json.loads(lines[2])
    third["event"]["text"] = "changed"
    third["hash"] = Entry(**third).expected_hash()
    problem = (
        "its data does not match its digest: it was edited" if "salt" in third else "it does not match its signature"
    )
    assert str(with_third(json.dumps(third))) == f"entry 3: {problem}"
    assert with_third(lines[2].replace('"text":', '"text":"first","text":')).first_bad == 3
    assert with_third(lines[2].replace("{", '{"note":"unsigned",', 1)).first_bad == 3
    for junk in (lines[2][:40], "[" * 100_000, "[]", '{"head":1}'):
        assert str(with_third(junk)) == "entry 3: it cannot be read as an entry"
    assert check(lines[:-1]).first_bad == check(lines + lines).first_bad == 7
    assert check([*lines[:-1], earlier[-1]]).first_bad == 5
    assert check([]).problem == "there is no journal"


def test_going_back_to_an_earlier_genuine_head_shows_only_as_a_run_still_open(exported):
    lines, earlier, check = exported
    assert str(check([*lines[:4], earlier[-1]])) == "4 entries verified; the run is still open"


@pytest.mark.parametrize(
    ("change", "first_bad"),
    [
        ("UPDATE jalon_values SET size = size", None),
        ("DELETE FROM jalon_values", None),  # as pruning does
        ("UPDATE jalon_values SET data = (SELECT data FROM jalon_values WHERE size = 4) WHERE size = 1", 2),
    ],
)
def test_a_stored_output_is_held_to_the_digest_that_was_signed(store, sql, change, first_bad):
    small, large = Value.kept(b"5"), Value.kept(b"5000")
    store.values.put("run", {small.digest: b"5", large.digest: b"5000"})
    append(
        store, [{"type": "step_finished", "at": AT, "output": each.reference().model_dump()} for each in (large, small)]
    )
    sql(change)
    assert verify_run(store, "run", store.keys.trusted()).first_bad == first_bad
