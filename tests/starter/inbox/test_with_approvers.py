"""Several people decide in Chromium, on a run whose policy asks for them."""

from uuid import uuid4

import pytest
from playwright.async_api import expect

from jalon.starter import Jalon
from jalon.worker import JalonPlugin
from tests.starter.inbox.test_in_a_browser import assert_sound
from tests.support.approvers import POLICY, Office
from tests.support.bank import plan, step


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def paying(amount):
    return plan(step("pay", "pay", to="Amélie", amount=amount))


async def test_an_edited_amount_is_judged_again_and_needs_a_quorum_of_two(rehearse, mount, browser, office, bank):
    jalon = await rehearse(approvers=office.approvers, policy=POLICY)
    jalon.signer = office.portal
    run = await jalon.start("Refund the bike", plan=paying(150), signer=office.cy)
    await run.next_gate()
    site = await mount(jalon)
    page = await site.open(browser, who="ann.finance")

    async def become(who):
        await page.context.add_cookies([{"name": "who", "value": who, "url": f"{site.url}/"}])
        await page.goto(f"{site.url}/")

    await expect(page.get_by_text("Show 1 waiting for others")).to_be_visible()
    await become("lea")
    await page.get_by_role("link", name="Asked by cy").click()
    await page.get_by_role("link", name="Change").click()
    await page.get_by_label("Amount").fill("1.5")
    await page.get_by_role("button", name="Save the change").click()
    await expect(page.get_by_text("Your change was refused")).to_be_visible()
    await assert_sound(page)
    await page.goto(f"{site.url}/")
    await page.get_by_role("link", name="Asked by cy").click()
    await page.get_by_role("link", name="Change").click()
    await page.get_by_label("Amount").fill("5000")
    await page.get_by_role("button", name="Save the change").click()
    await page.get_by_role("link", name="See what waits now").click()
    await expect(page.get_by_text("Pay 5000 to Amélie")).to_be_visible()
    await expect(page.get_by_text("This is for somebody else to approve")).to_be_visible()

    await become("ann")
    await page.get_by_role("link", name="0 of 2 approvals").click()
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator(".decision")).to_contain_text("You have been counted")
    await expect(page.locator(".decision")).to_contain_text("Who still may: bob, finance")
    await assert_sound(page)
    assert bank.paid == []

    await become("dee.finance")  # whom only the host knows
    await page.get_by_role("link", name="1 of 2 approvals").click()
    await page.get_by_role("button", name="Approve").click()
    await expect(page.get_by_text("The run went through to its end")).to_be_visible()
    accepted = [(each.signal, each.by) for each in (await run.result()).decisions if each.status == "accepted"]
    assert (accepted, bank.paid) == ([("edit", "lea"), ("approve", "ann"), ("approve", "dee")], [("Amélie", 5000)])


async def test_a_rejection_waits_through_a_workers_restart(client, mount, browser, office, bank, tmp_path):
    def plugin():
        return JalonPlugin(tools=bank.tools, home=tmp_path / "home", approvers=office.approvers, policy=POLICY)

    jalon = Jalon(client, uuid4().hex, store=(first := plugin()).store, signer=office.portal)
    async with jalon.worker(first):
        run = await jalon.start("Refund the bike", plan=paying(150), signer=office.cy)
        gate = await run.next_gate()
    page = await (await mount(jalon)).open(browser, f"/runs/{run.id}/gates/{gate.id}", who="lea", width=390)
    await page.get_by_text("Reject…").click()
    await page.get_by_label("Reason").fill("Outside the 30 days")
    await page.get_by_role("button", name="Reject", exact=True).click()
    await expect(page.get_by_text("Your rejection is saved, and waits for a worker")).to_be_visible()
    await expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    async with jalon.worker(second := plugin()):
        await expect(page.get_by_text("Your rejection was accepted")).to_be_visible()
        await expect(page.get_by_text("rejected by lea: Outside the 30 days")).to_be_visible()
        assert ((await run.result()).status, bank.paid) == ("rejected", [])
    first.store.close()
    second.store.close()
