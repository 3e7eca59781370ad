"""Crews that loop: edges, typed outputs, and what bounds the visits."""

import pytest

from jalon.starter.testing import play
from tests.support.crews import Troupe, agent, call, crew, statuses, task

VERDICT = {"type": "object", "properties": {"good": {"type": "boolean"}}, "required": ["good"]}
BAD, GOOD = '{"good": false}', '```json\n{"good": true}\n```'


def loop(draft=None, **more):
    onward = [{"to": "publish", "when": "output.good"}, {"to": "draft"}]
    tasks = {
        "draft": task("writer", next="review", **(draft or {})),
        "review": task("editor", output=VERDICT, next=onward),
        "publish": task("printer"),
    }
    agents = {"writer": agent("pay"), "editor": agent(), "printer": agent()}
    return crew(agents, tasks, process="graph", tier="long_autonomous", **more)


@pytest.mark.history("crew-graph")
async def test_a_loop_goes_round_until_its_condition_holds_and_repeats_no_write(rehearse, bank):
    writer = [each for text in ("one", "two", "three") for each in (call("pay", to="ann"), f"draft {text}")]
    model = Troupe(writer=writer, editor=[BAD, "Still too long.", GOOD], typing={"good": False}, printer="printed")
    report = await play(await (await rehearse(model=model)).crew(loop()))

    assert (report.status, report.result, bank.paid) == ("completed", "printed", [("ann", 1)])
    assert [edge.to for edge in report.tasks["review"].edges] == [("draft",), ("draft",), ("publish",)]
    assert (report.tasks["review"].output, len(report.tasks["draft"].runs)) == ({"good": True}, 3)
    assert all(part in model.heard["writer"][2] for part in ('"review":\n{"good":false}', "last output:\ndraft one"))
    assert "fits this schema" in model.heard["editor"][0]
    assert ["Still too long." in prompt for prompt in model.heard["typing"]] == [True]
    assert "draft three" in model.heard["printer"][0]


async def test_visits_bound_a_loop(rehearse):
    report = await play(await (await rehearse(model=Troupe(writer="text", editor=BAD))).crew(loop({"maxVisits": 2})))
    assert statuses(report) == {"draft": "failed", "review": "completed", "publish": "skipped"}
    assert (report.status, len(report.children)) == ("failed", 4)
    assert "the 2 visits that maxVisits allows" in report.reason
    assert "## draft\n\ntext" in report.result


async def test_so_does_the_budget(rehearse):
    writer = [each for name in "abc" for each in (call("pay", to=name), "text")]
    jalon = await rehearse(model=Troupe(writer=writer, editor=BAD))
    report = await play(await jalon.crew(loop(budget={"toolCalls": 1})))
    assert (report.status, report.exhausted) == ("exhausted", "tool_calls")


async def test_an_output_that_cannot_be_typed_fails_its_task(rehearse):
    model = Troupe(writer="text", editor="Hm.", typing={"good": "perhaps"})
    report = await play(await (await rehearse(model=model)).crew(loop()))
    assert report.reason.startswith('task "review": its output does not fit its schema')
    assert statuses(report)["publish"] == "skipped"


@pytest.mark.parametrize(
    ("when", "context", "paid"), [(None, [], True), (None, ["read"], False), ("output == 'yes'", [], False)]
)
async def test_an_untrusted_output_reaches_a_task_by_its_text_or_by_a_condition(rehearse, bank, when, context, paid):
    model = Troupe(reader=[call("echo", value="yes"), "yes"], payer=[call("pay", to="ann"), "done"])
    tasks = {"read": task("reader", next=[{"to": "pay", "when": when}]), "pay": task("payer", context=context)}
    agents = {"reader": agent("echo"), "payer": agent("pay")}
    jalon = await rehearse(model=model, policy={"untrusted": "deny"})
    await play(await jalon.crew(crew(agents, tasks, process="graph", tier="long_autonomous")))
    assert bool(bank.paid) == paid
    assert ("untrusted data chose" in model.heard["payer"][-1]) != paid
