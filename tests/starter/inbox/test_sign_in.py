import json
import time

import httpx2
import pytest

from jalon.activities import Store
from jalon.core import JalonError
from jalon.starter import Jalon, Signer
from jalon.starter.inbox import app, links, sign_in
from jalon.starter.inbox.links import Links
from jalon.starter.inbox.sign_in import SignIn
from jalon.worker import load_project

URL = "http://localhost:8234"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("JALON_HOME", raising=False)
    (tmp_path / "jalon.yaml").write_text("{}")
    return load_project(tmp_path)


@pytest.fixture
def inbox(client, project):
    """Starts one, and gives a way to open browsers on it."""

    def start(trusted):
        pages = app(Jalon(client, store=Store(None, project.home)), identify=SignIn(trusted))
        options = {"base_url": URL, "headers": {"Origin": URL}, "follow_redirects": True}
        return lambda: httpx2.AsyncClient(transport=httpx2.ASGITransport(pages), **options)

    return start


async def enter(browser, link):
    return (await browser.post("/sign-in", data={"token": link.partition("token=")[2]})).status_code


async def test_a_link_works_once_and_a_preview_does_not_use_it_up(inbox, project):
    browser = inbox(made := Links(project, URL))
    ann, other, link = browser(), browser(), made.make("ann")
    assert "Welcome, ann" in (await other.get(link)).text
    assert (await other.get("/")).status_code == 401
    assert (await enter(ann, link), await enter(other, link)) == (200, 401)
    assert "<span>ann</span>" in (await ann.get(link)).text

    other.cookies.update(ann.cookies)
    await ann.post("/sign-out")
    assert [(await each.get("/")).status_code for each in (ann, other)] == [401, 401]


async def test_a_link_that_is_old_or_anothers_lets_nobody_in(inbox, project, tmp_path_factory, monkeypatch):
    before_the_start = (made := Links(project, URL)).make("ann")
    browser = inbox(made)()
    (elsewhere := tmp_path_factory.mktemp("other") / "jalon.yaml").write_text("{}")
    with monkeypatch.context() as patch:
        patch.setattr(links, "LINK_SECONDS", 0)
        assert await enter(browser, made.make("ann")) == 401
    others = Links(load_project(elsewhere), URL).make("ann"), Links(project, "http://localhost:1").make("ann")
    for link in (before_the_start, *others, "token=", "token=é.a.b"):
        assert await enter(browser, link) == 401, link
    assert await enter(browser, made.make("ann")) == 200


async def test_a_session_ends(inbox, project, monkeypatch):
    browser = inbox(made := Links(project, URL))()
    assert await enter(browser, made.make("ann")) == 200
    cookies, later = dict(browser.cookies), time.time() + sign_in.SESSION_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    sent = {"Cookie": "; ".join(map("=".join, cookies.items()))}
    assert (await browser.get("/", headers=sent)).status_code == 401


async def test_with_approvers_a_link_needs_the_persons_key_or_the_inboxs(inbox, tmp_path):
    keys = {name: Signer.create(tmp_path / f"{name}.pem") for name in ("ann", "bob", "inbox", "portal")}
    listed = {name: {"key": f"{name}.pub.pem", "vouches": name in ("inbox", "portal")} for name in keys}
    (tmp_path / "jalon.yaml").write_text(json.dumps({"approvers": listed}))
    made = {name: Links(load_project(tmp_path), URL, key) for name, key in keys.items()}
    shared, anns_own = inbox(made["inbox"]), inbox(made["ann"])
    for served, key, name, status in [
        (shared, "inbox", "bob", 200),
        (shared, "portal", "ann", 401),
        (anns_own, "ann", "ann", 200),
        (anns_own, "bob", "bob", 401),
        (anns_own, "inbox", "ann", 401),
    ]:
        assert await enter(served(), made[key].make(name)) == status, (key, name)
    with pytest.raises(JalonError, match="signs in nobody else"):
        made["ann"].make("bob")
    with pytest.raises(JalonError, match="give --key"):
        Links(load_project(tmp_path), URL)

    assert await enter(ann := shared(), made["ann"].make("ann")) == 200
    (tmp_path / "ann.pub.pem").unlink()
    assert (await ann.get("/")).status_code == 401
