"""Tools that add a line to a ledger for each effect. The release's cached plan depends on their signatures."""

from pathlib import Path

from jalon.activities import ToolError, specialist, tool
from jalon.core import Finding


def _act(effect: str) -> str:
    with Path(__file__).with_name("ledger.txt").open("a") as ledger:
        ledger.write(f"{effect}\n")
    return effect


@tool(read_only=True)
def echo(value: str, times: int = 1) -> str:
    """Give a value back."""
    return value * times


@tool(read_only=True)
def missing() -> str:
    """Never find anything."""
    raise ToolError("there is no such thing")


@tool
def pay(to: str) -> str:
    """Pay someone."""
    return _act(f"paid {to}")


@pay.undo
def _(to: str) -> None:
    _act(f"refunded {to}")


@tool(confirm=True)
def wire(to: str) -> str:
    """Pay someone abroad, for good."""
    return _act(f"wired {to}")


@tool
def send(to: str) -> str:
    """Send a letter, and never hear whether it arrived."""
    _act(f"sent {to}")
    raise ConnectionError("the line dropped")


@specialist(keywords=["helmet"], every="1 day", freshness="36500 days")
def stock() -> list[Finding]:
    """What is in the warehouse."""
    _act("counted the stock")
    return [Finding(kind="fact", statement="There are 14 helmets", evidence=["sku:7"])]
