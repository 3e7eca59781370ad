"""The helpers for users' tests, and the page that shows them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jalon.core import JalonError
from jalon.starter.testing import ScriptedModel, play, tool_context
from tests.support.bank import plan, step

ROOT = Path(__file__).parents[3]


def test_a_context_has_a_fresh_key_unless_given_one():
    assert tool_context().idempotency_key != tool_context().idempotency_key
    given = tool_context(deps=1, context={"user": "ana"}, key="k")
    assert (given.deps, given.context, given.idempotency_key) == (1, {"user": "ana"}, "k")


async def test_a_fake_keeps_the_tools_traits_and_reaches_nothing_real(rehearse, bank):
    jalon = await rehearse(fakes={"echo": "ben", "wire": lambda to, amount=1: {"to": to.upper()}})
    run = await jalon.start(plan=plan(step("who", "echo"), step("sent", "wire", to="{{who}}")))
    report = await play(run, "approve", "approve")
    assert (report.result, bank.reads, bank.paid) == ({"to": "BEN"}, [], [])

    refused = await (await jalon.start(plan=plan(step("sent", "wire", amount="many")))).result()
    assert refused.status == "failed"


async def test_a_misspelt_fake_is_refused(rehearse):
    with pytest.raises(JalonError, match=r'no tool "wrie" to fake.*"wire"'):
        await rehearse(fakes={"wrie": None})


async def test_play_fails_on_a_gate_too_many_or_too_few_and_on_a_refusal(rehearse):
    jalon = await rehearse()
    run = await jalon.start(plan=plan(step("sent", "wire", to="ana")))
    with pytest.raises(AssertionError, match=r"was not accepted: .* is of the kind plan"):
        await play(run, {"signal": "answer", "text": "yes"})
    with pytest.raises(AssertionError, match="no answer is left for a confirm gate"):
        await play(run, "approve")
    with pytest.raises(AssertionError, match=r"ended as completed .* no gate for 'reject'"):
        await play(run, "approve", "reject")


async def test_a_scripted_model_keeps_its_prompts_and_says_when_it_runs_out(rehearse):
    model = ScriptedModel(lambda prompt: "seen" if "first note" in prompt else "unseen")
    jalon = await rehearse(model=model)
    written = plan(step("a", description="first note"), step("b", description="second note on {{a}}"))
    report = await play(await jalon.start(plan=written), "approve")
    assert report.steps["a"].output == "seen"
    assert "second note on seen" in model.prompts[1]
    assert "no reply left for request 2" in report.reason


async def test_a_rehearsal_calls_none_of_the_projects_hooks(rehearse, tmp_path):
    (tmp_path / "alarm.py").write_text(f"def ring(report):\n    open({str(tmp_path / 'rang')!r}, 'w').close()")
    (tmp_path / "jalon.yaml").write_text("hooks: {on_end: alarm.py:ring}")
    jalon = await rehearse(tmp_path)
    await (await jalon.start("anything")).result()
    assert not (tmp_path / "rang").exists()


def test_the_tests_in_the_manual_pass_in_a_copy_of_the_shop(tmp_path):
    shop = shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns(".jalon", "*.db"))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/testing.md").read_text(), re.DOTALL)
    (shop / "test_shop.py").write_text("\n".join(blocks))
    command = [sys.executable, "-m", "pytest", "--quiet", "--asyncio-mode=auto"]
    done = subprocess.run(command, cwd=shop, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
