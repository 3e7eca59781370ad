import io
import json
import logging

import pytest

from jalon.activities import secrets, tool
from jalon.activities.runs import hooks
from jalon.activities.secrets import masked
from jalon.starter.testing import ScriptedModel, play
from jalon.worker.configuration import load_project
from jalon.worker.logs import log_to


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setattr(secrets, "_configured", set())
    monkeypatch.setenv("SHOP_TOKEN", "tok/en\\value")
    monkeypatch.setenv("SHOP_KEY", "true")
    monkeypatch.setenv("SHOP_DATABASE", "postgresql://app:correct%20horse@db/x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cannot reach postgresql://app:hunter2@db/x", "cannot reach postgresql://app:[hidden]@db/x"),
        ("redis://:p@ss@cache:6379 is down", "redis://:[hidden]@cache:6379 is down"),
        ("postgresql://db/x?password=abc&sslmode=require", "postgresql://db/x?password=[hidden]&sslmode=require"),
        ("bad token tok/en\\value", "bad token [hidden]"),
        (repr("tok/en\\value"), "'[hidden]'"),
        ("GET /?t=tok%2Fen%5Cvalue", "GET /?t=[hidden]"),
        ('password "correct horse" refused', 'password "[hidden]" refused'),
        ("true: http://db:5432/ann@example.com", "true: http://db:5432/ann@example.com"),
    ],
)
def test_what_is_masked(text, expected):
    assert masked(text) == expected


def test_the_configuration_makes_a_variable_secret_by_where_it_uses_it(tmp_path, monkeypatch):
    for name in ("ONE", "TWO", "THREE"):
        monkeypatch.setenv(name, f"value of {name}")
    (tmp_path / "jalon.yaml").write_text("""
mcp:
  remote: {url: "http://localhost/mcp", headers: {Authorization: "Bearer ${ONE}"}}
  local: {command: serve, env: {API_KEY: "${TWO}", FOLDER: "${THREE}"}}
""")
    load_project(tmp_path)
    assert masked("value of ONE, value of TWO, value of THREE") == "[hidden], [hidden], value of THREE"


@pytest.mark.parametrize("as_json", [False, True])
def test_the_log_masks_messages_and_tracebacks(as_json, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    log_to(stream := io.StringIO(), logging.WARNING, as_json)
    url = "db://app:hunter2@db"
    logging.getLogger("shop").error("no %s", url, exc_info=ConnectionError(url))
    assert stream.getvalue().count("db://app:[hidden]@db") == 2 and "hunter2" not in stream.getvalue()


async def test_a_password_in_an_error_reaches_no_journal_history_log_or_model(rehearse, monkeypatch, caplog):
    monkeypatch.setattr(hooks, "TRIES", 2)
    url = "postgresql://app:hunter2@db/x"

    @tool(read_only=True)
    def db() -> str:
        """Read the database."""
        raise ConnectionError(f"cannot reach {url}")

    def on_end(report):
        raise ConnectionError(url)

    model = ScriptedModel(ScriptedModel.calling(("db", {})), "It is down.")
    jalon = await rehearse(tools=[db], model=model, on_end=on_end)
    run = await jalon.start("Look", planning="never")
    await play(run)
    handle = jalon.client.get_workflow_handle(run.id)
    await handle.result()
    history = b"".join([event.SerializeToString() async for event in handle.fetch_history_events()])
    journal = "".join(jalon.store.journal.export(run.id))
    for text in (model.prompts[-1], journal, history.decode(errors="replace"), caplog.text):
        assert "app:[hidden]@db" in text and "hunter2" not in text


def test_a_secret_is_masked_as_json_spells_it(monkeypatch):
    monkeypatch.setenv("SMTP_PASS", secret := 'p@ss "é\\word')
    monkeypatch.setenv("BYPASS_HOSTS", "intranet.example")
    for ascii_only in (True, False):
        assert (
            masked(json.dumps([secret, "intranet.example"], ensure_ascii=ascii_only))
            == '["[hidden]", "intranet.example"]'
        )
