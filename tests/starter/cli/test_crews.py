"""Crews on the command line, with the example's files."""

import shutil
from pathlib import Path

import jsonschema
import pytest

from jalon.core.documents import read_document
from jalon.worker import plugin
from tests.support.crews import Troupe, call, delegate

EXAMPLE = Path(__file__).parents[3] / "examples" / "crew"


@pytest.fixture
def example(cli, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".jalon", "brief.md"))


def reader(prompt):
    if "Output of" in prompt or "because" in prompt:
        return "a certificate" if "certificate" in prompt else "a full disk"
    return call("file_read", path="notes/checkout.md" if "checkout" in prompt else "notes/search.md")


def test_the_example_waits_at_its_write_and_ends_with_its_tree_drawn(cli, example, local, monkeypatch):
    asks = [delegate("reader", "Reread the search notes"), call("ask_agent", agent="reader", question="Sure?")]
    writer = [*asks, call("file_write", path="brief.md", content="Two incidents."), "Two incidents."]
    model = Troupe(Incident=reader, Incident_asked="Quite", Brief=writer)
    models = plugin.Models
    monkeypatch.setattr(plugin, "Models", lambda _, *others, **named: models(model, *others, **named))

    waiting = cli("crew", "crew.yaml", "--input", "audience=support", "--id", "weekly", status=3)
    assert all(
        words in waiting.err for words in ("agent writer", '» writer to reader: "Sure?"', "jalon approve weekly")
    )
    assert all(words in model.heard["Brief"][0] for words in ("for support", "a certificate", "a full disk"))
    done = cli("approve", "weekly")
    assert (done.out, Path("brief.md").read_text()) == ("Two incidents.\n", "Two incidents.")
    for text in (done.err, cli("show", "weekly").out):
        assert "  ✓ writer  brief  4 tool calls" in text
        assert "  └ ✓ reader  Reread the search notes  delegated · 1 tool call" in text
    assert cli("show", "weekly", "--json").json["metadata"]["budget_tool_calls"] == "6/20"


def test_check_draws_a_crew_and_the_schema_fits_it(cli, example):
    assert "checkout, search" in cli("check", "crew.yaml").out
    assert cli("check", "crew.yaml", "--json", "--budget", "depth=3").json["budget"]["depth"] == 3
    written, schema = read_document(Path("crew.yaml").read_text()).data, cli("schema", "crew").json
    jsonschema.validate(written | {"manager_agent": "writer", "verbose": True}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written | {"manager": "writer"}, schema)


def test_a_bad_file_gives_all_its_problems_and_starts_nothing(cli):
    Path("bad.yaml").write_text("goal: Go\ncolour: red\nagents: {a: {tools: [file_raed]}}\nverbose: true")
    for outcome in (cli("check", "bad.yaml", status=1), cli("crew", "bad.yaml", status=2)):
        assert all(
            words in outcome.err for words in ('2: unknown key "colour"', '3: agent "a": unknown tool', "verbose")
        )
    Path("good.yaml").write_text("goal: Go\nagents: {a: {}}")
    assert "a crew needs a model" in cli("crew", "good.yaml", status=2).err
    assert not Path(".jalon").exists()


def test_check_draws_a_graph(cli):
    text = "process: graph\nagents: {x: {}}\ntasks:\n  a: {description: Do, next: b}\n"
    Path("loop.yaml").write_text(text + "  b: {description: Do, next: [{to: [], when: visits > 1}, {to: a}]}")
    drawn = cli("check", "loop.yaml").out
    assert all(edge in drawn for edge in ("→ b", "end  when visits > 1", "↺ a  otherwise"))
    assert 't2 -->|"otherwise"| t1' in cli("check", "loop.yaml", "--mermaid").out
    jsonschema.validate(read_document(Path("loop.yaml").read_text()).data, cli("schema", "crew").json)
