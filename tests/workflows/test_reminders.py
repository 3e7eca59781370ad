"""Telling people that a gate waits, again and again, through a hook and through Apprise."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jalon.core import JalonError
from jalon.starter.testing import play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step

PAY = plan(step("pay", "pay", to="Amélie"), goal="Pay Amélie")


@pytest.fixture
async def webhook():
    """Its Apprise URL, and a queue of what it gets."""
    messages, loop = asyncio.Queue(), asyncio.get_running_loop()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            loop.call_soon_threadsafe(messages.put_nowait, body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/secret", messages
        server.shutdown()


@pytest.mark.history("reminders")
async def test_notify_sends_a_link_and_nothing_of_the_call(rehearse, webhook):
    url, messages = webhook
    jalon = await rehearse(notify=[url], inbox_url="https://inbox.example/", remind_after=0.5)
    run = await jalon.start(plan=PAY, id="pay <@all>")
    link = f"https://inbox.example/runs/pay%20%3C%40all%3E/gates/{(await run.next_gate()).id}"
    sent = [await messages.get(), await messages.get()]
    await play(run, "approve")
    assert sorted((each["title"], each["message"]) for each in sent) == [
        ("Jalon: A plan waits for approval", link),
        ("Reminder: A plan waits for approval", link),
    ]
    assert "secret" not in json.dumps(jalon.store.journal.events(run.id))


async def test_reminders_go_on_after_a_run_continues_as_new_and_end_with_its_gate(rehearse, impatient):
    told = asyncio.Queue()

    async def on_gate(ctx, gate):
        told.put_nowait((gate.reminders, ctx.idempotency_key))

    jalon = await rehearse(client=impatient, on_gate=on_gate, remind_after=0.2)
    run = await jalon.start(plan=PAY)
    heard = dict([await told.get() for _ in range(5)])
    assert (sorted(heard), len(set(heard.values()))) == ([0, 1, 2, 3, 4], 5)
    described = await impatient.get_workflow_handle(run.id).describe()
    assert described.run_id != described.raw_info.first_run_id
    await play(run, "approve")
    kinds = [event["type"] for event in jalon.store.journal.events(run.id)]
    assert "reminded" not in kinds[kinds.index("decided") :]


def test_a_url_that_apprise_does_not_know_is_refused_without_being_shown(tmp_path):
    with pytest.raises(JalonError, match="URL 1 of `notify`") as refusal:
        JalonPlugin(home=tmp_path, notify=["nosuch://secret"])
    assert "secret" not in str(refusal.value)
