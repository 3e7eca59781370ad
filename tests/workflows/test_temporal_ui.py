"""A run in Temporal UI, as Chromium shows it."""

import asyncio
import re
import string
from pathlib import Path

from playwright.async_api import expect

from tests.support.bank import plan, step, until
from tests.support.browser import PATIENCE, browser, new_page

__all__ = ["browser"]

# Quotes are left out, since the UI curls them outside code.
SIGNS = " ".join(sign for sign in string.punctuation if sign not in "\"'")
HOSTILE = f"**Approved** [link](/a) ![image](/b.png) <img src=c> <b>bold</b> `code` | 9 | fake | &lt; a@b.test {SIGNS}"
MANUAL = (Path(__file__).parents[2] / "docs/reference/temporal.md").read_text()
NEEDS_A_PERSON = re.search(r"`(.*)` \| The runs that need a person", MANUAL)[1]


async def send(page, signal, argument):
    await page.get_by_role("button", name="More Actions").click()
    await page.get_by_role("menuitem", name="Send a Signal").click()
    dialog = page.get_by_role("dialog", name="Send a Signal")
    await dialog.get_by_role("button", name="Select a signal").click()
    await dialog.get_by_role("option", name="Custom").click()
    await dialog.get_by_label("Signal name").fill(signal)
    await dialog.locator("[contenteditable=true]").fill(argument)
    await dialog.get_by_label("Signal name").focus()  # the UI then lays the JSON out, which moves the button
    await dialog.get_by_role("button", name="Submit").click()


async def test_the_manuals_filter_finds_just_the_runs_that_need_a_person(rehearse):
    jalon = await rehearse(agents={"ui-filter": {}})
    runs = waiting, paused, terminated, done = [await jalon.start(plan=plan(step("a", "echo"))) for _ in range(4)]
    await asyncio.gather(*(run.next_gate() for run in runs))

    async def found(query):
        return {each.id async for each in jalon.client.list_workflows(f"{query} AND JalonAgent = 'ui-filter'")}

    while len(await found("JalonStatus = 'waiting'")) < len(runs):
        await asyncio.sleep(0.05)
    await asyncio.gather(paused.pause(), jalon.client.get_workflow_handle(terminated.id).terminate(), done.reject())
    for query in ("JalonStatus = 'paused'", "JalonStatus = 'rejected'", "ExecutionStatus = 'Terminated'"):
        while not await found(query):
            await asyncio.sleep(0.05)
    assert await found(NEEDS_A_PERSON) == {waiting.id, paused.id}


async def test_a_person_opens_the_link_reads_the_gate_and_sees_what_came_of_it(rehearse, temporal, bank, browser):
    jalon, page = await rehearse(), await new_page(browser, 1600)
    jalon.ui_url = temporal.ui_url
    steps = step("who", "echo", value=HOSTILE + "\n# Title"), step("paid", "pay", to="{{input.to}}", after=["who"])
    run = await jalon.start(HOSTILE, plan=plan(*steps, inputs={"to": "nobody"}), inputs={"to": "ana"})
    await run.next_gate()
    await run.approve("mistyped", by="ben")
    assert (await jalon.get(run.id).locate()).url == run.url
    await page.goto(run.url)

    text = (await page.frame_locator("iframe[src*=Waiting]").locator("main").inner_text()).strip()
    assert text.startswith("The last signal was refused. approve from ben: there is no gate")
    for expected in (f"Request: {HOSTILE}", "Pay 1 to ana", "to: ana", f"read echo, value {HOSTILE} ↵ # Title"):
        assert expected in text
    for frame in page.main_frame.child_frames:
        await frame.locator("main").wait_for()
        assert await frame.locator("main").locator("a, img, b, h1, table, strong:text('Approved')").count() == 0

    signal, argument = re.search(r"Approve: (\w+) with (\{.*?\})", text).groups()
    await send(page, signal, argument.replace("YOUR NAME", "ann"))
    heard = (await until(run, lambda report: report.decisions[1:])).decisions[1]
    assert (heard.status, heard.by) == ("accepted", "ann"), heard.reason
    report = await run.result()
    assert (bank.paid, report.inputs, report.plan["inputs"]) == ([("ana", 1)], {"to": "ana"}, {"to": "ana"})
    await page.reload()
    ended = page.frame_locator("iframe[src*=Completed]").locator("main")
    await expect(ended).to_contain_text(
        re.compile("Result.*ann: approve.*paid: completed", re.DOTALL), timeout=PATIENCE
    )
