import pytest
from pydantic import ValidationError

from jalon.activities.models.gateway import Models, OutOfMoney
from jalon.activities.models.prices import Prices
from jalon.core.base.budget import Ledger, Limits, Usage
from jalon.core.base.errors import JalonError
from jalon.core.config.configuration import Configuration
from jalon.core.config.models import Price
from jalon.core.contracts.model_calls import ModelAllowance
from tests.activities.models.scripted import Scripted


def test_a_projects_own_price_wins_and_prices_the_cache():
    name = "anthropic:claude-sonnet-5-5"
    usage = Usage(
        role="", model=name, input_tokens=1000, cache_read_tokens=600, cache_write_tokens=100, output_tokens=10
    )
    assert Prices({name: Price(input=10, output=100, cache_read=1)}).cost(usage) == pytest.approx(0.0056)
    assert Prices({}).cost(usage.model_copy(update={"model": "ollama:m"})) is None


async def test_a_reply_is_capped_to_the_money_left():
    model = Scripted("a")
    models = Models(model.model, prices={model.model.model_id: Price(input=1000, output=1000, cache_write=2000)})
    await models.line("step", cost_left=1).text("", "word " * 200)
    assert 400 < model.info.model_settings["max_tokens"] <= 600
    with pytest.raises(OutOfMoney):
        await models.line("step", cost_left=0.4).text("", "word " * 200)
    assert len(model.requests) == 1


async def test_a_limit_on_cost_needs_a_price():
    model = Scripted("a")
    with pytest.raises(JalonError, match="no known price"):
        await model.line(cost_left=1).text("", "Hi")
    assert not model.requests


def test_cost_is_leased_in_fractions_and_a_repair_has_less():
    ledger = Ledger(Limits(steps=9, tool_calls=9, wall_time=9, cost=0.75))
    usage = Usage(role="", model="m", cost=0.25)
    ledger.charge(usage)
    ledger.leases = {"a": ledger.carve(4), "b": ledger.carve(4)}
    assert (ledger.leases["a"].limits.cost, ledger.left("cost")) == (0.125, 0.25)
    ledger.settle("a", None)
    ledger.settle("b", dict.fromkeys(("steps", "tool_calls", "wall_time", "tokens", "depth", "spawns"), 0))
    assert ModelAllowance.by(ledger).less(usage).cost == 0.125


@pytest.mark.parametrize(
    "written",
    [
        {"budget": {"cost": "nan"}},
        {"budget": {"cost": -1}},
        {"prices": {"m": {"input": 1}}},
        {"model_settings": {"critic": 5}},
        {"model_settings": {"critic": {"max_tokens": "many"}}},
        {"output_characters": 0},
    ],
)
def test_a_bad_setting_is_refused(written):
    with pytest.raises(ValidationError):
        Configuration.model_validate(written)
