"""The commands that need no server: the help, init, check, tools and schema, and what they make of mistakes."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator
from typer.main import get_command

from jalon.core.base.budget import DIMENSIONS
from jalon.core.config.settings import PRESETS, GateTiming, OnFailure, Planning, Tier
from jalon.core.documents import read_document
from jalon.starter.cli import app
from jalon.starter.cli.arguments import read_options, read_pairs

ROOT = Path(__file__).parents[3]


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


def test_the_help_imports_no_heavy_library():
    program = [sys.executable, "-X", "importtime", "-c", "from jalon.starter.cli import main; main()", "--help"]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip().partition(".")[0] for row in done.stderr.splitlines()}
    assert "approve" in done.stdout
    assert "typer" in imported
    assert not imported & {"pydantic", "pydantic_ai", "temporalio", "sqlalchemy", "rich", "asyncio"}


def test_every_command_takes_json_and_config_and_is_in_the_manual():
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    for path, command in commands(get_command(app)):
        assert {"--json", "--config"} <= {flag for parameter in command.params for flag in parameter.opts}, path
        assert f"jalon {path[0]}" in manual


def test_the_help_names_every_choice(cli):
    shown = cli("run", "--help").out
    choices = [name for kind in (Tier, Planning, GateTiming, OnFailure) for name in get_args(kind)]
    assert [name for name in (*choices, *PRESETS, *DIMENSIONS) if name not in shown] == []


def test_version(cli):
    assert cli("--version").out.startswith("jalon 0.")


def test_inputs_arrive_as_typed():
    typed = ["order=007", "v=1.10", "no=no", "q=a=b", "empty=", "list=[1]", "dry=false", 'ids:=[1, "2"]', "n:=7"]
    texts = {"order": "007", "v": "1.10", "no": "no", "q": "a=b", "empty": "", "list": "[1]"}
    assert read_pairs("--input", typed) == texts | {"dry": False, "ids": [1, "2"], "n": 7}


def test_limits_are_laid_over_a_preset_and_what_is_not_given_is_left_out():
    options = read_options(budget=["tokens=5", "strict", "wall-time=3 min"], tier=None)
    assert options == {"budget": {"tool_calls": 8, "depth": 1, "spawns": 1, "tokens": 5, "wall_time": "PT3M"}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "give a request"),
        ("run --plan refnud.yaml", 'no such file (did you mean "refund.yaml"?)'),
        ("run refund.yaml", "--plan refund.yaml"),
        ("run -p refund.yaml --input order", "write NAME=VALUE"),
        ("run -p refund.yaml -i ordr=1043", 'did you mean "order"'),
        ("run -p refund.yaml -i a=1 -i a=2", "given twice"),
        ("run -p refund.yaml -i a:=[1", "--input a: "),
        ("run -p refund.yaml --tier boss", "assisted"),
        ("run -p refund.yaml --budget strct", 'did you mean "strict"'),
        ("run -p refund.yaml --budget tool_call=3", 'did you mean "tool_calls"'),
        ("run -p refund.yaml --budget steps=2", "the budget allows 2"),
        ("run -p refund.yaml --gate-timeout soon", "not a duration"),
        ("run -p refund.yaml --agent suport", 'did you mean "support"'),
        ("run Refund", "model"),
        ("tools --agent suport", 'did you mean "support"'),
        ("schema plans", 'did you mean "plan"'),
        ("list --status wating", 'did you mean "waiting"'),
        ("list -c nowhere", "no such file"),
        ("show nope", "nope"),
        ("approve nope", "nope"),
        ("audit verify", "nothing has run here"),
        ("audit key", "no signing key"),
        ("init", "already has"),
    ],
)
def test_a_mistake_gets_a_message_and_creates_nothing(cli, arguments, message):
    cli("init")
    refused = cli(*arguments.split(), "--json", status=2)
    assert message in refused.err
    assert message in refused.json["error"]
    assert not Path(".jalon").exists()


def test_looking_creates_nothing(cli):
    assert cli("list", "--json").json == []
    assert cli("cache", "list", "--json").json == []
    assert cli("cache", "stats", "--json").json == {"entries": 0, "hits": 0, "bytes": 0}
    assert cli("server", "status", "--json", status=1).json == {"running": False}
    assert cli("server", "stop", "--json").json == {"stopped": False}
    assert list(Path().iterdir()) == []


def test_init_copies_the_example_and_overwrites_nothing(cli):
    files = cli("init", "my shop", "--json").json["files"]
    assert {"jalon.yaml", "refund.yaml", "start.py", "tools.py", ".gitignore"} <= set(files)
    assert Path("my shop/tools.py").read_text() == (ROOT / "examples/shop/tools.py").read_text()
    Path("tools.py").write_text("mine")
    cli("init", status=2)
    assert Path("tools.py").read_text() == "mine"
    assert not Path("jalon.yaml").exists()


def test_check_draws_a_sound_plan(cli):
    cli("init")
    found = cli("check", "refund.yaml", "--json").json
    assert (found["levels"], found["writes"]) == (
        [["order", "earlier"], ["refund"], ["message"]],
        ["refund", "message"],
    )
    assert "send_message  WRITE · no undo" in cli("check", "refund.yaml").out
    assert cli("check", "refund.yaml", "--mermaid").out.startswith("flowchart TD\n")
    assert not Path(".jalon").exists()


def test_check_reports_every_problem_with_its_line(cli):
    cli("init")
    Path("bad.yaml").write_text(
        "steps:\n  - {id: a, tool: get_ordr}\n  - {id: b, tool: get_order, args: {order_id: '{{c}}'}}"
    )
    first, second = cli("check", "bad.yaml", status=1).err.splitlines()
    assert first == 'error: bad.yaml:2: step "a": unknown tool "get_ordr" (did you mean "get_order"?)'
    assert second.startswith('error: bad.yaml:3: step "b": refers to unknown step "c"')
    assert [problem["line"] for problem in cli("check", "bad.yaml", "--json", status=1).json["problems"]] == [2, 3]


def test_a_broken_tools_file_is_named_with_its_line(cli):
    Path("jalon.yaml").write_text("tools: broken.py")
    Path("broken.py").write_text("print('noise')\nimport nothing_of_the_kind\n")
    refused = cli("tools", status=2)
    assert "broken.py:2: ModuleNotFoundError" in refused.err
    assert refused.out == ""


def test_an_mcp_server_that_cannot_start_is_named(cli):
    Path("jalon.yaml").write_text("mcp: {git: {command: ./missing}}")
    assert 'cannot connect to the MCP server "git"' in cli("tools", status=2).err


def test_tools_says_which_write(cli):
    cli("init")
    listed = cli("tools")
    assert "get_order(order_id: string)  read" in listed.out
    assert "file_write" in listed.err
    assert {tool["name"] for tool in cli("tools", "--json").json if tool["writes"]} == {
        "refund_order",
        "send_message",
    }


@pytest.mark.parametrize("file", ["shop/jalon", "shop/refund", "nightly/jalon", "nightly/nightly", "git/jalon"])
def test_the_schemas_accept_the_examples_and_refuse_a_misspelt_key(cli, file):
    data = read_document((ROOT / f"examples/{file}.yaml").read_text()).data
    validator = Draft202012Validator(cli("schema", "plan" if "steps" in data else "configuration").json)
    validator.validate(data)
    assert not validator.is_valid(data | {"stesp": []})
