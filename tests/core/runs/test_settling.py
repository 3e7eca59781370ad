import pytest

from jalon.core.runs.calls import Outcome
from jalon.core.runs.settling import MAX_ATTEMPTS, MAX_TRIES, WriteAttempts, WriteStatus


def moves(*states, idempotent=False, **flags):
    settling, outcome = WriteAttempts(idempotent), Outcome(status="unknown")
    return [settling.move(WriteStatus(state=s, attempt=n, outcome=outcome, **flags)) for n, s in enumerate(states, 1)]


@pytest.mark.parametrize(
    ("state", "plain", "idempotent"),
    [
        ("done", "finish", "finish"),
        ("failed", "finish", "finish"),
        ("unstarted", "retry", "retry"),
        ("absent", "retry", "retry"),
        ("unknown", "ask", "retry"),
    ],
)
def test_a_person_is_asked_only_when_nothing_else_can_tell(state, plain, idempotent):
    assert moves(state) + moves(state, idempotent=True) == [plain, idempotent]


def test_a_refusal_does_not_clear_the_doubt_of_an_earlier_attempt():
    assert moves("unknown", "failed", idempotent=True) == ["retry", "ask"]


def test_retries_are_bounded():
    assert moves(*["failed"] * MAX_TRIES, retry=True)[-2:] == ["retry", "finish"]
    assert moves(*["unknown"] * MAX_TRIES, idempotent=True, raised=True)[-2:] == ["retry", "ask"]
    assert moves(*["unstarted"] * MAX_ATTEMPTS)[-2:] == ["retry", "finish"]
