import sys

import pytest

from jalon.core.base.errors import Invalid, JalonError
from jalon.core.base.limits import MAX_DOCUMENT_BYTES
from jalon.worker.configuration import load_project, read_text

TOOL = "from jalon.activities.tools.tool import tool\n@tool\ndef {}(): ...\n"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in ("JALON_CONFIG", "JALON_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def load(tmp_path):
    def load(text, files=()):
        for name, content in {"jalon.yaml": text, **dict(files)}.items():
            (file := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content, encoding="utf-8")
        return load_project(tmp_path / "shop")

    return load


def test_no_configuration_and_an_empty_one_give_the_defaults(tmp_path, load):
    project = load_project(None)
    assert (project.workspace, project.home, project.store_url) == (tmp_path, tmp_path / ".jalon", None)
    assert not project.home.exists()
    assert list(project.agents) == ["default"]
    assert load("# nothing yet\n").configuration == load("tools:\nagents:\n").configuration == project.configuration


def test_the_option_comes_before_the_variable_and_the_current_folder(tmp_path, monkeypatch):
    for name in ("jalon.YML", "variable.yaml", "option.yaml"):
        (tmp_path / name).write_text(f"task_queue: {name}")
    assert load_project(None).configuration.task_queue == "jalon.YML"
    monkeypatch.setenv("JALON_CONFIG", "variable.yaml")
    monkeypatch.setenv("JALON_HOME", "state")
    assert load_project(None).configuration.task_queue == "variable.yaml"
    assert load_project(tmp_path / "option.yaml").configuration.task_queue == "option.yaml"
    assert load_project(None).home == tmp_path / "state"
    (tmp_path / "jalon.yaml").touch()
    with pytest.raises(JalonError, match="remove one"):
        load_project(tmp_path)


def test_a_misspelt_model_role_is_an_error(load):
    with pytest.raises(JalonError, match=r'jalon.yaml:2: .*unknown role "planer" \(did you mean "planner"'):
        load("models:\n  planer: ollama:qwen3")


def test_top_level_options_are_defaults_except_the_model(load):
    agents = load(
        "model: m\ntier: supervised\nbudget: {steps: 5, tokens: 9}\n"
        "agents:\n  bare:\n  own: {tier: assisted, budget: {steps: 7}, version: 1.10, role: Desk}"
    ).agents
    assert [(each.model, each.tier, each.limits.steps, each.limits.tokens) for each in agents.values()] == [
        (None, "supervised", 5, 9),
        (None, "assisted", 7, 9),
    ]
    assert (agents["own"].version, agents["own"].role) == ("1.10", "Desk")


def test_variables_are_values_and_never_structure(load, monkeypatch):
    monkeypatch.setenv("QUEUE", "a: b\n# ${UNSET}")
    found = load("# ${UNSET}\ntask_queue: ${QUEUE}\nmax_parallel: ${UNSET:-3}\nmodel: $${UNSET}").configuration
    assert (found.task_queue, found.max_parallel, found.model) == ("a: b\n# ${UNSET}", 3, "${UNSET}")


def test_paths_are_relative_to_the_file(load, tmp_path):
    project = load("workspace: out\nsigning_key: ../key.pem\nmcp: {git: {command: serve 'a b'}}")
    assert (project.workspace, project.signing_key) == (tmp_path / "shop/out", tmp_path / "key.pem")
    server = project.configuration.mcp["git"]
    assert (server.cwd, server.argv) == (str(tmp_path / "shop"), ["serve", "a b"])
    assert load("store: runs.db").store_url == f"{tmp_path}/shop/runs.db"
    assert load("store: sqlite:///runs.db").store_url == f"sqlite:///{tmp_path}/shop/runs.db"
    for kept in ("postgresql://u:p@db/runs", "sqlite:////runs.db", "sqlite:///:memory:"):
        assert load(f"store: '{kept}'").store_url == kept


@pytest.mark.parametrize(
    ("written", "meant"),
    [("our rules.md", "Été\n"), ("Follow policy.md", "Follow policy.md"), ("long " * 999 + "x", "long " * 999 + "x")],
    ids=["file", "text", "long text"],
)
def test_instructions_are_a_file_or_text(load, written, meant):
    project = load(f"\ufeffagents:\r\n  a:\r\n    instructions: {written}\r\n", {"our rules.md": "\ufeffÉté\r\n"})
    assert project.agents["a"].instructions == meant


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("store: ${UNSET}", "UNSET is not set"),
        ("agents: {a: {instructions: policy.md}}", "policy.md: no such file"),
        ("stor: x", 'did you mean "store"'),
        ("mcp: {git: {trusted: true}}", "either `command` or `url`"),
        ("mcp: {git: {url: example.com}}", "must start with http"),
        ('mcp: {git: {command: "a \'b"}}', "mend its quotes"),
        ("mcp: {a.b: {command: c}}", "use letters"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, words):
    with pytest.raises(Invalid, match=rf"jalon\.yaml:2: .*{words}"):
        load(f"tier: assisted\n{text}")


def test_code_is_imported_late_and_once_with_its_siblings(load, capsys):
    files = {
        "counter.py": "print('ran')\nfrom desk_more import second\n" + TOOL.format("first"),
        "desk_more.py": TOOL.format("second"),
        "counter_hooks.py": "from counter import first",
        "email.py": TOOL.format("third"),
        "desk_app/__init__.py": "",
        "desk_app/data.py": TOOL.format("fourth"),
        "desk_app/tools.py": "from . import data\nTOOLS = [data.fourth]",
    }
    project = load("tools: [counter.py, desk_more, email.py, desk_app/tools.py]", files)
    assert capsys.readouterr().out == ""
    assert [each.name for each in project.tools()] == ["second", "first", "third", "fourth"]
    assert project.load("counter_hooks.py:first") is project.load("counter:first") is project.tools()[1]
    assert capsys.readouterr().out == "ran\n"
    assert not hasattr(sys.modules["email"], "third")
    with pytest.raises(JalonError, match='did you mean "first"'):
        project.load("counter.py:frist")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("def broken(:", "SyntaxError"),
        ("import json; json.loads('')", "JSONDecodeError"),
        ("from jalon import tool", "ImportError: .* are in jalon.activities"),
        ("raise SystemExit('no key')", "SystemExit: no key"),
        ("tool(lambda: 1, name='a', quick=True)", 'tool "a": only a read'),
    ],
)
def test_an_import_error_names_the_users_line(load, code, words):
    with pytest.raises(JalonError, match=rf"^\S+counter\.py:4: {words}"):
        load("tools: counter.py", {"counter.py": TOOL.format("first") + code}).tools()


@pytest.mark.parametrize(
    ("name", "words"),
    [("missing", "no such file"), (".", "a folder"), ("large", "larger than"), ("latin", ":2: .*UTF-8")],
)
def test_an_unreadable_file_is_a_clear_error(tmp_path, name, words):
    (tmp_path / "large").write_bytes(b"x" * (MAX_DOCUMENT_BYTES + 1))
    (tmp_path / "latin").write_bytes("a\nété".encode("latin-1"))
    with pytest.raises(JalonError, match=words):
        read_text(tmp_path / name)
