from contextlib import closing

import pytest

from jalon.activities.specialists.panel import Panel
from jalon.activities.specialists.specialist import specialist
from jalon.activities.store import findings
from jalon.activities.store.store import Store
from jalon.activities.tools.context import ToolContext
from jalon.core.base.errors import JalonError
from jalon.core.specialists.calls import SpecialistCall
from jalon.core.specialists.findings import Question
from jalon.core.specialists.settings import PanelSettings
from tests.support.panels import fact, harvest, saying
from tests.support.postgres import database

CALL = SpecialistCall(agent="stock", outcome="found", seconds=1)


@pytest.fixture
def store(tmp_path):
    with closing(Store(None, tmp_path)) as opened:
        yield opened.findings


async def hear(stock, store):
    return await Panel([stock]).hear("stock", "is 7 low?", "home", ToolContext(context={"user": 1}), store)


async def test_without_freshness_each_question_calls_and_nothing_is_stored(store):
    stock = saying("stock", fact(), entities=[r"\d+"])
    for _ in range(2):
        await hear(stock, store)
    assert stock.asked == [Question(text="is 7 low?", screen="home", entities=["7"])] * 2
    assert (store.all(), len(store.calls()["stock"])) == ({}, 2)


async def test_with_freshness_one_call_for_nobody_in_particular_serves_all(store):
    given = []
    stock = specialist(lambda ctx, question: given.append((question, ctx.context)) or [], name="stock", freshness=600)
    heard = [(await hear(stock, store))[0] for _ in range(2)]
    assert [(each.outcome, each.stored) for each in heard] == [("found_nothing", False), ("found_nothing", True)]
    assert given == [(Question(), {})]


async def test_stale_findings_are_served_at_once_and_survive_a_failed_refresh(store):
    store.note(CALL, harvest("stock", fact("old")))
    stock = specialist(lambda: 1 / 0, name="stock", freshness=60)
    assert (await Panel([stock]).refresh("stock", ToolContext(), store))[0].outcome == "failed"
    hearing, served = await hear(stock, store)
    assert (hearing.stale, hearing.stored, served.findings[0].statement) == (True, True, "old")
    (holding,) = await Panel([stock]).holdings(store)
    assert (holding.stale, holding.calls, holding.last_call.outcome) == (True, 2, "failed")


async def test_findings_of_another_version_are_listed_as_outdated_and_never_served(store):
    store.note(CALL, harvest("stock", fact("old")))
    stock = saying("stock", version=2, freshness=60)
    hearing, served = await hear(stock, store)
    assert (hearing.outcome, served, stock.asked) == ("outdated", None, [])
    assert "version 1" in (await Panel([stock]).holdings(store))[0].outdated


def test_postgresql_keeps_the_latest_harvest_and_the_latest_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "CALLS_KEPT", 2)
    with database() as url, closing(Store(url, tmp_path)) as store:
        for age, statement in ((20, "first"), (0, "late\0st é"), (10, "overtaken")):
            store.findings.note(CALL.model_copy(update={"seconds": age}), harvest("stock", fact(statement), age=age))
        assert store.findings.get("stock").findings[0].statement == "late\0st é"
        assert [call.seconds for call in store.findings.calls()["stock"]] == [10, 0]


def test_mistakes_about_names_are_refused():
    with pytest.raises(JalonError, match="two specialists are named"):
        Panel([saying("stock"), saying("stock")])
    with pytest.raises(JalonError, match='did you mean "stock"'):
        Panel([saying("stock")]).select("?", agents=["stok"])
    with pytest.raises(JalonError, match="there are no specialists"):
        Panel().select("?")


def test_embeddings_select_by_meaning_and_refuse_the_rest():
    specialists = [saying("staff", examples=["who works today?"]), saying("refunds", examples=["was it refunded?"])]
    panel = Panel(specialists, PanelSettings(router="embeddings"))
    assert Panel(specialists).select("I want my money back").selected == ()
    assert panel.select("I want my money back").selected == ("refunds",)
    assert panel.select("How tall is Mont Blanc? " * 400).selected == ()


def test_a_folder_without_the_model_says_what_it_should_hold(tmp_path):
    with pytest.raises(JalonError, match="a folder that holds onnx/model"):
        Panel([saying("stock")], PanelSettings(router="embeddings", embedding_model=str(tmp_path))).select("?")
