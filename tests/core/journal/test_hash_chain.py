import hashlib

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jalon.core.journal.hash_chain import GENESIS, Head, canonical, extend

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


def test_what_is_hashed_and_signed_is_as_documented():
    class Transparent:
        id = "key"
        sign = staticmethod(bytes.decode)

    [entry], head = extend(Head(run="r"), [{"type": "started"}], Transparent())
    content = f'{{"event":{{"type":"started"}},"position":0,"prev":"{GENESIS}","run":"r","seq":1}}'
    assert entry.hash == hashlib.sha256(content.encode()).hexdigest()
    assert entry.signature == f"jalon entry 1\n{entry.hash}"
    assert head.signature == f'jalon head 1\n["r",1,1,"{entry.hash}"]'
