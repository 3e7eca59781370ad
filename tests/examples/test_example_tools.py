"""The examples' plans and tools fit each other. No engine runs here: each level is called directly."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest

from jalon.activities.tools.tool import ToolContext, ToolError
from jalon.activities.tools.toolbox import Toolbox
from jalon.core.plans.graph import levels
from jalon.core.plans.reading import parse_plan
from jalon.core.plans.references import resolve
from jalon.worker.configuration import load_project, read_text
from tests.support.git_server import git, git_server, make_repository

EXAMPLES = Path(__file__).parents[2] / "examples"


async def walk(file, box):
    plan = parse_plan(read_text(file))
    scope = {"input": plan.inputs}

    async def call(step):
        bound, ctx = (await box.get(step.tool)).bind(resolve(step.args, scope)), ToolContext()
        await bound.precondition(ctx)
        scope[step.id] = await bound.call(ctx)

    assert len(levels(plan)[0]) == 2
    for level in levels(plan):
        await asyncio.gather(*map(call, level))
    return resolve(plan.result, scope)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = shutil.copytree(EXAMPLES / "shop", tmp_path / "shop", ignore=shutil.ignore_patterns("shop.db*", ".jalon"))
    return Toolbox(load_project(folder).tools())


async def test_the_shop_plan_runs_again_and_again(shop):
    for earlier in range(3):
        result = await walk(EXAMPLES / "shop/refund.yaml", shop)
        assert result["earlier_refunds"] == earlier
        assert result["message"] == "Hello Amélie Roux, we have refunded 2.50 EUR on your cargo bike."


async def test_a_refund_is_previewed_guarded_checked_and_undone(shop):
    bound, ctx = (await shop.get("refund_order")).bind({"order_id": 1044, "amount": 12.5}), ToolContext()
    assert await bound.preview(ctx) == "Pay 12.50 EUR back to Mei Tanaka"
    assert await bound.check(ctx) is None
    result = await bound.call(ctx)
    assert await bound.check(ctx) == result
    with pytest.raises(ToolError, match=r"0\.00 EUR left"):
        await bound.precondition(ctx)
    await bound.undo(ctx, result)
    assert await bound.check(ctx) is None


async def test_the_git_plan_commits_through_the_real_server(tmp_path, monkeypatch):
    repository = make_repository(tmp_path / "my repository")
    monkeypatch.setenv("REPO", str(repository))
    monkeypatch.setenv("PATH", f"{git_server().parent}{os.pathsep}{os.environ['PATH']}")
    project = load_project(EXAMPLES / "git")
    box = Toolbox([], mcp=project.configuration.mcp)
    try:
        granted = await box.granted(project.agents["committer"].tools)
        assert [spec.writes for spec in granted.values()] == [False, False, True]
        result = await walk(EXAMPLES / "git/commit.yaml", box)
    finally:
        await box.close()
    assert "notes.txt" in result["status"]
    assert "First" in result["log"]
    assert git(repository, "log", "--format=%s").splitlines() == ["Save work in progress", "First"]
