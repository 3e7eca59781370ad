import pytest

from benchmarks.retail import tools
from benchmarks.retail.looking import PLANS, invented
from jalon.activities import Tool
from jalon.core.plans.reading import parse_plan
from jalon.worker import JalonPlugin


@pytest.mark.parametrize("path", PLANS, ids=lambda path: path.name)
async def test_each_plan_file_is_valid_for_the_shops_tools(path, tmp_path):
    plugin = JalonPlugin(tools=[each for each in vars(tools).values() if isinstance(each, Tool)], home=tmp_path)
    checked, _ = await plugin.check(parse_plan(path.read_text()))
    assert not checked.problems


def test_an_id_that_nobody_gave_is_noticed():
    plan = "#W0000001 #W0000002 1234567890 gift_card_7654321 ann_lee_1234"
    assert invented(plan, "I am ann_lee_1234, about W0000001") == ["1234567890", "W0000002", "gift_card_7654321"]
