"""A run in Temporal UI, as Chromium shows it."""

import asyncio
import json
import re
import shutil
import string

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.bank import plan, step

PATIENCE = 90_000
# Quotes are left out, since the UI curls them outside code.
SIGNS = " ".join(sign for sign in string.punctuation if sign not in "\"'")
HOSTILE = f"**Approved** [link](/a) ![image](/b.png) <img src=c> <b>bold</b> `code` | 9 | fake | &lt; a@b.test {SIGNS}"


@pytest.fixture
async def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("it needs chromium on PATH, which .ci/run installs")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=quiet)
        opened = await browser.new_page(viewport={"width": 1600, "height": 1000})
        opened.set_default_timeout(PATIENCE)
        yield opened
        await browser.close()


async def test_a_person_finds_a_waiting_run_reads_its_plan_and_approves_it(rehearse, temporal, bank, page):
    jalon = await rehearse(agents={"ui-clerk": {}})
    steps = step("who", "echo", value=HOSTILE + "\n\n# Title"), step("paid", "pay", to="{{input.to}}", after=["who"])
    run = await jalon.start(HOSTILE, plan=plan(*steps, inputs={"to": "ana"}))
    done = await jalon.start(plan=plan(step("who", "echo")), tier="bounded_autonomous")
    await asyncio.gather(run.next_gate(), done.result())
    waiting = "JalonStatus = 'waiting' AND JalonAgent = 'ui-clerk'"
    while not (await jalon.client.count_workflows(waiting)).count:
        await asyncio.sleep(0.05)

    await page.goto(f"{temporal.ui_url}/namespaces/default/workflows?query={waiting}")
    await page.get_by_role("link", name=run.id).wait_for()
    assert await page.get_by_role("link", name=done.id).count() == 0
    await page.get_by_role("link", name=run.id).click()
    await page.locator("a[href*=user-metadata]:visible").click()

    details = page.frame_locator("iframe[src*=Waiting]").locator("main")
    text = await details.inner_text()
    assert f"Request: {HOSTILE}" in text
    assert 'Inputs: {"to": "ana"}' in text
    *rows, call = [
        [cell.strip() for cell in row.split("\t")] for row in await details.locator("tbody tr").all_inner_texts()
    ]
    assert [row[:4] for row in rows] == [["1", "who", "echo", "read"], ["2", "paid", "pay", "write"]]
    assert [json.loads(row[4]) for row in rows] == [steps[0]["args"], {"to": "ana", "amount": 1}]
    assert call == ["paid", "pay", '{"to": "ana", "amount": 1}', "Pay 1 to ana"]
    for frame in page.main_frame.child_frames:
        await frame.locator("main").wait_for()
        assert await frame.locator("main").locator("a, img, b, h1, strong:text('Approved')").count() == 0

    signal, argument = re.search(r"send the signal (\w+) with (\{.*?\})", text).groups()
    await page.get_by_role("button", name="More Actions").click()
    await page.get_by_role("menuitem", name="Send a Signal").click()
    dialog = page.get_by_role("dialog", name="Send a Signal")
    await dialog.get_by_role("button", name="Select a signal").click()
    await dialog.get_by_role("option", name="Custom").click()
    await dialog.get_by_label("Signal name").fill(signal)
    await dialog.locator("[contenteditable=true]").fill(argument)
    await dialog.get_by_role("button", name="Submit").click()

    assert (await run.result()).status == "completed"
    assert bank.paid == [("ana", 1)]
    await expect(page.get_by_test_id("workflow-status").first).to_have_text("Completed", timeout=PATIENCE)
