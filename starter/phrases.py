"""Counts and times in words, the same in the terminal and in the inbox."""

from datetime import UTC, datetime

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def counted(number: float, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def relative(moment: datetime | str) -> str:
    """As in "3 days ago" or "in 5 minutes"."""
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    seconds = (datetime.now(UTC) - when).total_seconds()
    for unit, length in _UNITS:
        if abs(seconds) >= length:
            span = counted(int(abs(seconds) // length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"
