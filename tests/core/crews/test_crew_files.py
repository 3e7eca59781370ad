"""Crew files, as people write them."""

import pytest

from jalon.core import Invalid, Options
from jalon.core.crews.reading import filled, read_crew
from jalon.core.documents import read_document

CAMEL = """
goal: Go
process: Hierarchical
managerAgent: boss
budget: {tokens: 9, wallTimeSeconds: 90, toolCalls: 80, delegationDepth: 2, spawnedAgents: 3}
agents:
  boss:
  2: {allowDelegation: true, maxIter: 3, tools: file_read}
tasks:
  1: {description: One, expectedOutput: Two, agent: 2, humanInput: true}
  next: {description: Three, dependencies: 1}
"""
SNAKE = """
goal: Go
process: hierarchical
manager_agent: boss
budget: {tokens: 9, wall_time: 90s, tool_calls: 80, depth: 2, spawns: 3}
agents: {boss: {}, "2": {allow_delegation: true, max_iter: 3, tools: [file_read]}}
tasks:
  "1": {description: One, expected_output: Two, agent: "2", human_input: true}
  next: {description: Three, dependencies: ["1"]}
"""


def read(text, inputs=None):
    return read_crew(read_document(text, "crew.yaml"), inputs)


def lead(text, defaults=None, given=None):
    return read(text).valid().lead(Options(**defaults or {}), Options(**given or {}))


def test_either_spelling_gives_the_same_crew():
    camel, snake = read(CAMEL).valid(), read(SNAKE).valid()
    assert (camel.agents, camel.tasks, camel.manager, lead(CAMEL)) == (snake.agents, snake.tasks, "boss", lead(SNAKE))
    assert camel.agent("2", lead(CAMEL), Options()).tools == ("file_read", "delegate_work", "ask_agent")
    assert (lead(CAMEL).limits.wall_time, lead(CAMEL).limits.steps) == (90, 160)


def test_the_caller_overrides_the_file_which_overrides_the_configuration():
    bare = "{goal: Go, agents: {a: {}}}"
    assert (lead(bare).tier, lead(bare).planning, lead(bare).limits.tool_calls) == ("assisted", "never", 50)
    configured = {"tier": "supervised", "budget": {"spawns": 1, "depth": 1}, "planning": "always"}
    mixed = lead("{goal: Go, agents: {a: {}}, budget: {depth: 3, tokens: 5}}", configured, {"budget": {"tokens": 7}})
    assert (mixed.tier, mixed.planning) == ("supervised", "never")
    assert (mixed.limits.spawns, mixed.limits.depth, mixed.limits.tokens) == (1, 3, 7)
    assert lead("{goal: Go, agents: {a: {}}, budget: strict}").limits.tool_calls == 8


def test_every_problem_is_listed_at_once_and_unused_keys_get_one_warning():
    reading = read("""
verbose: true
agents:
  scout: {maxIters: 3, memory: false, verbose: true}
tasks:
  a: {description: A, agent: scuot, dependencies: [b], asyncExecution: true}
  b: {description: B, dependencies: [a, z]}
  c:
""")
    assert [str(problem) for problem in reading.problems] == [
        'crew.yaml:4: unknown key "maxIters" (did you mean "maxIter"?)',
        'crew.yaml:6: task "a": unknown agent "scuot" (did you mean "scout"?)',
        "crew.yaml:6: cycle: a -> b -> a (each needs the next): remove one of these dependencies",
        'crew.yaml:7: task "b": unknown task "z" (there are a, b, c)',
        'crew.yaml:8: tasks.c lacks "description"',
    ]
    assert [each.message.rpartition(": ")[2] for each in reading.warnings] == ["verbose, memory, asyncExecution"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agents: {a: {}}", "nothing to do"),
        ("{agents: {a: {}}, tasks: {t: {description: '{blank}'}}}", "description is blank"),
        ("goal: Go", 'lacks "agents"'),
        ("- a", "must be a mapping"),
        ("{goal: Go, agents: [a]}", "agents must be a mapping"),
        ("{goal: Go, agents: {a: {}}, process: hierarchical}", 'needs a "managerAgent"'),
        ("{goal: Go, agents: {a: {}}, budget: lavish}", 'unknown budget preset "lavish"'),
        ("{goal: Go, agents: {a: {}}, budget: {depth: 1, delegationDepth: 2}}", "the same limit"),
        ("{goal: Go, agents: {a: {maxIter: 1, max_iter: 2}}}", "max_iter"),
    ],
)
def test_a_crew_that_cannot_run_says_why(text, message):
    with pytest.raises(Invalid, match=message):
        read(text, {"blank": ""}).valid()


def test_inputs_fill_their_names_once_and_other_braces_stay_text():
    text = """{goal: '{topic} {{topic}} {"n": {n}} {other} {}', agents: {a: {role: "On {topic}"}}}"""
    inputs = {"topic": "{n}", "n": [1]}
    reading = read(text, inputs)
    crew = filled(reading.valid(), inputs)
    assert (crew.work["goal"].description, crew.agents["a"].role) == ('{n} {{topic}} {"n": [1]} {other} {}', "On {n}")
    assert "no input fills {other}," in reading.warnings[0].message


@pytest.mark.parametrize(
    ("llm", "model"),
    [
        ("ollama/llama3:8b", "ollama:llama3:8b"),
        ("ollama:hf.co/a/b", "ollama:hf.co/a/b"),
        ("gemini/gemini-2.5-pro", "google:gemini-2.5-pro"),
        ("gpt-4o", "openai:gpt-4o"),
    ],
)
def test_llm_names_an_agents_model(llm, model):
    crew = read_crew(read_document(f"goal: Go\nagents: {{a: {{llm: '{llm}'}}}}")).valid()
    assert crew.agent("a", crew.lead(Options(), Options()), Options()).model == model
