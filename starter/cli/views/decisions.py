"""What would be decided of calls that have not been made."""

from collections.abc import Iterable

from ....core.approvals.shown import PlannedCall
from ....core.reports.sentences import headline, verdict
from .text import Lines, fields, line

_STYLES = {"allow": "green", "ask": "yellow", "deny": "red", None: "dim"}


def decisions_view(calls: Iterable[PlannedCall], *, arguments: bool) -> Lines:
    for call in calls:
        words = headline(call)[0] if call.preview or call.description else call.tool
        yield line(("● ", _STYLES[call.decision]), (call.id, "bold"), f"  {words}", indent=2)
        yield line((verdict(call), _STYLES[call.decision]), indent=6)
        yield from fields(call.args if arguments else None, 6)
        for name, origin in call.origins.items():
            trust = (" (untrusted)", "red") if name in call.untrusted else (" (trusted)", "dim")
            yield line((f"{name} ", "dim"), f"comes from {origin}", trust, indent=6)
        for words in filter(
            None, (call.chosen_by and f"the call is chosen by {call.chosen_by} (untrusted)", call.problem, call.refusal)
        ):
            yield line((words, "red"), indent=6)
