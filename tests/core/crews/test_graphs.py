"""Crews as graphs: their files, the edge that an output takes, and the order in which tasks come due."""

import pytest

from jalon.core import JalonError
from jalon.core.base.budget import Ledger, Limits
from jalon.core.base.values import Value
from jalon.core.crews.crew import Crew, CrewTask
from jalon.core.crews.events import CrewFormed, EdgeTaken, TaskClaimed, TaskFinished, TaskOutline
from jalon.core.crews.graph import choose, mermaid, places_of
from jalon.core.crews.reading import read_crew
from jalon.core.crews.state import CrewState
from jalon.core.documents import read_document
from jalon.core.runs.events import ChildEnded, ChildStarted
from jalon.core.runs.tree_state import Child

GOOD = "output: {type: object, properties: {good: {type: boolean}}}"
LEASE = Ledger(Limits(steps=1, tool_calls=1, wall_time=1)).carve()


def read(tasks, process="graph"):
    return read_crew(read_document(f"process: {process}\nagents: {{x: {{}}}}\ntasks:\n{tasks}"))


def graph(**edges):
    tasks = {name: {"description": "Do", "next": list(onward)} for name, onward in edges.items()}
    return Crew.model_validate({"process": "graph", "agents": {"x": {}}, "tasks": tasks})


@pytest.mark.parametrize("written", ["b", "[b]", "{to: b}", "[{to: b}]", "[{to: [b]}]"])
def test_the_ways_to_write_one_edge(written):
    crew = read(f"  a: {{description: Do, next: {written}}}\n  b: {{description: Do}}").valid()
    assert [(edge.to, edge.when) for edge in crew.tasks["a"].next] == [(("b",), None)]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("next: [b, bb]", 'unknown task "bb"'),
        ("next: []", 'task "b": nothing leads to it from "a"'),
        ("next: b, dependencies: [b]", 'a graph has no "dependencies"'),
        ("next: [{to: b}, {to: a}]", "must come last"),
        ("next: [{to: b, when: output.good}]", "give the task an `output` schema"),
        (f"{GOOD}, next: [{{to: b, when: output.god}}]", 'no field "god" (did you mean "good"?)'),
        ("next: [{to: b, when: good}]", 'and not "good"'),
        ("next: [{to: b, when: 'output =='}]", "not a JMESPath expression"),
        ("next: b, output: {good: boolean}", "its output is not a JSON Schema"),
        ("next: b, output: {$ref: '#/gone'}", "its output is not a JSON Schema"),
        ("next: b, maxVisits: 0", "maxVisits"),
    ],
)
def test_a_fault_in_a_graph_is_named_with_its_line(keys, words):
    (problem,) = read(f"  a: {{description: Do, {keys}}}\n  b: {{description: Do}}").problems
    assert words in str(problem)
    assert problem.line in (4, 5)


@pytest.mark.parametrize("keys", ["next: a", "maxVisits: 9"])
def test_only_a_graph_has_edges(keys):
    (problem,) = read(f"  a: {{description: Do, {keys}}}", "sequential").problems
    assert "set `process: graph`" in problem.message


def test_the_contexts_of_a_loop_may_name_each_other():
    tasks = "  a: {description: Do, next: b, context: [b]}\n  b: {description: Do, next: a, context: [a]}"
    crew = read(tasks).valid()
    assert (crew.seen_by("a", []), crew.seen_by("a", ["a", "b"])) == ((), ("b",))


@pytest.mark.parametrize(
    ("output", "visits", "inputs", "choice"),
    [
        ({"good": False}, 1, {"skip": True}, ((), "input.skip", False)),
        ({"good": True}, 1, {"skip": False}, (("publish",), "output.good || visits >= 3", True)),
        ({"good": False}, 3, {"skip": False}, (("publish",), "output.good || visits >= 3", True)),
        ({"good": False}, 2, {"skip": False}, (("draft",), None, True)),
    ],
)
def test_the_first_edge_that_holds_is_taken(output, visits, inputs, choice):
    edges = [{"to": [], "when": "input.skip"}, {"to": ["publish"], "when": "output.good || visits >= 3"}]
    assert choose(CrewTask(description="Do", next=[*edges, {"to": ["draft"]}]), output, visits, inputs) == choice


def test_a_condition_that_cannot_be_evaluated_takes_no_edge():
    with pytest.raises(JalonError, match="cannot be evaluated"):
        choose(CrewTask(description="Do", next=[{"to": ["a"], "when": "abs(output) > 1"}]), "text", 1, {})


def walk(crew, by_output=(), fails=()):
    """Visits tasks until none is due. Each output has the task's own name as its origin."""
    places = {name: place.model_copy(update={"max_visits": 2}) for name, place in places_of(crew).items()}
    outlines = tuple(TaskOutline(id=name, title="", place=places[name]) for name in crew.tasks)
    state = CrewState(CrewFormed(name="", process="graph", agents=("x",), tasks=outlines, crew=Value.of({})))
    visited = ""
    while wave := state.wave():
        (task,) = wave
        name = task.outline.id
        match state.next_action(task, 0):
            case "claim":
                state.apply(TaskClaimed(task=name, agent="x", by="file", reason=""))
            case "attempt":
                visited += name
                child = Child(ChildStarted(child=visited, parent="", how="task", agent="x", title="", lease=LEASE))
                child.end = ChildEnded(child=visited, status="failed" if name in fails else "completed", origins=[name])
                state.add_attempt(name, child)
            case "take_edge":
                onward = [each for edge in crew.tasks[name].next for each in edge.to]
                state.apply(EdgeTaken(task=name, to=onward, by_output=name in by_output))
            case TaskFinished() as end:
                state.apply(end)
    return visited, state


@pytest.mark.parametrize(
    ("edges", "fails", "visited", "failed"),
    [
        ({"a": "c", "b": "", "c": "b"}, "", "acb", ""),
        ({"a": "db", "b": "c", "c": "d", "d": ""}, "", "abcd", ""),
        ({"a": "bc", "b": "", "c": ""}, "", "abc", ""),
        ({"a": "a"}, "", "aa", "a"),
        ({"a": "db", "b": "c", "c": "d", "d": "a"}, "", "abcdabcd", "a"),
        ({"a": "bc", "b": "d", "c": "b", "d": ""}, "b", "acb", "b"),
        ({"a": "bc", "b": "", "c": "a"}, "b", "abcac", "ab"),
        ({"a": "bc", "b": "d", "c": "d", "d": ""}, "b", "abc", "b"),
        ({"a": "bc", "b": "e", "c": "d", "d": "", "e": "d"}, "b", "abc", "b"),
    ],
)
def test_the_order_of_visits(edges, fails, visited, failed):
    seen, state = walk(graph(**edges), fails=fails)
    assert (seen, [name for name, task in state.tasks.items() if task.status == "failed"]) == (visited, [*failed])


def test_a_condition_on_an_output_gives_its_origins_to_all_that_follows():
    _, state = walk(graph(a="b", b="c", c="d", d=""), by_output="b")
    assert [task.chosen_by for task in state.tasks.values()] == [(), (), ("b",), ("b",)]
    assert state.origins_of(state.tasks["d"], ["a"]) == ("b", "a", "d")


def test_a_flowchart_keeps_a_condition_as_text():
    crew = read("""  a: {description: Do, next: [{to: [], when: "output == 'x'"}, {to: a}]}""").valid()
    assert mermaid(crew).split("\n    ")[2:] == [
        't1 -->|"output #61;#61; #39;x#39;"| t1e0((end))',
        't1 -->|"otherwise"| t1',
    ]
