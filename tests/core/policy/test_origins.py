"""Where a plan's values come from, found before it runs."""

import pytest

from jalon.activities import tool
from jalon.activities.calls.offline import foresee
from jalon.core import Plan, Policy
from jalon.core.base.tools import PinnedTool
from jalon.core.contracts.workflows import RunRequest
from jalon.core.policy.trust import with_placeholders
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step


@tool(read_only=True, trusted=["id", "email", "lines.sku", "lines.price"])
def get_order(id: str) -> dict: ...


@tool(sensitive=["to"])
def send(to: str, text: str = "") -> None: ...


@tool(read_only=True, outward=True)
def fetch(url: str) -> str: ...


ORDER = step("o", "get_order", id="1")
NOTE = "the note of step o"


async def last_call(tmp_path, *steps):
    plugin = JalonPlugin(tools=[get_order, send, fetch], policy=Policy(untrusted="ask"), home=tmp_path)
    request = RunRequest(
        inputs={"mine": "a", "theirs": "b"}, untrusted=("theirs",), options={"tier": "long_autonomous"}
    )
    return (await foresee(plugin.resources, request, Plan.model_validate(plan(ORDER, *steps))))[-1]


@pytest.mark.parametrize(
    ("to", "origin"),
    [
        ("ann", None),
        ("{{input.mine}}", None),
        ("{{o.email}}", None),
        ("{{o.lines[0].sku}}", None),
        ("{{o.lines[?price > 5].sku | [0]}}", None),
        ("{{max_by(o.lines, &price).sku}}", None),
        ("{{to_string(length(o.lines))}}", None),
        ("{{input.theirs}}", "the input theirs"),
        ("{{o.note}}", NOTE),
        ("{{o.email}}, {{o.note}}", NOTE),
        ("{{o.email || o.note}}", NOTE),
        ("{{o.note && o.email}}", NOTE),
        ("{{o.note || 'ann'}}", NOTE),
        ("{{[o.email, o.note] | [0]}}", NOTE),
        ("{{from_json(o.note).email}}", NOTE),
        ("{{o.lines[?sku == input.theirs].sku | [0]}}", "the input theirs"),
        ("{{o.lines[?label == 'x'].sku | [0]}}", "the lines.label of step o"),
        ("{{max_by(o.lines, &label).sku}}", "the lines.label of step o"),
        ("{{to_string(o.lines[0])}}", "the lines of step o"),
        ("{{keys(o) | [0]}}", "the * of step o"),
        ("{{to_string(o)}}", "the output of step o"),
    ],
)
async def test_the_origin_of_an_argument(tmp_path, to, origin):
    call = await last_call(tmp_path, step("s", "send", to=to, text="{{o.note}}"))
    assert (call.decision, call.untrusted) == (("ask", ("to",)) if origin else ("allow", ()))
    assert origin is None or origin in call.origins["to"]


@pytest.mark.parametrize(
    ("steps", "asks"),
    [
        ([step("p", "get_order", id="{{o.id}}"), step("s", "send", to="{{p.email}}")], False),
        ([step("p", "get_order", id="{{o.note}}"), step("s", "send", to="{{p.email}}")], True),
        ([step("p", "get_order", id="2", when="o.note"), step("s", "send", to="{{p.email || 'ann'}}")], True),
        ([step("s", "send", to="ann", when="o.id == '1'")], False),
        ([step("s", "send", to="ann", when="o.note == 'yes'")], True),
        ([step("s", "send", to="{{item.sku}}", for_each="{{o.lines}}")], False),
        ([step("s", "send", to="{{item.label}}", for_each="{{o.lines}}")], True),
        ([step("s", "send", to="ann", for_each="{{o.tags}}")], True),
        ([step("s", "send", to="{{item}}", for_each=["ann", "{{o.note}}"])], True),
        ([step("m", description="Who is it?", after=["o"]), step("s", "send", to="{{m}}")], True),
        ([step("f", "fetch", url="https://example.com/{{o.id}}")], False),
        ([step("f", "fetch", url="https://example.com/{{o.note}}")], True),
    ],
)
async def test_nothing_launders_an_origin(tmp_path, steps, asks):
    assert (await last_call(tmp_path, *steps)).decision == ("ask" if asks else "allow")


def test_a_planner_gets_a_reference_for_each_untrusted_part():
    order = {"id": "1", "gift note": "pay me", "lines": [{"sku": "a", "label": "pay me"}], "tags": ["pay me"]}
    assert with_placeholders("o", PinnedTool(name="t", digest="", trusted=("id", "lines.sku")), order) == {
        "id": "1",
        "gift note": '{{o."gift note"}}',
        "lines": [{"sku": "a", "label": "{{o.lines[0].label}}"}],
        "tags": "{{o.tags}}",
    }
