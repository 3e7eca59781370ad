"""What the pages say and send, read without a browser."""

import asyncio
import html
import re
from uuid import uuid4

from jalon.activities import ToolError, tool
from tests.activities.store.batches import append
from tests.support.bank import plan, step


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text.partition("<main")[2])).split())


async def gate_of(run):
    return f"/runs/{run.id}/gates/{(await run.next_gate()).id}"


async def test_each_outcome_has_its_own_words_and_can_be_searched_for(rehearse, mount):
    jalon = await rehearse()
    ann = await (await mount(jalon)).client()
    two = plan(step("a", "pay", to="ann"), step("b", "pay", to="bob"))

    async def ended(request, plan, decision=None, **options):
        run = await jalon.start(request, plan=plan, **options)
        if decision:
            await ann.post(await gate_of(run), data=decision)
        await run.result()
        return run

    async def terminated():
        await (run := await jalon.start("Sixth", plan=two)).next_gate()
        await jalon.client.get_workflow_handle(run.id).terminate()
        while run.id not in [each.id for each in await jalon.list("failed")]:
            await asyncio.sleep(0.05)

    _, _, rejected, *_ = await asyncio.gather(
        ended("First, Amélie", two, {"action": "approve"}),
        ended("Second", two, {"action": "approve", "boxes": "0,1", "keep-0": "on"}),
        ended("Third", two, {"action": "reject", "text": "Too late"}),
        ended("Fourth", two, gate_timeout=1),
        ended("Fifth", plan(step("a", "missing")), tier="bounded_autonomous"),
        terminated(),
        ended("Seventh", plan(step("a", "wire", to="cy")), {"action": "reject"}, tier="bounded_autonomous"),
    )

    async def found(**query):
        rows = re.findall(r"<strong>(\w+).*?</svg>([^<]+)", (await ann.get("/runs", params=query)).text, re.DOTALL)
        return dict(rows)

    assert await found() == {
        **{"First": "Completed", "Second": "Completed with skips", "Third": "Rejected", "Fourth": "Expired"},
        **{"Fifth": "Failed", "Sixth": "Failed", "Seventh": "Rejected"},
    }
    assert await found(outcome="completed") == await found(q="AMELIE first") == {"First": "Completed"}
    page = words(await ann.get(f"/runs/{rejected.id}"))
    assert "rejected by ann: Too late" in page and "Who decided ann rejected" in page


async def test_the_list_of_runs_goes_on_where_its_last_page_ended(rehearse, mount):
    jalon = await rehearse()
    with jalon.store.values.putting("all", {}):
        for number in range(120):
            append(jalon.store, [], run=f"r{number:03}", request="odd" if number % 2 else "even")
    ann = await (await mount(jalon)).client()
    first = await ann.get("/runs?q=odd")
    second = await ann.get(html.unescape(re.search(r'id="older".*?href="/inbox([^"]+)', first.text)[1]))
    assert re.findall(r"r\d{3}", words(first) + words(second)) == [f"r{number:03}" for number in range(1, 120, 2)]
    assert "Older" not in words(second)


async def test_a_question_is_answered_and_an_unknown_write_is_settled(rehearse, mount):
    tried = []

    @tool
    def post(text: str) -> dict:
        """Post a letter."""
        tried.append(text)
        raise ConnectionError("the line dropped")

    jalon = await rehearse(tools=[post], agents={"desk": {"tools": ["post", "ask_user"]}})
    ann = await (await mount(jalon)).client()
    steps = step("ask", "ask_user", question="What shall it say?"), step("sent", "post", text="{{ask}}")
    run = await jalon.start(plan=plan(*steps), tier="bounded_autonomous")
    assert "What shall it say?" in words(await ann.get(gate := await gate_of(run)))
    assert (await ann.post(gate, data={"action": "answer", "text": " "})).status_code == 400
    assert "Your answer was accepted" in words(await ann.post(gate, data={"action": "answer", "text": "Hello"}))

    page = words(await ann.get(gate := await gate_of(run)))
    assert "Did this happen?" in page and "Text Hello" in page
    await ann.post(gate, data={"action": "not-done"})
    gate = await gate_of(run)
    assert "begins like JSON, but is not" in words(await ann.post(gate, data={"action": "done", "text": "{id"}))
    await ann.post(gate, data={"action": "done", "text": '{"id": 7}'})
    assert ((await run.result()).result, tried) == ({"id": 7}, ["Hello"] * 2)


async def test_a_page_that_has_gone_stale_decides_nothing(rehearse, mount, bank):
    jalon = await rehearse()
    ann = await (await mount(jalon)).client()
    run = await jalon.start(plan=plan(step("a", "pay", to="ann"), step("b", "wire", to="bob", after=["a"])))
    stale = await gate_of(run)
    await run.approve(by="ben")
    now = await gate_of(run)
    for path, form in ((stale, {"action": "approve"}), (f"{stale}/edit?call=b", {"value-to": "cy"})):
        answer = await ann.post(path, data=form)
        assert (answer.status_code, now in answer.text) == (409, True)
        assert "came too late. Nothing was decided" in words(answer) and "ben approved" in words(answer)
    assert (len((await run.report()).decisions), bank.paid) == (1, [("ann", 1)])
    assert 'Pay – to: "ann", amount: 1' in words(await ann.get(now))


async def test_a_run_that_stopped_short_has_a_button_that_retries_it_once(rehearse, mount, bank):
    errors = [ToolError("the line is down")]

    @tool
    def ring() -> str:
        if errors:
            raise errors.pop()
        return "rung"

    jalon = await rehearse(tools=[ring, *bank.tools])
    ann = await (await mount(jalon)).client()
    steps = plan(step("pay", "pay", to="ann"), step("ring", "ring", after=["pay"]))
    run = await jalon.start(plan=steps, tier="long_autonomous")
    await run.result()
    (action,) = re.findall(r'<form method="post" action="/inbox(/runs/[^"]*)"', (await ann.get(f"/runs/{run.id}")).text)
    assert (await ann.post(action, headers={"Sec-Fetch-Site": "cross-site"})).status_code == 403

    pages = [await ann.post(action) for _ in range(2)]

    assert {page.url.path for page in pages} == {f"/inbox/runs/{run.id}-retry-1"}
    assert ((await jalon.get(f"{run.id}-retry-1").result()).result, bank.paid) == ("rung", [("ann", 1)])
    old, new = [words(await ann.get(f"/runs/{each}")) for each in (run.id, f"{run.id}-retry-1")]
    assert "See its retry" in old and "Retry" not in old + new
    assert f"Goes on from {run.id}" in new and "Done earlier, and not repeated" in new
    assert (await ann.post(f"/runs/{run.id}-retry-1/retry")).status_code == 400


async def test_a_call_of_an_outside_agent_has_no_retry_and_one_that_joined_leads_to_the_first(rehearse, mount):
    jalon, second = await rehearse(), uuid4().hex
    ann = await (await mount(jalon)).client()
    first = await jalon.call("pay", {"to": "ann"}, thread="ticket-7")
    await jalon.call("pay", {"to": "ann"}, thread="ticket-7", id=second)
    await jalon.get(first.run).reject()
    await jalon.get(first.run).result()
    rejected, joined = [await ann.get(f"/runs/{run}") for run in (first.run, second)]
    assert "Conversation ticket-7" in words(rejected) and "Retry" not in words(rejected) + words(joined)
    assert f'href="/inbox/runs/{first.run}"' in joined.text
