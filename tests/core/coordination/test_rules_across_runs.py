"""Rates, `once` keys, and what one run makes of another's unfinished write."""

import pytest

from jalon.activities import tool
from jalon.core import JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.coordination.doubts import Unfinished, given_up, standing_of
from jalon.core.coordination.keys import once_digest
from jalon.core.coordination.limits import LONGEST_PAUSE, CallLimits, Load, pause, read_rate
from jalon.core.schemas.output_schemas import DECIMAL_TEXT


@pytest.mark.parametrize(
    ("text", "rate"), [("5/s", (5, 1)), ("100 / min", (100, 60)), ("3/10s", (3, 10)), ("9/2 days", (9, 172_800))]
)
def test_a_rate_is_read(text, rate):
    assert read_rate(text) == rate


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"rate": text}, "is not a rate") for text in ("", "5", "0/s", "1.5/s", "5/ms", "5/0s")),
        ({"concurrency": 0}, "concurrency"),
        ({"concurrency": 1, "read_only": True, "quick": True}, "drop quick"),
        ({"once": "{{invoice}}", "read_only": True}, "only a write"),
        ({"once": "invoice"}, "the same for every call"),
        ({"once": "{{invoic}}"}, 'did you mean "invoice"'),
        ({"once": "{{invoice"}, "never closed"),
    ],
)
def test_a_bad_option_is_refused_where_it_is_declared(options, words):
    def refund(invoice: str) -> None:
        """Refund."""

    with pytest.raises(JalonError, match=f'tool "refund".*{words}'):
        tool(**options)(refund)


@pytest.mark.parametrize(
    ("rate", "concurrency", "load", "admitted"),
    [
        ((2, 1), None, Load(ahead=0, running=9, recent=1), True),
        ((2, 1), None, Load(ahead=0, running=0, recent=2), False),
        ((2, 1), None, Load(ahead=1, running=0, recent=1), False),
        (None, 2, Load(ahead=0, running=1, recent=9), True),
        (None, 2, Load(ahead=0, running=2, recent=0), False),
        (None, 2, Load(ahead=1, running=1, recent=0), False),
        ((2, 1), 1, Load(ahead=0, running=1, recent=1), False),
    ],
)
def test_a_call_starts_only_if_there_is_room_for_it_and_for_those_ahead(rate, concurrency, load, admitted):
    assert CallLimits(tool="t", rate=rate, concurrency=concurrency).admit(load) == admitted


def test_only_the_front_of_a_queue_looks_often():
    assert [pause(0), pause(999), pause(999, 4, 0.25), pause(0, 999, 1)] == [0.05, 1, 2, LONGEST_PAUSE]


def digest(once="{{a}}{{b}}", name="t", context=None, **args):
    return once_digest(ToolSpec(name=name, once=once), args, context or {})


def test_a_key_is_its_tool_and_its_parts():
    assert digest(a="x", b="yz", other=1) == digest(a="x", b="yz", other=2)
    tenants = [digest("{{context.tenant}}", context={"tenant": each}) for each in "12"]
    assert len({digest(a="x", b="yz"), digest(a="xy", b="z"), digest(name="u", a="x", b="yz"), *tenants}) == 5
    assert (digest(None), bool(digest(a=0, b=False))) == (None, True)


@pytest.mark.parametrize("args", [{"a": "x"}, {"a": "x", "b": None}, {"a": "x", "b": ""}])
def test_a_key_with_a_part_missing_fails_its_call(args):
    with pytest.raises(JalonError, match="`once` key"):
        digest(**args)


@pytest.mark.parametrize(
    ("write", "standing"),
    [
        (Unfinished("running", only_attempt=True), "pending"),
        (Unfinished("running", abandoned=True, heard=True), "pending"),
        (Unfinished("running", abandoned=True, only_attempt=True), "in doubt"),
        (Unfinished("ended", only_attempt=True), "pending"),
        (Unfinished("ended", abandoned=True, heard=True), "in doubt"),
        (Unfinished("ended", ruled_out=True), "absent"),
        (Unfinished("failed", only_attempt=True), "absent"),
        (Unfinished("revoked", only_attempt=True), "absent"),
        (Unfinished("failed"), "pending"),
        (Unfinished("revoked", abandoned=True), "in doubt"),
    ],
)
def test_the_standing_of_an_unfinished_write(write, standing):
    assert standing_of(write) == standing


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [([], False), (["failed"], True), (["cancelled"], True), (["unknown"], False), (["failed", "unknown"], False)],
)
def test_a_journal_gives_a_write_up_by_its_last_word(statuses, expected):
    outcomes = [*({"key": "k", "status": each} for each in statuses), {"key": "other", "status": "failed"}]
    events = [{"type": "started"}, *({"type": "step_finished", "outcome": each} for each in outcomes)]
    assert given_up(events, "k") == expected


@pytest.mark.parametrize(
    ("schema", "equal", "other"),
    [
        ({"anyOf": [{"type": "number"}, DECIMAL_TEXT]}, ["5.00", 5, "5.0", 5.0], "5.01"),
        ({"type": "string", "format": "date-time"}, ["2026-01-01T00:00:00Z", "2026-01-01T01:00:00.000+01:00"], "2026"),
        ({}, [17, 17.0, "17"], "017"),
        ({}, [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}], {"a": 1}),
    ],
)
def test_equal_values_make_one_key_however_they_are_spelt(schema, equal, other):
    spec = ToolSpec(name="t", once="{{a}}", parameters={"type": "object", "properties": {"a": schema}})
    *keys, another = (once_digest(spec, {"a": each}, {}) for each in (*equal, other))
    assert len(set(keys)) == 1 and another not in keys
