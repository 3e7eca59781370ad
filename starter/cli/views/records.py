"""What the store keeps: a run's journal, its verification, and the cached plans."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.text import Text

from ....core.base.data import Json
from ....core.base.paths import has, members
from ....core.journal.hash_chain import Entry
from ....core.journal.verification import Verification
from ....core.plans.cache import CachedPlan
from ....core.reports.temporal_ui import title_of
from ....core.runs.guarantees import Breach
from .text import Lines, cuttable, glimpse, line, relative, table

_BULKY = {
    "type",
    "at",
    "setup",
    "outline",
    "layout",
    "title",
    "fingerprint",
    "key",
    "place",
    "called",
    "lease",
    "given",
    "asked",
    "shown",
    "signature",
    "electorate",
    "exchange",
}
"""Left to `--json`, which prints each entry whole."""


def entry_row(entry: Entry) -> Text:
    facts = [line((f" {name}=", "dim"), value) for name, value in _facts(entry.event)]
    kind = str(entry.event.get("type"))
    return line((f"{entry.seq:>4}  {_time(entry.event.get('at'))}  ", "dim"), (f"{kind:<13}", "bold"), *facts)


def verification_row(verification: Verification) -> Text:
    sign = ("✓ ", "green") if verification.ok else ("✗ ", "red")
    return line(sign, (verification.run or "the file", "bold"), f"  {verification}")


def guarantee_rows(breaches: Sequence[Breach] | None) -> Lines:
    if breaches == []:
        yield line(("Every write was authorised and made once, within the budget.", "dim"), indent=2)
    for breach in breaches or ():
        yield line(("✗ ", "red"), f"A guarantee was broken: {breach.detail}", indent=2)


def cache_view(entries: Iterable[CachedPlan]) -> Lines:
    rows = (
        (
            (each.key[:10], "dim"),
            each.agent,
            str(len(each.plan.get("steps", ()))),
            str(each.hits),
            relative(each.created_at),
            relative(each.last_used_at),
            title_of(each.request),
        )
        for each in entries
    )
    return map(cuttable, table(("key", "agent", "steps", "hits", "made", "last used", "request"), rows))


def _facts(event: Json) -> Iterable[tuple[str, str]]:
    for name, value in members(event):
        if name in _BULKY or value is False or value in (None, "", [], {}):
            continue
        if has(value, "digest"):
            yield str(name), glimpse(value["data"], 400) if value.get("inline") else f"sha256:{value['digest']!s:.12}"
        elif type(value) is dict:
            yield from _facts(event[name])
        elif name == "calls":
            yield "calls", glimpse([call["step"] for call in value if has(call, "step")])
            if rulings := [call["ruling"] for call in value if has(call, "ruling")]:
                yield "rulings", glimpse(rulings, 400)
        else:
            yield str(name), value if isinstance(value, str) and " " not in value else glimpse(value, 400)


def _time(at: Json) -> str:
    """An entry is shown unverified, so it may hold anything."""
    try:
        return f"{datetime.fromisoformat(at).astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"
    except (TypeError, ValueError):
        return glimpse(at, 20)
