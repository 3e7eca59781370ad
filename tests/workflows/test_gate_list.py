import asyncio

import pytest

from jalon.core import JalonError
from jalon.starter import Jalon
from tests.support.bank import plan, step
from tests.support.processes import eventually


async def test_the_gates_of_all_runs_are_listed_until_they_are_answered_or_their_run_is_terminated(rehearse):
    jalon = await rehearse(agents={"desk": {"tools": ["ask_user", "pay"]}})
    paying = await jalon.start("Pay them", plan=plan(step("a", "pay", to="ann"), step("b", "pay", to="bob")))
    gate = await paying.next_gate()
    asking = await jalon.start(plan=plan(step("q", "ask_user", question="Who?")), tier="bounded_autonomous")
    await asking.next_gate()

    async def both_are_listed():
        return len(await jalon.gates()) > 1

    await eventually(both_are_listed)
    first, second = await jalon.gates()
    assert (first.run, first.id, first.request, first.writes) == (paying.id, gate.id, "Pay them", 2)
    assert (first.summary, second.summary, second.kind) == ("Pay 1 to ann", "Who?", "question")

    await paying.approve()
    assert await jalon.gates() == [second]
    await jalon.client.get_workflow_handle(asking.id).terminate()
    while await jalon.gates():
        await asyncio.sleep(0.05)


async def test_a_client_with_no_store_says_that_it_needs_one(client):
    with pytest.raises(JalonError, match="the workers' `store`"):
        await Jalon(client).gates()
