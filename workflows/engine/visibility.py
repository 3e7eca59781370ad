"""Keeping what Temporal shows of a run in step with its state."""

from typing import Any

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from ...core.contracts.workflows import AGENT_ATTRIBUTE, STATUS_ATTRIBUTE
from ...core.kinds import Event
from ...core.reports.temporal_details import CONTINUED, details_of, with_refusal
from ...core.reports.temporal_ui import MEMO_KEY, Memo, memo_of, plain, summary_of, title_of
from ...core.runs.events import Refused, Voted
from .activity_runner import ActivityRunner
from .payloads import payload

_STATUS = SearchAttributeKey.for_keyword(STATUS_ATTRIBUTE)
_AGENT = SearchAttributeKey.for_keyword(AGENT_ATTRIBUTE)


def initial_visibility(request: str) -> dict[str, Any]:
    """The options, for whatever starts a run, that show it before any worker has met it."""
    title = title_of(request)
    return {
        "memo": {MEMO_KEY: payload(Memo(status="planning", request=title))},
        "static_summary": summary_of(title) if title else None,
        "static_details": f"**Request:** {plain(title)}" if title else None,
    }


class Visibility:
    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._shown = self._gist()
        self._details = ""
        self._log.listeners.append(self._on_event)

    async def follow(self) -> None:
        while True:
            await workflow.wait_condition(self._outdated)
            self.update()

    def update(self) -> None:
        state, notice = self._log.state, self._activities.notice
        self._shown = self._gist()
        workflow.upsert_memo({MEMO_KEY: payload(memo_of(state, notice))})
        self._details = details_of(state, notice)
        workflow.set_current_details(with_refusal(self._details, state.receipts))
        if state.setup.searchable:
            updates = [_STATUS.value_set(state.status), _AGENT.value_set(state.setup.agent)]
            workflow.upsert_search_attributes(updates)  # pyright: ignore[reportUnknownMemberType]

    def hand_over(self) -> None:
        """Before continuing as new. A printed link leads to this execution, whose details would stay as they are."""
        workflow.set_current_details(CONTINUED)

    def _on_event(self, event: Event) -> None:
        """Details are no command, so this adds nothing to the history. A flood of refusals must stay cheap."""
        if isinstance(event, Voted):
            self._details = details_of(self._log.state, self._activities.notice)
        if isinstance(event, Refused | Voted):
            workflow.set_current_details(with_refusal(self._details, self._log.state.receipts))

    def _outdated(self) -> bool:
        """A gate is shown once the journal has it. A chain of steps changes nothing here, and so costs nothing."""
        return self._gist() != self._shown and (self._activities.notice is not None or not self._activities.busy)

    def _gist(self) -> object:
        state = self._log.state
        return (
            state.status,
            state.started.at,
            len(state.revisions),
            [*state.gates, *state.waits.open],
            self._activities.notice,
        )
