"""An inbox mounted in a host's application, which takes the person's name from a cookie."""

import asyncio
from contextlib import AsyncExitStack

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from jalon.starter.inbox import Person, app
from jalon.starter.inbox.serving import listener, serving
from tests.support.browser import browser, new_page

__all__ = ["browser"]


def from_cookie(request):
    name, *groups = request.cookies.get("who", "").split(".")
    return Person(name, groups) if name else None


class Browserless(httpx2.AsyncClient):
    async def post(self, *arguments, **options):
        """Like a page, it looks again for as long as a decision waits for a worker."""
        response = await super().post(*arguments, **options)
        while "waits for a worker" in response.text:
            await asyncio.sleep(0.1)
            response = await self.get(response.url)
        return response


class Site:
    def __init__(self, url, stack):
        self.url, self._stack = url, stack

    async def client(self, who="ann"):
        """It sends what a browser sends from the inbox's own pages."""
        options = {"cookies": {"who": who}, "headers": {"Sec-Fetch-Site": "same-origin"}, "trust_env": False}
        client = Browserless(base_url=self.url, follow_redirects=True, timeout=50, **options)
        return await self._stack.enter_async_context(client)

    async def open(self, browser, path="/", who="ann", **options):
        page = await new_page(browser, **options)
        await page.context.add_cookies([{"name": "who", "value": who, "url": f"{self.url}/"}])
        await page.goto(self.url + path)
        return page


@pytest.fixture
async def mount():
    async with AsyncExitStack() as stack:

        async def start(jalon, **options):
            listening = stack.enter_context(listener("127.0.0.1", 0))
            host = Starlette(routes=[Mount("/inbox", app(jalon, **{"identify": from_cookie} | options))])
            await stack.enter_async_context(serving(host, listening))
            return Site(f"http://127.0.0.1:{listening.getsockname()[1]}/inbox", stack)

        yield start
