import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.core.base.data import Authored
from jalon.core.base.errors import Invalid, JalonError
from jalon.core.base.limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from jalon.core.config.settings import Agent
from jalon.core.documents import check_nesting, read_document
from jalon.core.documents.yaml_text import write_yaml

TEXT = st.text() | st.sampled_from(["007", "1e3", ".5e3", "no", "null", "~", "<<", "=", "2024-01-02", "0o7", "True"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


class Team(Authored):
    name: str
    agents: dict[str, Agent] = {}


def refusal(text, file="f.yaml"):
    with pytest.raises(Invalid) as caught:
        read_document(text, file).build(Team)
    return [str(problem) for problem in caught.value.problems]


def test_scalars_follow_yaml_1_2_and_dates_stay_text():
    data = read_document("[no, 2024-01-02, 12:30, 007, 1.10, 1e3, 0x1F, True, ~, '7', !!str 7, .inf, 1_000]").data
    assert data == ["no", "2024-01-02", "12:30", 7, 1.1, 1000.0, 31, True, None, "7", "7", ".inf", "1_000"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# équipe\r\nname: é😀\r\n\r\nsize:\r\n  - 1.10  # m\r\n---\r\n",
        '{\r\n\t"name": "\\u00e9\\ud83d\\ude00", // who\r\n\t/* how\r\n big */"size": [\r\n\t\t1.10,],\r\n}',
    ],
)
def test_a_file_as_windows_saves_it_keeps_its_values_lines_and_spellings(text):
    document = read_document(text)
    assert document.data == {"name": "é😀", "size": [1.1]}
    assert (document.line("name"), document.line("size", 0), document.line("size", 9)) == (2, 5, 4)
    assert document.spelling("size", 0) == "1.10"


def test_merged_keys_yield_to_own_keys_and_to_earlier_merges():
    data = read_document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}").data
    assert data["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("text", "file", "place", "cause"),
    [
        ("", "f.yaml", "f.yaml", "empty"),
        ("# later\n", "f.yaml", "f.yaml", "empty"),
        ("name: a\nname: b", "f.yaml", "f.yaml:2", 'duplicate key "name" (first on line 1)'),
        ('{"name": 1,\n"name": 2}', "f.JSON", "f.JSON:2", "duplicate key"),
        ('{"name": 1\n"b": 2}', "f.JSON", "f.JSON:2", "not valid JSON"),
        ("a: 1\nname: {{step}}", "f.yaml", "f.yaml:2", "unquoted {{"),
        ("name: {{step.a[0]}} more", "f.yaml", "f.yaml:1", "unquoted {{"),
        ("a: {b: Hello {{step}}}", "f.yaml", "f.yaml:1", "unquoted {{"),
        ("name:\xa0a\nb: 1", "f.yaml", "f.yaml:1", "no-break space"),
        ("```yaml\nname: a\nname: b\n```\n", "f.yaml", "f.yaml:3", "duplicate key"),
        ("a:\n\tb: 1", "f.yaml", "f.yaml:2", "tabs"),
        ("name: Note: this", "f.yaml", "f.yaml:1", "must be in quotes"),
        ('name: "C:\\Users"', "f.yaml", "f.yaml:1", "single quotes"),
        ("name: !order.paid", "f.yaml", "f.yaml:1", "in quotes"),
        ("name: a\n---\nname: b", "f.yaml", "f.yaml:3", "second document"),
        ("name: &a [*a]", "f.yaml", "f.yaml:1", "no anchor"),
        ("name: \x00", "f.yaml", "f.yaml:1", "control character"),
        ('name: "\\ud83d"', "f.yaml", "f.yaml:1", "half of a character"),
    ],
)
def test_unreadable_text_gets_its_line_and_its_cause(text, file, place, cause):
    [message] = refusal(text, file)
    assert message.startswith(f"{place}: ") and cause in message


def test_limits_are_refused():
    bomb = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
    tower = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(MAX_NESTING))
    assert "aliases expand" in refusal(bomb)[0]
    assert "larger than 8 MB" in refusal("#" * (MAX_DOCUMENT_BYTES + 1))[0]
    for deep in (tower, "[" * 100_000 + "]" * 100_000, "- " * 100_000):
        assert "nested more than 64" in refusal(deep)[0]


def test_nesting_is_allowed_up_to_the_limit():
    data = read_document("[" * MAX_NESTING + "]" * MAX_NESTING).data
    check_nesting(data)
    with pytest.raises(JalonError, match="nested"):
        check_nesting([data])


def test_a_model_gets_text_as_typed_lists_of_one_and_defaults_for_blanks():
    team = read_document("$schema: x\nname: 007\nagents:\n  a:\n    version: 1.10\n    tools: 01\n    goal:\n").build(
        Team
    )
    assert team == Team(name="007", agents={"a": Agent(version="1.10", tools=("01",))})


def test_every_problem_comes_at_once_with_its_line():
    assert refusal("agents:\n  a:\n    teir: x\n    eager: maybe\n    gate: late\n    budget: {tokns: 1}\n") == [
        'f.yaml:1: the document lacks "name"',
        'f.yaml:3: unknown key "teir" (did you mean "tier"?)',
        'f.yaml:4: agents.a.eager must be true or false, not "maybe"',
        "f.yaml:5: agents.a.gate must be 'plan' or 'first_write', not \"late\"",
        'f.yaml:6: unknown key "tokns" (did you mean "tokens"?)',
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(JSON)
def test_any_data_is_read_back_from_its_yaml_and_its_json(value):
    for text in (write_yaml({"v": value}), json.dumps({"v": value}, indent="\t")):
        assert json.dumps(read_document(text).data) == json.dumps({"v": value})


def test_importing_plans_loads_no_yaml_or_schema_library():
    code = "import sys, jalon.core.plans.reading, jalon.core.plans.validation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jalon.core.schemas.validation" in loaded and not {"ruamel.yaml", "jsonschema"} & set(loaded)
