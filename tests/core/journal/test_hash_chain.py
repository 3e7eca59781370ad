import hashlib

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jalon.core.journal.canonical import canonical
from jalon.core.journal.hash_chain import GENESIS, Entry, Head, extend

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(1 - 2**53, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
)
DATA = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(DATA)
@example({"😀": 1, "\uffff": 2})
@example([1.0, -0.0, 1e15, "2.0"])
@example(2.0)
@example({"large": 1e22, "whole": 1.0})
@example([0.00001])
@example([0.0001, 2**52 - 0.5, "\0\x1f\x7f\u2028/\b", {"b": True, "a": None, "B": -1}])
def test_canonical_json_is_rfc_8785(data):
    assert canonical(data) == rfc8785.dumps(data)


@pytest.mark.parametrize(
    ("data", "expected"),
    [({"b": 2**53, "a": "é"}, rb'{"a":"\u00e9","b":9007199254740992}'), (["\ud800", "é"], rb'["\ud800","\u00e9"]')],
)
def test_what_rfc_8785_cannot_express_is_sorted_and_escaped(data, expected):
    assert canonical(data) == expected


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_what_format_1_hashed_and_signed_is_as_documented():
    digest = sha256(f'{{"event":{{"type":"started"}},"position":0,"prev":"{GENESIS}","run":"r","seq":1}}')
    entry = Entry(run="r", seq=1, position=0, prev=GENESIS, event={"type": "started"}, hash=digest)
    assert (entry.expected_hash(), entry.message.decode()) == (digest, f"jalon entry 1\n{digest}")
    assert Head(run="r", entries=1, events=1, hash=digest).message.decode() == f'jalon head 1\n["r",1,1,"{digest}"]'


def test_what_format_2_hashes_and_signs_is_as_documented():
    class Transparent:
        id = "key"
        sign = staticmethod(bytes.decode)

    event = {"type": "step_finished", "tool": "pay", "outcome": {"status": "failed", "error": "ann"}}
    [(entry, _)], head = extend(Head(run="r"), [event], Transparent(), iter(["token", "salt"]).__next__)
    digest = sha256('salt\n{"outcome":{"error":"ann","status":"failed"},"tool":"pay","type":"step_finished"}')
    facts = '{"status":"failed","tool":"pay","type":"step_finished"}'
    summary = f'{{"commit":{{"first":1,"token":"{sha256("token")}"}},"digest":"{digest}","facts":{facts}}}'
    assert entry["hash"] == sha256(f'{{"position":0,"prev":"{GENESIS}","run":"r","seq":1,"summary":{summary}}}')
    assert (entry["signature"], head.token) == (f"jalon entry 2\n{entry['hash']}", "token")
