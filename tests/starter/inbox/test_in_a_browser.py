"""The inbox as Chromium shows it."""

import re

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from tests.support.bank import plan, step
from tests.support.browser import PATIENCE

HOSTILE = '<img src=x><b>bold</b>"><script>x</script> {{ 7*7 }}'
expect.set_options(timeout=PATIENCE)


async def assert_sound(page):
    """On a phone in the dark and on a desk in the light: accessible, no wider than the screen, and all text text."""
    for width, scheme in ((390, "dark"), (1280, "light")):
        await page.set_viewport_size({"width": width, "height": 900})
        await page.emulate_media(color_scheme=scheme)
        found = (await Axe().run(page)).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
        assert await page.evaluate("document.documentElement.scrollWidth") <= width, page.url
    assert await page.locator("main :is(img, b, script)").count() == 0


async def press_on(page, name, key="Enter"):
    """Reaches a control with the Tab key alone."""
    for _ in range(40):
        await page.keyboard.press("Tab")
        if name in await page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText"):
            return await page.keyboard.press(key)
    raise AssertionError(f"Tab never reaches {name}")


async def test_a_person_with_only_a_keyboard_sees_a_request_arrive_and_approves_a_part(rehearse, mount, browser, bank):
    jalon = await rehearse()
    jalon.ui_url = "http://127.0.0.1:1"
    page = await (await mount(jalon)).open(browser)
    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    payee = HOSTILE.partition(" {{")[0] + "\u202e" + "w" * 80
    steps = step("a", "pay", to=payee, amount=5), step("b", "pay", to="bob", amount=7), step("c", "echo", after=["a"])
    bank.hold(payee)
    await jalon.start(HOSTILE, plan=plan(*steps), gate_timeout=7500)
    await expect(page.get_by_role("link", name=HOSTILE)).to_contain_text("Expires in 2 hours")
    await assert_sound(page)

    await press_on(page, HOSTILE)
    await expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    await expect(page.get_by_label(re.compile("Pay 5 to"))).to_be_checked()
    assert "</script>\\u202ewww" in await page.locator("main").inner_text()
    await expect(page.get_by_role("img", name="Pay, then Pay, then Echo")).to_be_visible()
    await assert_sound(page)
    await press_on(page, "Pay 7 to bob", "Space")
    await page.keyboard.press("Enter")  # which must not approve
    await expect(page.get_by_text("1 unticked, and will not be done")).to_be_visible()
    await press_on(page, "Approve")
    await expect(page.get_by_text("Your approval was accepted")).to_be_visible()
    await assert_sound(page)

    await press_on(page, "See the run")
    await expect(page.locator("#step-a .pill")).to_have_text("Working")
    await page.locator("#step-a summary").click()
    bank.release()
    await expect(page.locator("#run .banner")).to_contain_text("Completed with skips")
    await expect(page.locator("#step-a").get_by_role("heading", name="Returned")).to_be_visible()
    await expect(page.get_by_role("link", name="Open in Temporal UI")).to_be_visible()
    assert bank.paid == [(payee, 5)]
    await assert_sound(page)
    await page.get_by_role("navigation").get_by_role("link", name="All runs").click()
    await expect(page.get_by_role("link", name=HOSTILE)).to_contain_text("Completed with skips")
    await assert_sound(page)


async def test_a_large_gate_gives_totals_and_keeps_what_is_unticked_from_page_to_page(rehearse, mount, browser, bank):
    jalon = await rehearse()
    paying = step("pay", "pay", for_each=list(range(1, 28)), to="p{{item}}", amount="{{item}}")
    run = await jalon.start(plan=plan(paying), gate="first_write", budget={"tool_calls": 30})
    site, gate = await mount(jalon), f"/runs/{run.id}/gates/{(await run.next_gate()).id}"
    page, onlooker = await site.open(browser, gate, width=390), await site.open(browser, gate, who="ben")
    await expect(page.get_by_role("list", name="Totals")).to_have_text(re.compile(r"27× Pay\s+378Amount, in all"))
    await page.get_by_label("Pay 2 to p2", exact=False).first.uncheck()
    await page.get_by_role("button", name="Next").click()
    await page.get_by_label("Pay 27 to p27").uncheck()
    await expect(page.get_by_text("2 unticked")).to_be_visible()
    await page.get_by_role("button", name="Previous").click()
    await expect(page.get_by_label("Pay 2 to p2")).not_to_be_checked()
    await page.get_by_role("button", name="Approve").click()
    await expect(onlooker.get_by_text("This no longer waits for a decision")).to_be_visible()
    await run.result()
    assert {amount for _, amount in bank.paid} == set(range(1, 28)) - {2, 27}
