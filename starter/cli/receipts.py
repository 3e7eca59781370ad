"""A decision that a command sends, and what a refusal of it means for that command."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from ...core.errors import JalonError
from ...core.runs.decisions import Receipt
from ..handle import RunHandle

Decide: TypeAlias = Callable[[RunHandle], Awaitable[Receipt]]


def taken(receipt: Receipt) -> Receipt:
    if receipt.status in ("refused", "ended"):
        raise JalonError(f"{receipt.signal} was refused: {receipt.reason}")
    return receipt
