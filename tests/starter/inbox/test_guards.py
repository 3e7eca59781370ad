import pytest

from jalon.core import JalonError
from jalon.starter import Jalon
from jalon.starter.inbox import Person, app
from tests.support.bank import plan, step

APPROVE = {"action": "approve"}


@pytest.fixture
async def waiting(rehearse, mount):
    jalon = await rehearse()
    run = await jalon.start("A secret", plan=plan(step("pay", "pay", to="ana")), id=f"a/b c?#{jalon.task_queue}")
    return await mount(jalon), run, f"/runs/a%2Fb%20c%3F%23{jalon.task_queue}/gates/{(await run.next_gate()).id}"


async def test_nobody_sees_or_decides_anything_without_signing_in(waiting):
    site, run, gate = waiting
    stranger, ann = await site.client(who=""), await site.client()
    for path in ("/", "/runs", gate, f"{gate}/edit?call=pay", gate.partition("/gates")[0]):
        seen, unseen = await ann.get(path), await stranger.get(path)
        assert (seen.status_code, "A secret" in seen.text) == (200, True)
        assert (unseen.status_code, "A secret" in unseen.text) == (401, False)
        assert "frame-ancestors 'none'" in seen.headers["content-security-policy"]
    for path in (gate, f"{gate}/edit?call=pay"):
        assert (await stranger.post(path, data=APPROVE | {"value-to": "bob"})).status_code == 401
    assert (await run.report()).decisions == ()
    assert (await ann.get("/runs/nothing")).status_code == 404


async def test_another_host_name_and_another_sites_form_are_refused(waiting):
    site, run, gate = waiting
    ann = await site.client()
    assert (await ann.get("/", headers={"Host": "other.test"})).status_code == 400
    del ann.headers["Sec-Fetch-Site"]
    own = site.url.removesuffix("/inbox")
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": own},
    ):
        assert (await ann.post(gate, data=APPROVE, headers=headers)).status_code == 403, headers
    assert (await run.report()).decisions == ()
    assert "Your approval was accepted" in (await ann.post(gate, data=APPROVE, headers={"Origin": own})).text
    assert [each.by for each in (await run.result()).decisions] == ["ann"]


async def test_a_host_may_identify_people_in_an_async_function_and_send_the_rest_to_its_own_page(rehearse, mount):
    async def identify(request):
        return Person("bo") if request.cookies["who"] == "bo" else None

    site = await mount(await rehearse(), identify=identify, sign_in_url="/login")
    assert (await (await site.client("bo")).get("/")).status_code == 200
    assert 'href="/login"' in (await (await site.client("cy")).get("/")).text


def test_an_inbox_needs_the_store(client):
    with pytest.raises(JalonError, match="the workers' `store`"):
        app(Jalon(client), identify=lambda _: None)
