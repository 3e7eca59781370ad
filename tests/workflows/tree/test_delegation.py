"""Delegating and spawning, inside one budget."""

import random
import re
from collections import Counter

import pytest

from jalon.starter.testing import play
from tests.support.bank import until
from tests.support.crews import Troupe, agent, call, crew, delegate, spawn, statuses, task, tree

FREE = {"tier": "long_autonomous"}


@pytest.mark.history("delegation")
async def test_delegation_recurses_to_its_depth_and_a_refusal_is_told_to_the_agent(rehearse):
    model = Troupe(
        a=[delegate("b"), "a done"], b=[delegate("c", context="a hint"), "b done"], c=[delegate("a"), "c done"]
    )
    agents = {name: agent(delegates=True) for name in "abc"}
    run = await (await rehearse(model=model)).crew(crew(agents, {"t": task("a")}, budget={"delegationDepth": 2}))
    report = await run.result()

    assert tree(report) == [("/1", "a", "completed"), ("/1/1", "b", "completed"), ("/1/1/1", "c", "completed")]
    assert ("a hint" in model.heard["c"][0], "refused: the depth budget" in model.heard["c"][1]) == (True, True)
    assert (report.result, "b done" in model.heard["a"][1]) == ("a done", True)
    assert [child.budget["tool_calls"].limit for child in report.children] == [50, 49, 48]
    assert [child.budget["tool_calls"].used for child in report.children] == [3, 2, 1]
    assert (report.metadata["budget_tool_calls"], report.metadata["budget_delegation_depth"]) == ("3/50", "2/2")
    assert [(each.intent, each.recipient, each.status, each.response) for each in report.messages] == [
        ("delegate", "b", "completed", "b done"),
        ("delegate", "c", "completed", "c done"),
        ("delegate", "a", "failed", None),
    ]


async def test_two_agents_that_always_delegate_to_each_other_stop_with_partial_output(rehearse):
    model = Troupe(a=[delegate("c", "count"), delegate("b")], b=delegate("a"), c=["the first", "a part"])
    agents = {"a": agent(delegates=True), "b": agent(delegates=True), "c": agent()}
    tasks = {"first": task("c"), "loop": task("a"), "never": task("c")}
    report = await (await (await rehearse(model=model)).crew(crew(agents, tasks, budget={"toolCalls": 7}))).result()

    assert (report.status, report.exhausted, report.metadata["budget_exhausted"]) == ("exhausted", "tool_calls", True)
    assert statuses(report) == {"first": "completed", "loop": "exhausted", "never": "skipped"}
    assert report.result == "## first\n\nthe first\n\n## loop (unfinished), from c: count\n\na part"
    assert (report.metadata["budget_tool_calls"], report.metadata["budget_delegation_depth"]) == ("7/7", "4/4")


async def test_eight_parallel_children_under_a_limit_of_nine_calls_make_at_most_nine(rehearse, bank):
    model = Troupe(ann=call("echo", value=1))
    tasks = {f"t{n}": task("ann") for n in range(8)}
    greedy = crew({"ann": agent("echo")}, tasks, process="parallel", budget={"toolCalls": 9})
    report = await (await (await rehearse(model=model)).crew(greedy)).result()
    assert (report.status, len(bank.reads), report.metadata["budget_tool_calls"]) == ("exhausted", 9, "9/9")


async def test_a_tree_keeps_within_its_tokens(rehearse):
    model = Troupe(a=[delegate("b"), call("echo", value="word " * 50)], b=call("echo", value="word " * 50))
    agents = {"a": agent("echo", delegates=True), "b": agent("echo")}
    greedy = crew(agents, {"one": task("a"), "two": task("b")}, process="parallel", budget={"tokens": 3000})
    report = await (await (await rehearse(model=model)).crew(greedy)).result()
    assert (report.exhausted, len(report.children)) == ("tokens", 3)
    assert 0 < sum(usage.tokens for usage in report.model_calls) == report.budget["tokens"].used <= 3000


async def test_a_spawned_agent_has_no_more_than_its_parent_and_five_turns(rehearse, bank):
    model = Troupe(
        ann=[Troupe.calling(spawn("Aide"), spawn("Spare")), "done"], Aide=[call("pay", to="x"), call("spawn_agent")]
    )
    one = crew({"ann": agent("echo", "spawn_agent")}, budget={"spawnedAgents": 1})
    report = await (await (await rehearse(model=model)).crew(one)).result()

    assert (tree(report), len(model.heard["Aide"]), bank.paid) == (
        [("/1", "ann", "completed"), ("/1/1", "Aide", "failed")],
        5,
        [],
    )
    assert all(f'unknown tool "{name}"' in model.heard["Aide"][-1] for name in ("pay", "spawn_agent"))
    assert "refused: the spawns budget" in model.heard["ann"][1]
    assert report.metadata["budget_spawned"] == "1/1"


@pytest.mark.history("spawns")
async def test_spawns_that_are_not_waited_for_run_alongside_and_are_collected(rehearse, bank):
    bank.hold("X", "Y")
    both = Troupe.calling(*(spawn(role, wait_for_result=False) for role in "XY"))
    helpers = {role: [call("echo", value=role), f"{role} found"] for role in "XY"}
    model = Troupe(ann=[both, call("echo", value="own"), "early", "whole"], **helpers)
    jalon = await rehearse(model=model, agents={"ann": {"role": "ann", "tools": ["echo", "spawn_agent"]}})
    run = await jalon.start("Look", planning="never", budget={"tool_calls": 11})
    for name in ("X", "Y", "own"):
        await bank.reached[name].wait()
    waiting = await until(
        run, lambda report: report.result and all(c.budget["tool_calls"].used for c in report.children)
    )
    assert (waiting.status, [child.budget["tool_calls"].limit for child in waiting.children]) == ("running", [3, 3])
    bank.release()
    report = await run.result()
    assert (report.result, report.budget["tool_calls"].used, report.budget["spawns"].used) == ("whole", 5, 2)
    assert all(f"{role} found" in model.heard["ann"][-1] for role in "XY")


async def test_a_parent_that_has_used_its_share_goes_on_with_what_a_child_gives_back(rehearse, bank):
    bank.hold("held")
    reads = [call("echo", value=n) for n in range(3)]
    model = Troupe(
        ann=[Troupe.calling(spawn("X", wait_for_result=False)), *reads, "done"], X=[call("echo", value="held"), "ok"]
    )
    jalon = await rehearse(model=model, agents={"ann": {"role": "ann", "tools": ["echo", "spawn_agent"]}})
    run = await jalon.start("Look", planning="never", budget={"tool_calls": 5})
    await until(run, lambda report: "turn4-1" in report.steps)
    assert 2 not in bank.reads
    bank.release()
    report = await run.result()
    assert (report.status, report.budget["tool_calls"].used) == ("completed", 5)


async def test_a_lone_agent_delegates_to_a_peer_whose_tier_is_no_looser_than_its_own(rehearse, bank):
    agents = {
        "ann": {"role": "ann", "tools": ["delegate_work"], "planning": "never"},
        "bob": {"role": "Payer", "tools": ["pay"], "planning": "never", **FREE},
    }
    model = Troupe(ann=[delegate("payer"), "done"], Payer=[call("pay", to="x"), "paid"])
    run = await (await rehearse(model=model, agents=agents)).start("Settle", agent="ann")
    gate = await run.next_gate()
    assert (gate.kind, gate.agent, gate.calls[0].args, bank.paid) == ("confirm", "bob", {"to": "x", "amount": 1}, [])
    report = await play(run, "approve")
    assert (report.result, report.steps["turn1-1"].output, bank.paid) == ("done", "paid", [("x", 1)])


async def test_agents_that_act_at_random_make_no_more_calls_than_the_root_allows(rehearse, bank):
    turns = Counter()

    def act(prompt):
        turns[job := re.search(r"Task \d|0\.\d{6,}", prompt)[0]] += 1
        chance = random.Random(f"{job} {turns[job]}")
        spawning = Troupe.calling(
            spawn("a", str(chance.random()), wait_for_result=chance.random() < 0.5, allow_delegation=True)
        )
        return chance.choice(
            [call("echo", value=1), delegate(chance.choice("ab"), str(chance.random())), spawning, "done"]
        )

    agents = {name: agent("echo", "spawn_agent", delegates=True) for name in "ab"}
    tasks = {f"t{n}": task("ab"[n % 2], description=f"Task {n}") for n in range(3)}
    wild = crew(agents, tasks, process="parallel", budget={"toolCalls": 12, "delegationDepth": 2, "spawnedAgents": 2})
    jalon = await rehearse(model=Troupe(a=act, b=act))
    report = await (await jalon.crew(wild)).result()

    steps = [step for child in report.children for step in (await jalon.get(child.id).report()).steps.values()]
    made = [step.tool for step in steps if step.status != "pending"]
    assert (len(made), made.count("echo")) == (report.budget["tool_calls"].used, len(bank.reads))
    assert (len(made) <= 12, len(report.children) > 3) == (True, True)
    assert sum(child.how == "spawn" for child in report.children) == report.budget["spawns"].used <= 2
    assert max(child.id.count("/") - 1 for child in report.children) == report.budget["depth"].used <= 2
