"""What to do about an attempt at a write, given what is known of it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..base.data import Flag, Frozen
from .calls import Outcome

MAX_TRIES = 4
"""Of a tool that keeps failing."""
MAX_ATTEMPTS = 20
"""In all, counting those that were lost with their worker."""


Blocker: TypeAlias = Literal["lock", "once", "limit"]
"""What other runs hold, and a write must wait for."""


class WriteStatus(Frozen):
    """What the store, the tool's check and the worker's presence tell of a write's latest attempt."""

    state: Literal["done", "failed", "unstarted", "absent", "unknown"]
    """`absent`: the attempt has ended, and the tool's check finds no trace of it."""
    attempt: int
    outcome: Outcome
    retry: Flag = False
    """The tool said that it did nothing and that another try is worthwhile."""
    raised: Flag = False
    """The tool raised, as against being lost with its worker."""
    blocked: Blocker | None = None
    """Why it is unstarted, if nothing was even claimed."""


WriteAction: TypeAlias = Literal["finish", "retry", "ask"]


@dataclass
class WriteAttempts:
    """The attempts at one write."""

    idempotent: bool
    attempt: int = 1
    attempts: int = 0
    tries: int = 0
    in_doubt: bool = False
    """An earlier attempt at an idempotent write may have taken effect, whatever later ones say of themselves."""

    def move(self, known: WriteStatus) -> WriteAction:
        self.attempt = known.attempt + 1
        self.attempts += 1
        self.tries += known.raised or known.state == "failed"
        spare = self.tries < MAX_TRIES and self.attempts < MAX_ATTEMPTS
        if known.state == "done":
            return "finish"
        if known.state == "unknown":
            self.in_doubt = self.idempotent
            return "retry" if self.idempotent and spare else "ask"
        if spare and (known.retry or known.state != "failed"):
            return "retry"
        return "ask" if self.in_doubt else "finish"

    def not_done(self) -> None:
        """A person has looked, and the write did not happen."""
        self.attempts, self.tries, self.in_doubt = 0, 0, False

    def ask_again(self) -> None:
        """A person's word was lost, and no attempt may be made in its place."""
        self.attempts = MAX_ATTEMPTS

    @property
    def backoff(self) -> float:
        return backoff(self.tries)


def backoff(failures: int) -> float:
    return 0.25 * 2**failures if failures else 0


def why_retry(known: WriteStatus) -> str:
    safe = {
        "failed": "the tool asked for another try",
        "unstarted": "the attempt never started",
        "absent": "the attempt has ended and the tool's check finds no trace of it",
        "unknown": "the tool is idempotent",
    }
    return f"{safe[known.state]} ({known.outcome.error})"
