"""Agents of other frameworks, with their calls behind Jalon."""

import asyncio
import importlib
import signal
import sys

import pytest

from jalon.activities import tool

PAID = "paid {{ann}}"


@pytest.fixture(params=["pydantic_ai", "langgraph", "openai_agents"])
def framework(request):
    return importlib.import_module(f"tests.support.outside.on_{request.param}")


@pytest.fixture
def paid():
    return []


@pytest.fixture
def after_paying():
    return []


@pytest.fixture
async def jalon(rehearse, paid, after_paying):
    @tool(name="bank.pay")  # no provider takes a dot
    async def pay(to: str) -> str:
        paid.append(to)
        for then in after_paying:
            await then()
        return f"paid {to}"

    return await rehearse(tools=[pay])


async def waiting_run(jalon):
    while not (gates := await jalon.gates()):
        await asyncio.sleep(0.02)
    return jalon.get(gates[0].run)


async def to_the_end(framework, jalon, folder):
    while (answer := await framework.talk(jalon, folder, True)) is None:
        pass
    return answer


async def test_a_gated_call_waits_for_a_person(framework, jalon, paid, tmp_path):
    talking = asyncio.create_task(framework.talk(jalon, tmp_path, False))
    run = await waiting_run(jalon)
    assert (paid, talking.done(), bool((await run.report()).thread)) == ([], False, True)
    await run.approve()
    assert (await talking, paid) == (PAID, ["{{ann}}"])


async def test_a_gated_call_suspends_the_agent(framework, jalon, paid, tmp_path):
    assert (await framework.talk(jalon, tmp_path, True), paid) == (None, [])
    await (await waiting_run(jalon)).approve()
    assert (await framework.talk(jalon, tmp_path, True), paid) == (PAID, ["{{ann}}"])


async def test_resuming_the_agent_approves_nothing(framework, jalon, paid, tmp_path):
    assert await framework.talk(jalon, tmp_path, True) is None
    resumed = asyncio.create_task(to_the_end(framework, jalon, tmp_path))
    assert not (await asyncio.wait([resumed], timeout=0.3))[0]
    await (await waiting_run(jalon)).reject(feedback="too soon")
    assert ("Not done, rejected: too soon" in await resumed, paid) == (True, [])


async def test_an_agent_killed_just_after_a_write_does_not_repeat_it(
    framework, jalon, paid, after_paying, temporal, tmp_path
):
    suspend = "openai" in framework.__name__  # only an interrupted run of its SDK has a state to save
    arguments = framework.__name__, temporal.address, jalon.task_queue, str(tmp_path), str(suspend)
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "tests.support.outside", *arguments)

    async def kill():
        process.kill()
        await process.wait()

    after_paying.append(kill)
    try:
        run = await waiting_run(jalon)
        while not (tmp_path / "saved").exists():
            await asyncio.sleep(0.02)
        await run.approve()
        assert ((await run.result()).status, process.returncode) == ("completed", -signal.SIGKILL)
    finally:
        if process.returncode is None:
            await kill()
    assert (await framework.talk(jalon, tmp_path, suspend), paid) == (PAID, ["{{ann}}"])
    assert len(await jalon.list()) == 1
