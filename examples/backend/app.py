"""A web backend that starts runs, answers their gates, and has the inbox under /inbox. It has no tools and no model."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from temporalio.client import Client
from temporalio.envconfig import ClientConfig

from jalon.activities import Store
from jalon.core import GateReport, JalonError, Receipt, Report
from jalon.starter import Jalon, RunHandle, UnknownRun, inbox

PLAN = Path(__file__).with_name("credit.yaml")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    client = await Client.connect(**{"target_host": "127.0.0.1:7233", **ClientConfig.load_client_connect_config()})
    store = Store(None, Path(os.environ.get("JALON_HOME", ".jalon")))  # the worker's
    app.state.jalon = Jalon(client, task_queue="credits", store=store)
    app.mount("/inbox", inbox.app(app.state.jalon, identify=logged_in))
    yield
    store.close()


def logged_in(request: Request) -> inbox.Person | None:
    """This believes a cookie, which /login gives to anyone. Put your own login here."""
    return inbox.Person(name) if (name := request.cookies.get("user")) else None


def jalon_of(request: Request) -> Jalon:
    return request.app.state.jalon


app = FastAPI(lifespan=lifespan)
Runs = Annotated[Jalon, Depends(jalon_of)]
# This believes a header. Put your own login here: Jalon records who decided, and leaves it to you to check.
User = Annotated[str, Header(alias="X-User")]


@app.get("/login")
async def login(user: str) -> RedirectResponse:
    response = RedirectResponse("/inbox/")
    response.set_cookie("user", user, httponly=True)
    return response


@app.post("/credits", status_code=202)
async def ask(jalon: Runs, user: User, account: Annotated[str, Body()], cents: Annotated[int, Body(gt=0)]) -> dict:
    run = await jalon.start(plan=PLAN, inputs={"account": account, "cents": cents}, context={"user": user})
    return {"run": run.id}


async def message(jalon: Runs, user: User, conversation: str, text: Annotated[str, Body(embed=True)]) -> RunHandle:
    """As a dependency, so that a bad message gets its 400 before the stream has begun."""
    thread = json.dumps([user, conversation])  # with the user in it, nobody can name another's conversation
    return await jalon.start(text, thread=thread, context={"user": user}, answer=True, stream=True)


@app.post("/chat/{conversation}", response_class=EventSourceResponse)
async def chat(run: Annotated[RunHandle, Depends(message)]) -> AsyncIterator[ServerSentEvent]:
    """The run goes on if the browser leaves. The journal's events are left out: they are not for a customer."""
    yield ServerSentEvent(event="run", data={"run": run.id})
    async for update in run.stream():
        if update.type in ("text", "restart"):
            yield ServerSentEvent(event=update.type, data={"text": update.text or ""})
        elif update.gate:
            yield ServerSentEvent(event="gate", data={"gate": update.gate.id, "kind": update.gate.kind})
        elif update.report:
            yield ServerSentEvent(event="end", data={"status": update.report.status})


@app.get("/waiting")
async def waiting(jalon: Runs) -> dict[str, tuple[GateReport, ...]]:
    return {listing.id: (await jalon.get(listing.id).report()).gates for listing in await jalon.list("waiting")}


@app.get("/runs/{run}")
async def show(jalon: Runs, run: str) -> Report:
    return await jalon.get(run).report()


# Naming the gate means that a decision can only apply to what its sender was shown.
@app.post("/runs/{run}/gates/{gate}/approve")
async def approve(jalon: Runs, user: User, run: str, gate: str) -> Receipt:
    return taken(await jalon.get(run).approve(gate, by=user))


@app.post("/runs/{run}/gates/{gate}/reject")
async def reject(jalon: Runs, user: User, run: str, gate: str) -> Receipt:
    return taken(await jalon.get(run).reject(gate, by=user))


def taken(receipt: Receipt) -> Receipt:
    if receipt.status in ("refused", "ended"):
        raise HTTPException(409, receipt.reason)
    return receipt


@app.exception_handler(JalonError)
def refuse(request: Request, error: JalonError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, UnknownRun) else 400)
