"""The live view. A step that finishes is printed for good; in a terminal, those still to come stand below."""

from itertools import chain

from rich.console import Group
from rich.live import Live
from rich.text import Text

from ....core.reports.report import Report
from ....core.specialists.state import PanelReport
from ..output import stderr, tell
from ..views.crews import child_row, happenings, tree_rows
from ..views.runs import result_of, step_rows, underway_view, wait_rows
from ..views.specialists import at_work, specialist_rows, stage_row, standing_view
from ..views.statuses import status_mark
from ..views.text import BLANK, Lines, line, readable

_ROOM = 12


class Progress:
    """A command for another kind of run overrides `news`, `underway` and `show_result`."""

    def __init__(self) -> None:
        self._live: Live | None = None
        self._told: dict[tuple[str, str], object] = {}

    def update(self, report: Report) -> None:
        tell(self.news(report))
        if report.ended:
            self.clear()
        elif stderr.is_terminal:
            self._draw(Group(*map(_on_one_row, self.underway(report))))

    def clear(self) -> None:
        """Gives the foot of the terminal back, until the next update."""
        if self._live:
            self._live.stop()
            self._live = None

    def news(self, report: Report) -> Lines:
        """What has not been printed yet."""
        steps = [
            name
            for name, step in report.steps.items()
            if self.is_new("step", name, (step.status, step.seconds, step.error)) and _is_over(step.status)
        ]
        yield from step_rows(report, steps)
        yield from self._tree_news(report)
        if not stderr.is_terminal:  # a terminal has them below
            yield from wait_rows(report, [each for each in report.waits if self.is_new("wait", str(each.place), each)])
        if self.is_new("run", "notice", report.notice) and report.notice:
            yield line(("! ", "bold yellow"), report.notice)
        if report.panel:
            yield from self._panel_news(report.panel, report.ended)
        is_thinking = report.status in ("planning", "verifying") and report.kind != "ask"
        if self.is_new("run", "status", report.status) and is_thinking and not stderr.is_terminal:
            yield line(status_mark(report.status), indent=2)

    def underway(self, report: Report) -> Lines:
        room = max(min(_ROOM, stderr.height - 4), 1)
        if panel := report.panel:
            return chain(specialist_rows(panel, at_work(panel)[:room]), standing_view(panel))
        return underway_view(report, room)

    def show_result(self, report: Report) -> None:
        if report.answer is not None:
            print(readable(report.answer))
        elif report.result is not None:
            print(readable(result_of(report)))

    def is_new(self, kind: str, name: str, state: object) -> bool:
        """Whether this differs from what was last seen of that thing."""
        before, self._told[kind, name] = self._told.get((kind, name)), state
        return before != state

    def _tree_news(self, report: Report) -> Lines:
        """A terminal has the tree below until the end. Elsewhere each run is told of as it starts."""
        yield from (row for key, row in happenings(report) if self.is_new("happening", key, True))
        if report.ended and self.is_new("run", "tree", True) and (tree := list(tree_rows(report))):
            yield from (BLANK, *tree)
        for child in report.children:
            if child.status == "running" and not stderr.is_terminal and self.is_new("child", child.id, True):
                yield child_row(child, child.status)

    def _panel_news(self, panel: PanelReport, ended: bool) -> Lines:
        """With no terminal to redraw, what is under way is news too."""
        if self.is_new("panel", "stage", panel.stage) and not (ended or stderr.is_terminal or panel.answered):
            yield from stage_row(panel)
        redrawn = at_work(panel) if stderr.is_terminal else []
        changed = [name for name, each in panel.specialists.items() if self.is_new("specialist", name, each.state)]
        yield from specialist_rows(panel, [name for name in changed if name not in redrawn])

    def _draw(self, rows: Group) -> None:
        if self._live is None:
            self._live = Live(console=stderr, auto_refresh=False, transient=True)
            self._live.start()
        self._live.update(rows, refresh=True)


def _is_over(status: str) -> bool:
    return status not in ("pending", "running")


def _on_one_row(text: Text) -> Text:
    text.truncate(stderr.width - 1, overflow="ellipsis")
    return text
