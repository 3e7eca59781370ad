"""Chromium, kept off the network."""

import shutil

import pytest
from playwright.async_api import async_playwright

PATIENCE = 30_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
async def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("it needs chromium on PATH, which .ci/run installs")
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield launched
        await launched.close()


async def new_page(browser, width=1280, **options):
    """With cookies of its own, as another person's would have."""
    page = await browser.new_page(viewport={"width": width, "height": 900}, **options)
    page.set_default_timeout(PATIENCE)
    return page
