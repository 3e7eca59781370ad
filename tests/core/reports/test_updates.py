"""How drafts become pieces of text."""

import pytest

from jalon.core import Report
from jalon.core.reports.updates import AnswerText, Draft


@pytest.mark.parametrize(
    ("drafts", "ending", "expected"),
    [
        ([("a", "He"), ("a", "He"), ("a", "Hello")], {"answer": "Hello."}, ["He", "llo", "."]),
        ([("a", "He"), ("b", "Hello")], {"answer": "Hello"}, ["He", "restart", "Hello"]),
        ([("a", ""), ("b", "Hi")], {"answer": "Hi"}, ["Hi"]),
        ([("a", "He"), ("a", "Ho")], {"answer": "Hum"}, ["He", "restart", "Ho", "restart", "Hum"]),
        ([("a", "He"), None], {}, ["He", "restart"]),
        ([], {"mode": "direct", "result": "Hi"}, ["Hi"]),
        ([("a", "Hi")], {"mode": "direct", "result": "Hi", "status": "failed"}, ["Hi", "restart"]),
        ([], {"mode": "orchestrated", "result": "a tool's output"}, []),
    ],
)
def test_the_text_since_the_last_restart_is_the_answer(drafts, ending, expected):
    answer = AnswerText()
    updates = [each for draft in drafts for each in answer.follow(draft and Draft(request=draft[0], text=draft[1]))]
    updates += answer.finish(Report(**{"id": "run", "status": "completed"} | ending))
    assert [each.text or each.type for each in updates] == expected
