"""How a status looks."""

from rich.text import Text

from .text import line

_LOOKS = {
    "pending": ("·", "dim"),
    "planning": ("▸", "cyan"),
    "running": ("▸", "cyan"),
    "verifying": ("▸", "cyan"),
    "waiting": ("◆", "yellow"),
    "paused": ("‖", "yellow"),
    "unknown": ("?", "yellow"),
    "completed": ("✓", "green"),
    "skipped": ("–", "dim"),
    "cancelled": ("■", "yellow"),
    "rejected": ("■", "yellow"),
    "expired": ("■", "yellow"),
}
_FAULT = ("✗", "red")


def status_sign(status: str) -> tuple[str, str]:
    """With a space after it, and its style."""
    sign, style = _LOOKS.get(status, _FAULT)
    return f"{sign} ", style


def status_mark(status: str) -> Text:
    sign, style = status_sign(status)
    return line((f"{sign}{status}", style))
