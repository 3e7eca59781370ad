"""Sending a link to a gate through Apprise. A message holds nothing that a user, a model or a tool wrote."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ...core.approvals.gates import GateKind
from ...core.base.errors import JalonError

_WANTS: dict[GateKind, str] = {
    "plan": "A plan waits for approval",
    "confirm": "A call waits for approval",
    "review": "An output waits for review",
    "question": "A question waits for an answer",
    "unknown_write": "A write with an unknown outcome waits for a person",
}


class Notifier:
    def __init__(self, urls: Sequence[str] = (), inbox_url: str | None = None) -> None:
        """The URLs hold secrets, so they are spoken of by position."""
        self._inbox_url = inbox_url
        self._services = [_service(url, position) for position, url in enumerate(urls, 1)]

    def __len__(self) -> int:
        return len(self._services)

    def message(self, run: str, gate: str, kind: GateKind, *, is_reminder: bool) -> tuple[str, str]:
        """Its title and its body. A run's id is a user's text, and is escaped."""
        title, name = f"{'Reminder' if is_reminder else 'Jalon'}: {_WANTS[kind]}", quote(run, safe="")
        if self._inbox_url:
            return title, f"{self._inbox_url.rstrip('/')}/runs/{name}/gates/{gate}"
        return title, f"Run {name}, gate {gate}. `jalon list --waiting` shows what waits."

    def send(self, position: int, title: str, body: str) -> None:
        """A worker whose list is shorter than it was when the run started has nowhere to send it."""
        for service in self._services[position : position + 1]:
            if not service.notify(title=title, body=body, body_format="text"):
                raise JalonError(f"URL {position + 1} of `notify` did not take the message")


def _service(url: str, position: int) -> Any:
    try:
        from apprise import Apprise
    except ImportError:
        raise JalonError("`notify` needs Apprise: install jalon[notify]") from None
    service: Any = Apprise()
    if not service.add(url):
        raise JalonError(f"URL {position} of `notify` is not one that Apprise knows: see its list of services")
    return service
