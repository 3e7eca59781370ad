"""What a policy's rules have decided of one call. It is recorded with the call."""

from ..base.data import Flag, Frozen
from ..config.policy import Decision


class Approvers(Frozen):
    """Who must approve."""

    among: tuple[str, ...] = ()
    """Groups and people. With none, any approver."""
    quorum: int = 1
    not_requester: Flag = False


class Ruling(Frozen):
    decision: Decision | None = None
    """None if no rule matches, and the tier decides."""
    rule: str | None = None
    reason: str | None = None
    approvers: tuple[Approvers, ...] = ()

    def __str__(self) -> str:
        verb = {"allow": "allows", "ask": "asks a person about", "deny": "denies", None: ""}[self.decision]
        return f"{self.rule} {verb} it" + (f": {self.reason}" if self.reason else "")
