"""A crew: its file at a glance, the tree of its agents with each one's spend, and what they say and decide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from ....core.base.data import clip
from ....core.crews.crew import Crew
from ....core.crews.graph import in_order
from ....core.crews.report import ClaimReport, EdgeReport, ReviewReport
from ....core.plans.graph import depths
from ....core.reports.report import Report
from ....core.reports.tree import ChildReport, MessageReport
from ....core.tree.agents import AgentRegistry
from .statuses import status_sign
from .text import BLANK, Lines, counted, dotted, duration, glimpse, line, quotation, table

_TITLE_CHARACTERS = 40
_HOW = {"task": "", "delegation": "delegated", "spawn": "spawned"}


def crew_view(crew: Crew, roster: AgentRegistry, budget: str) -> Lines:
    yield line((crew.name or "Crew", "bold"), (f"  {dotted(crew.process, budget)}", "dim"))
    yield from quotation(crew.goal) if crew.goal else ()
    agents = (
        ((name, "bold"), "manager" if name == crew.manager else each.agent.role, (", ".join(each.tools), "cyan"))
        for name, each in roster.members.items()
    )
    yield from (BLANK, *table(("agent", "role", "tools"), agents), BLANK)
    if crew.process == "graph":
        yield from table(("task", "agent", "visits", "gate", "next"), _graph_rows(crew))
        return
    levels = depths({name: task.needs for name, task in crew.work.items()})
    tasks = (
        ((name, "bold"), task.agent or "", ", ".join(task.needs), "review" if task.human_input else "")
        for name, task in sorted(crew.work.items(), key=lambda each: levels[each[0]])
    )
    yield from table(("task", "agent", "after", "gate"), tasks)


def _graph_rows(crew: Crew) -> Iterator[tuple[str | tuple[str, str], ...]]:
    """A row for each edge. One that leads back has an arrow of its own."""
    order = in_order(crew)
    for rank, name in enumerate(order):
        task = crew.work[name]
        about = (name, "bold"), task.agent or "", f"≤ {task.max_visits}", "review" if task.human_input else ""
        if not task.next:
            yield *about, "end"
        for number, edge in enumerate(task.next):
            targets = " ".join(f"{'↺' if each in order[: rank + 1] else '→'} {each}" for each in edge.to) or "end"
            condition = f"  when {edge.when}" if edge.when else "  otherwise" * bool(number)
            yield *(("",) * len(about) if number else about), targets + condition


def tree_rows(report: Report, *, unfinished: bool = False) -> Lines:
    """Each run under its parent, then the tasks that have had none. A spend includes that of the runs below."""
    under: defaultdict[str, list[ChildReport]] = defaultdict(list)
    positions = {name: position for position, name in enumerate(report.tasks)}
    for child in sorted(report.children, key=lambda child: positions.get(child.task or "", 0)):
        if child.status == "running" or not unfinished:
            under[child.parent].append(child)
    waiting = {gate.run for gate in report.gates}

    def branch(children: Sequence[ChildReport], stem: str | None) -> Iterator[Text]:
        for child in children:
            fork, below = ("", "") if stem is None else ("└ ", "  ") if child is children[-1] else ("├ ", "│ ")
            status = "waiting" if child.id in waiting else child.status
            yield child_row(child, status, f"{stem or ''}{fork}")
            if child.status == "failed" and child.reason:
                yield line((f"{stem or ''}{below}  ", "dim"), (clip(child.reason, 200), "red"), indent=2)
            yield from branch(under[child.id], f"{stem or ''}{below}")

    yield from branch(under[report.id], None)
    for name, task in report.tasks.items():
        # Its runs tell the rest, except that a reviewer turned it down or that it had too many visits.
        is_news = not task.runs or (task.reason and (task.reviews or task.edges))
        if is_news and not (unfinished and task.reason):
            yield line(status_sign(task.status), name, (f"  {dotted(task.status, task.reason)}", "dim"), indent=2)


def child_row(child: ChildReport, status: str, stem: str = "") -> Text:
    used = {name: spend.used for name, spend in child.budget.items()}
    about = dotted(
        _HOW.get(child.how),
        status if status not in ("completed", "running") else None,
        counted(used["tool_calls"], "tool call") if used.get("tool_calls") else None,
        counted(used["tokens"], "token") if used.get("tokens") else None,
        duration(used["wall_time"]) if used.get("wall_time") else None,
    )
    title = clip(child.task or child.title, _TITLE_CHARACTERS)
    return line((stem, "dim"), status_sign(status), (child.agent, "bold"), f"  {title}  ", (about, "dim"), indent=2)


def happenings(report: Report) -> Iterator[tuple[str, Text]]:
    """The choices, the reviews and the messages that have been answered, each under a key of its own."""
    chosen = report.metadata.get("process_type") in ("autonomous", "hierarchical")
    for name, task in report.tasks.items():
        yield from (
            (f"claim {n} {name}", _claim(name, c)) for n, c in enumerate(task.claims) if chosen or c.by != "file"
        )
        yield from ((f"review {n} {name}", _review(name, r)) for n, r in enumerate(task.reviews) if r.by == "manager")
        yield from ((f"edge {n} {name}", _edge(name, edge)) for n, edge in enumerate(task.edges))
    for message in report.messages:
        if message.status != "pending" and (message.intent != "delegate" or message.error):
            yield message.id, _message(message)


def _claim(task: str, claim: ClaimReport) -> Text:
    return line(("→ ", "cyan"), (claim.agent, "bold"), f" takes {task}", (f"  {claim.reason}", "dim"), indent=2)


def _edge(task: str, edge: EdgeReport) -> Text:
    onward = f"leads to {', '.join(edge.to)}" if edge.to else "leads no further"
    return line(("→ ", "cyan"), f"{task} {onward}", (f"  {edge.when or ''}", "dim"), indent=2)


def _review(task: str, review: ReviewReport) -> Text:
    verdict = "could not review" if review.verdict == "unavailable" else review.verdict
    return line(("→ ", "cyan"), f"the manager {verdict} {task}", (f"  {review.feedback}", "dim"), indent=2)


def _message(message: MessageReport) -> Text:
    outcome = (f"  {message.error}", "red") if message.error else (f"  → {glimpse(message.response, 60)}", "dim")
    said = f" to {message.recipient or 'all'}: {glimpse(message.text, 60)}"
    shown = outcome if message.recipient or message.error else None
    return line(("» ", "cyan"), (message.sender, "bold"), said, shown, indent=2)
