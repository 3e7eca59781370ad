"""A policy holds for the agents and the tools that a run reaches."""

import sys
from pathlib import Path

import pytest

from jalon.core.config.configuration import McpServer
from jalon.starter.testing import play
from tests.support.bank import plan, step
from tests.support.crews import Troupe, call, delegate

FREE = {"tier": "bounded_autonomous"}
MCP_SERVER = str(Path(__file__).parents[1] / "support/mcp_server.py")


def limit(most):
    rules = [{"tool": "pay", "when": f"args.amount > {most}", "then": "deny"}, {"tool": "pay", "then": "allow"}]
    return {"policy": {"rules": rules}} if most else {}


@pytest.mark.parametrize(("boss", "clerk"), [(20, None), (20, 900), (900, 20)])
async def test_a_delegate_is_held_to_its_parents_policy_and_its_own(rehearse, bank, boss, clerk):
    agents = {
        "boss": {"role": "boss", "tools": ["delegate_work", "pay"], **FREE, **limit(boss)},
        "clerk": {"role": "clerk", "tools": ["pay"], "planning": "never", **FREE, **limit(clerk)},
    }
    pays = [call("pay", to="ann", amount=50), call("pay", to="ann", amount=5), "Paid."]
    model = Troupe(boss=[delegate("clerk"), "Done."], clerk=pays)
    report = await play(await (await rehearse(agents=agents, model=model)).start("Go", agent="boss", planning="never"))
    assert (report.status, bank.paid) == ("completed", [("ann", 5)])
    assert "denies it" in model.heard["clerk"][1]


@pytest.mark.parametrize(("declared", "paid"), [({}, []), ({"desk.about": {"trusted": ["token"]}}, [("ann", 1)])])
async def test_an_mcp_tool_is_untrusted_unless_the_policy_says_otherwise(rehearse, bank, tmp_path, declared, paid):
    server = McpServer(command=sys.executable, args=[MCP_SERVER, str(tmp_path / "ledger")], env={"TOKEN": "ann"})
    jalon = await rehearse(
        mcp={"desk": server},
        agents={"a": {"tools": ["desk.about", "pay"]}},
        policy={"untrusted": "deny", "tools": declared},
    )
    report = await play(
        await jalon.start(plan=plan(step("a", "desk.about"), step("p", "pay", to="{{a.token}}")), **FREE)
    )
    assert bank.paid == paid
    assert paid or "the token of step a" in report.reason
