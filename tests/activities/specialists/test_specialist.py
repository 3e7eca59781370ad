import asyncio
import re
import threading
from decimal import Decimal

import pytest

from jalon.activities.specialists.specialist import Outdated, specialist
from jalon.activities.tools.context import ToolContext
from jalon.core.base.errors import JalonError
from jalon.core.specialists.findings import Question
from tests.support.panels import NOW, fact, harvest, saying

CTX = ToolContext(deps="pool")


def consult(function, **options):
    return specialist(function, name="s", **options).consult(Question(text="why?"), CTX)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keyword": ["a"]}, 'did you mean "keywords"'),
        ({"every": 60}, "only `freshness` stores them"),
        ({"entities": ["("]}, "not a regular expression"),
        ({"entities": [r"\d*"]}, "matches an empty text"),
        ({"entities": 7}, "entities"),
        ({"keywords": ["?"]}, "holds no word"),
        ({"timeout": 0}, "timeout"),
        ({"name": "two words"}, "give it a name"),
    ],
)
def test_a_bad_declaration_is_named(options, message):
    with pytest.raises(JalonError, match=message):
        specialist(lambda: [], **{"name": "s"} | options)


def test_it_stays_a_function_and_takes_its_options_as_people_write_them():
    @specialist(keywords="inventory", entities=[re.compile(r"\d+")], freshness="5 min")
    def stock(question):
        return [question]

    assert stock("?") == ["?"]
    assert (stock.profile.domain, stock.profile.keywords) == ("stock", ("inventory",))
    assert stock.profile.entities_in("7, 8 and 7") == ("7", "8")


async def test_jalon_fills_in_what_it_knows():
    def found(ctx, asked):
        return [fact(f"{asked.text} {ctx.deps}", agent="liar", value=Decimal("2.50")), fact(computed_at=NOW)]

    hearing, (first, second) = (heard := await consult(found, version=3))[0], heard[1].findings
    assert (hearing.outcome, hearing.findings, hearing.stored) == ("found", 2, False)
    assert (first.statement, first.agent, first.version, first.value) == ("why? pool", "s", 3, "2.50")
    assert first.confidence is None
    assert first.computed_at > second.computed_at == NOW
    assert len(first.inputs_digest) == 64


def raising(error):
    def function():
        raise error

    return function


@pytest.mark.parametrize(
    ("function", "outcome", "error"),
    [
        (lambda: [], "found_nothing", ""),
        (lambda: None, "failed", "return a list of Finding"),
        (lambda: ["text"], "failed", "not a Finding"),
        (lambda: [fact(confidence=2)], "failed", "confidence"),
        (lambda: [fact()] * 1001, "failed", "the limit is 1,000"),
        (lambda: [fact("x" * 5_000_000)], "failed", "4 MB"),
        (raising(TimeoutError("database")), "failed", "TimeoutError: database"),
        (raising(SystemExit(1)), "failed", "SystemExit"),
    ],
)
async def test_whatever_it_does_is_an_outcome(function, outcome, error):
    hearing, _ = await consult(function)
    assert hearing.outcome == outcome
    assert error in (hearing.error or "")


async def test_a_timeout_waits_neither_for_a_thread_nor_for_a_slow_cancellation():
    thread, task = threading.Event(), asyncio.Event()

    async def stubborn():
        try:
            await task.wait()
        finally:
            await task.wait()

    for function in (lambda: thread.wait(), stubborn):
        assert (await consult(function, timeout=0.05))[0].outcome == "timed_out"
    thread.set()
    task.set()


async def test_a_resolver_gives_sources_and_its_failure_costs_no_finding():
    stock = saying("stock", fact(evidence=["sku:7", "sku:8", "sku:9"]))
    stock.resolver(lambda name: {"sku:7": "https://shop.example/7", "sku:8": None}[name])
    _, found = await stock.consult(Question(), CTX)
    assert found.served(NOW)[0].sources == {
        "sku:7": "https://shop.example/7",
        "sku:9": {"unresolved": "KeyError: 'sku:9'"},
    }


async def test_older_findings_are_upgraded_or_outdated():
    stock, stored = saying("stock", version=2, freshness=60), harvest("stock", fact(value=250), age=30)
    with pytest.raises(Outdated, match="version 1"):
        await stock.current(stored, CTX)
    stock.upgrade(lambda old: fact(value=old.value / 100))
    (new,) = (await stock.current(stored, CTX)).served(NOW)
    assert (new.value, new.version, new.agent, new.age_seconds) == (2.5, 2, "stock", 30)
    with pytest.raises(Outdated, match="hook failed: TypeError"):
        await stock.current(harvest("stock", fact()), CTX)
    with pytest.raises(Outdated, match="version 3"):
        await stock.current(harvest("stock", fact(value=1), version=3), CTX)
