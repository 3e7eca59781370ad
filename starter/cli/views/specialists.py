"""A panel: the state of each specialist, a selection, and what is stored."""

from collections.abc import Iterable, Sequence

from ....core.specialists.findings import age_in_words
from ....core.specialists.refreshing import RefreshReport
from ....core.specialists.selection import Selection
from ....core.specialists.state import PanelReport
from ....core.specialists.stored import StoredFindings
from .text import BLANK, Lines, Part, dotted, duration, line, padded, table, widest

_LOOKS = {
    "queued": ("·", "dim"),
    "working": ("▸", "cyan"),
    "done": ("✓", "green"),
    "unreachable": ("✗", "red"),
    "skipped": ("–", "dim"),
}
_SKIPPED_NAMED = 8


def at_work(panel: PanelReport) -> list[str]:
    return [name for name, each in panel.specialists.items() if each.state in ("queued", "working")]


def specialist_rows(panel: PanelReport, names: Iterable[str]) -> Lines:
    """Those that were skipped share a row."""
    width, skipped = widest(name for name, each in panel.specialists.items() if each.state != "skipped"), list[str]()
    for name in names:
        if (each := panel.specialists[name]).state == "skipped":
            skipped.append(name)
            continue
        sign, style = _LOOKS[each.state]
        about = dotted(each.detail, None if each.seconds is None else duration(each.seconds))
        yield line(
            (f"{sign} ", style), (padded(name, width), "bold"), (f"  {each.state}  ", style), (about, "dim"), indent=2
        )
    if skipped:
        more = f" and {len(skipped) - _SKIPPED_NAMED} more" * (len(skipped) > _SKIPPED_NAMED)
        yield line((f"– skipped: {', '.join(skipped[:_SKIPPED_NAMED])}{more}", "dim"), indent=2)


def stage_row(panel: PanelReport) -> Lines:
    if panel.stage:
        sign, style = {"answered": ("✓", "green"), "anomaly found": ("!", "bold yellow")}.get(
            panel.stage, ("▸", "cyan")
        )
        yield line((f"{sign} {panel.stage}", style))


def standing_view(panel: PanelReport) -> Lines:
    yield from stage_row(panel)
    yield from banner_rows(panel.banners)
    yield from _refresh_rows(panel.refresh) if panel.refresh else ()


def banner_rows(banners: Iterable[str]) -> Lines:
    for banner in banners:
        title, _, rest = banner.partition(":")
        yield line((f"! {title}:", "bold yellow"), rest)


def _refresh_rows(refresh: RefreshReport) -> Lines:
    for label, names in (("Refreshing", refresh.started), ("Already being refreshed", refresh.merged)):
        if names:
            yield line((f"{label}: ", "cyan"), ", ".join(names))
    if refresh.started or refresh.merged:
        yield line(("A refresh serves later questions, and goes on only while `jalon worker` is up.", "dim"))
    yield from (line((f"Not refreshed: {name}: {why}", "dim")) for name, why in refresh.skipped.items())


def selection_view(selection: Selection) -> Lines:
    yield line((selection.question, "bold"), f"  → {', '.join(selection.selected) or 'nobody'}")
    yield from banner_rows(filter(None, [selection.notice]))
    width = widest(each.name for each in selection.candidates)
    for each in selection.candidates:
        mark = ("✓ ", "green") if each.taken else ("– ", "dim")
        name = (padded(each.name, width), "bold" if each.taken else "dim")
        yield line(mark, name, (f"  {each.score:.2f}  {'; '.join(each.reasons)}", "dim"), indent=2)


def holdings_view(holdings: Sequence[StoredFindings]) -> Lines:
    yield from table(("specialist", "stored", "age", "calls", "p50", "p95", "last call"), map(_holding_row, holdings))
    for holding in holdings:
        if holding.findings or holding.outdated:
            yield from (BLANK, line((holding.agent, "bold"), (f"  version {holding.version}", "dim")))
        yield from banner_rows([f"Outdated: {holding.outdated}"] if holding.outdated else [])
        for each in holding.findings:
            about = dotted(f"{age_in_words(each.age_seconds)} old", "stale" * each.stale, ", ".join(each.evidence))
            kind = (padded(each.kind, 9), "yellow" if each.kind == "anomaly" else "dim")
            yield line(kind, each.statement, (f"  {about}", "dim"), indent=2)


def _holding_row(holding: StoredFindings) -> tuple[Part, ...]:
    age, last = holding.age_seconds, holding.last_call
    flaw = "outdated" if holding.outdated else "stale" * holding.stale
    return (
        (holding.agent, "bold"),
        "–" if age is None else str(len(holding.findings)),
        "–" if age is None else line(age_in_words(age), flaw and (f" ({flaw})", "yellow")),
        str(holding.calls),
        *("–" if seconds is None else duration(seconds) for seconds in (holding.p50_seconds, holding.p95_seconds)),
        (last.in_words(), "red" if last.missing else "dim") if last else "–",
    )
