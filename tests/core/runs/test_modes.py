import pytest

from jalon.core import Agent
from jalon.core.runs.modes import choose_mode

SHORT = {"budget": {"steps": 15}}


@pytest.mark.parametrize(
    ("agent", "text", "inputs", "tools", "mode", "score"),
    [
        ({}, "Refund order 7", 3, 4, "direct", 0.3),
        ({}, "Refund order 7", 4, 4, "orchestrated", 0.5),
        ({}, "Refund order 7", 0, 5, "orchestrated", 0.5),
        ({}, "x" * 501, 0, 0, "orchestrated", 0.4),
        ({"goal": "Run the pipelines"}, "Go", 0, 0, "orchestrated", 0.4),
        (SHORT, "Les ÉTAPES, s'il te plaît", 0, 0, "orchestrated", 0),
        (SHORT, "The planet and its stepson", 0, 0, "direct", 0),
        (SHORT, "Go", 4, 5, "orchestrated", 0.4),
        (SHORT, "x" * 501, 0, 5, "direct", 0.3),
        ({"planning": "never"}, "Plan it", 9, 9, "direct", None),
        ({"planning": "always", **SHORT}, "Hello", 0, 0, "orchestrated", None),
    ],
)
def test_the_mode_follows_keywords_and_weights(agent, text, inputs, tools, mode, score):
    choice = choose_mode(Agent(**agent), text, inputs=inputs, tools=tools)
    assert (choice.mode, choice.score) == (mode, score) and choice.reasons
