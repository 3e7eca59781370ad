import json

import pytest

from benchmarks.retail import planner, tools
from benchmarks.retail.database import Database, context_for
from benchmarks.retail.looking import PLANS, invented
from jalon.activities import Tool, ToolContext, ToolError
from jalon.activities.models.gateway import Models
from jalon.activities.models.planner import draft_plan
from jalon.activities.models.prompt_context import PromptContext
from jalon.core.config.settings import Agent
from jalon.core.plans.reading import parse_plan
from jalon.core.plans.validation import ValidationContext
from jalon.starter.testing import ScriptedModel
from jalon.worker import JalonPlugin

TOOLS = [each for each in vars(tools).values() if isinstance(each, Tool)]


@pytest.mark.parametrize("path", PLANS, ids=lambda path: path.name)
async def test_each_plan_file_is_valid_for_the_shops_tools(path, tmp_path):
    plugin = JalonPlugin(tools=TOOLS, home=tmp_path)
    checked, _ = await plugin.check(parse_plan(path.read_text()))
    assert not checked.problems


async def test_the_scripted_planner_finds_the_request_in_the_real_prompt():
    specs = {each.spec.name: each.spec for each in TOOLS}
    briefing = PromptContext(Agent(), "You are ann_lee_1234 and want to return a watch.", specs, {})
    line = Models(ScriptedModel(planner.reply)).line("planner")
    reply = await draft_plan(line, briefing, ValidationContext(tools=specs, has_model=True), [])
    assert reply.value.steps[0].args == {"user_id": "ann_lee_1234"}


def test_an_id_that_nobody_gave_is_noticed():
    plan = "#W0000001 #W0000002 1234567890 gift_card_7654321 ann_lee_1234"
    assert invented(plan, "I am ann_lee_1234, about W0000001") == ["1234567890", "W0000002", "gift_card_7654321"]


@pytest.fixture
def ctx(tmp_path):
    """A customer with one pending order, paid by gift card."""
    methods = {"old": {"source": "gift_card", "balance": 0}, "new": {"source": "gift_card", "balance": 30}}
    methods["low"] = {"source": "gift_card", "balance": 5}
    paid = {"transaction_type": "payment", "amount": 20, "payment_method_id": "old"}
    order = {"user_id": "ann", "status": "pending", "items": [{"name": "Lamp"}], "payment_history": [paid]}
    tables = {"users": {"ann": {"payment_methods": methods}}, "orders": {"#1": order}, "products": {}}
    (tmp_path / "db.json").write_text(json.dumps(tables))
    return ToolContext(run_id="run", idempotency_key="key", context=context_for(tmp_path, tmp_path))


def test_changing_the_way_of_paying_moves_the_money(ctx):
    for method, refusal in (("old", "paid that way already"), ("low", "too low")):
        with pytest.raises(ToolError, match=refusal):
            tools.modify_pending_order_payment(ctx, "#1", method)
    assert tools.modify_pending_order_payment(ctx, "#1", "new")["status"] == "pending"
    methods = Database(ctx).get("users", "ann")["payment_methods"]
    assert {name: each["balance"] for name, each in methods.items()} == {"old": 20, "new": 10, "low": 5}


async def test_a_preview_says_what_the_ids_stand_for(ctx):
    call = tools.cancel_pending_order.bind({"order_id": "#1", "reason": "no longer needed"})
    assert await call.preview(ctx) == "Cancel Lamp, and refund 20.00"
