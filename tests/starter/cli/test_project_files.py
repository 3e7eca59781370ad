"""Files as other programs write them: `.env`, a pasted block of MCP servers, and CrewAI's pair."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from jalon.activities.tools.tool import ToolContext, ToolError, tool
from jalon.core import Invalid, JalonError, parse_plan
from jalon.core.crews.reading import read_crew
from jalon.starter.client.crews import crew_document
from jalon.worker import JalonPlugin
from jalon.worker.configuration import load_project

WRAPPED = """
import functools, os
from jalon.activities import tool

def logged(function): return lambda **given: function(**given)

@logged
@tool
def save(): ...

@functools.cache
@tool
def load(): ...

def greet(): ...
greet.__doc__ = os.environ["WHO"] + os.environ["KEPT"]
greet = tool(greet)
"""


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)


def test_the_command_reads_env_warns_of_hidden_tools_and_prints_json_in_any_locale(tmp_path):
    write(tmp_path, jalon="tools: [wrapped.py]")
    (tmp_path / "wrapped.py").write_text(WRAPPED)
    (tmp_path / ".env").write_text('\ufeffexport WHO="Zoë 😀 "\r\nKEPT=file\r\nnot a setting\r\n')
    done = subprocess.run(
        [Path(sys.executable).with_name("jalon"), "tools", "--json", "-c", tmp_path],
        env=os.environ | {"KEPT": "environment", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "1"},
        capture_output=True,
        text=True,
    )
    assert "Zoë 😀 environment" in json.dumps(json.loads(done.stdout), ensure_ascii=False)
    assert all(words in done.stderr for words in (".env:3: ", '"save" is not offered', '"load" is not offered'))


@pytest.mark.parametrize(("name", "args"), [("file_read", {}), ("file_write", {"content": "A=b"})])
async def test_the_file_tools_cannot_reach_env(tmp_path, name, args):
    write(tmp_path, jalon="{}")
    (tmp_path / ".env").write_text("KEY=secret")
    made = await JalonPlugin.from_config(tmp_path).toolbox.get(name)
    with pytest.raises(ToolError, match="no tool may reach"):
        await made.bind({"path": ".env", **args}).call(ToolContext())


@pytest.mark.parametrize("form", ["mcpServers: %s", "mcp: {mcpServers: %s}", "mcp: %s", "servers: %s"])
def test_a_pasted_block_of_servers_is_read(tmp_path, monkeypatch, form):
    monkeypatch.setenv("TOKEN", "t")
    servers = {
        "time": {"type": "stdio", "command": "a b", "args": [], "env": {"N": 1}, "autoApprove": ["now"]},
        "crm": {"type": "http", "serverUrl": "http://127.0.0.1/${env:TOKEN}", "disabled": False},
        "off": {"command": "${NOT_SET}", "disabled": True},
    }
    write(tmp_path, jalon=form % json.dumps(servers))
    time, crm = load_project(tmp_path).configuration.mcp.values()
    assert (time.argv, time.env, time.read_only, crm.url) == (["a b"], {"N": "1"}, (), "http://127.0.0.1/t")


def test_a_pair_of_files_is_one_crew_whose_problems_name_their_own_file(tmp_path):
    write(tmp_path, agents="poet:\n  role: Poet\n  max_rpm: 3\n")
    with pytest.raises(JalonError, match=r"put tasks\.yaml beside it"):
        crew_document(tmp_path / "agents.yaml")
    tasks = "a: {description: A, agent: poet, output_file: a.md, tools: [x]}\nb: {description: B, context: [%s]}"
    write(tmp_path, tasks=tasks % "a")
    for name in ("agents.yaml", "tasks.yaml", ""):
        reading = read_crew(crew_document(str(tmp_path / name)), {})
        assert reading.valid().tasks["b"].needs == ("a",)
        assert "max_rpm, output_file, tools" in reading.warnings[0].message
    write(tmp_path, tasks=tasks % "z")
    assert 'tasks.yaml:2: task "b": unknown task "z"' in str(read_crew(crew_document(tmp_path)).problems[0])


@pytest.mark.parametrize(
    ("text", "line"),
    [("goal:\xa0Go\n\n# note\nsteps: []", 1), ("steps:\n  - id:\xa0a", 2), ("steps:\n- id: a\n\xa0\xa0tool: t", 3)],
)
def test_a_no_break_space_is_named_with_its_line(text, line):
    with pytest.raises(Invalid) as raised:
        parse_plan(text)
    assert [problem.line for problem in raised.value.problems if "no-break" in problem.message] == [line]


async def test_a_plugin_asks_its_tools_about_a_plans_dates(tmp_path):
    @tool
    def book(day: date): ...

    checked, _ = await JalonPlugin(tools=[book], home=tmp_path).check(
        parse_plan("steps: [{id: a, tool: book, args: {day: next Friday}}]")
    )
    assert 'day cannot be "next Friday"' in checked.problems[0].message
