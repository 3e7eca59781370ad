"""The calls that a gate asks about, and what they add up to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from ..approvals.shown import PlannedCall
from ..base.data import Frozen, Json, to_json
from ..base.paths import members
from .gates import GateReport

_AMOUNTS = re.compile(r"(^|_)(amount|total|price|cents|quantity|qty|eur|euros|usd|dollars|gbp)$", re.IGNORECASE)
"""The arguments that it makes sense to add up. A year or an order's number is a number too."""
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,20})?", re.ASCII)
"""Text too, which is what a `Decimal` comes as."""


class Total(Frozen):
    tool: str
    calls: int
    at_least: bool = False
    """One of them stands for a list that is not known yet."""
    sums: tuple[tuple[str, str], ...] = ()
    """An argument's name, and its sum in words."""


def asked_about(gate: GateReport) -> list[PlannedCall]:
    """A plan's writes, or all the calls of another gate. Where `planned` is missing, what else the gate has."""
    if gate.kind in ("question", "review"):
        return []
    if gate.planned:
        return [call for call in gate.planned if call.writes or gate.kind != "plan"]
    known = [PlannedCall.model_validate(vars(call) | {"tool": call.tool or "", "writes": True}) for call in gate.calls]
    unprepared = set(gate.writes) - {call.step for call in known}
    return known + [_as_written(step) for step in (gate.plan or {}).get("steps", ()) if step["id"] in unprepared]


def _as_written(step: Json) -> PlannedCall:
    each = step.get("for_each")
    return PlannedCall(
        id=step["id"],
        step=step["id"],
        tool=step["tool"],
        writes=True,
        args=step.get("args", {}),
        when=step.get("when"),
        for_each=each if each is None or isinstance(each, str) else to_json(each),
    )


def totals(calls: Iterable[PlannedCall]) -> list[Total]:
    """By tool, of the calls that would be made."""
    by_tool: defaultdict[str, list[PlannedCall]] = defaultdict(list)
    for call in calls:
        if not (call.skipped or call.reused):
            by_tool[call.tool].append(call)
    return [
        Total(tool=tool, calls=len(its), at_least=any(call.for_each for call in its), sums=tuple(_sums(its)))
        for tool, its in by_tool.items()
    ]


def _sums(calls: Sequence[PlannedCall]) -> Iterator[tuple[str, str]]:
    """Only of what every call has a number for, since a part of a sum would pass for the whole."""
    if any(call.for_each for call in calls):
        return
    rows = [dict(members(call.args)) for call in calls]
    for name in filter(_AMOUNTS.search, map(str, rows[0])):
        if all(_NUMBER.fullmatch(str(row.get(name))) for row in rows):
            sums: defaultdict[str, Decimal] = defaultdict(Decimal)
            for row in rows:
                sums[str(row.get("currency") or "")] += Decimal(str(row[name]))
            yield name, " + ".join(f"{_in_digits(amount)} {currency}".strip() for currency, amount in sums.items())


def _in_digits(amount: Decimal) -> str:
    whole, _, fraction = f"{amount:,f}".partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole
