"""A decision that a command sends, and what a refusal of it means for that command."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from ...core.approvals.decisions import Receipt
from ...core.base.errors import JalonError
from ..client.handle import RunHandle

Decide: TypeAlias = Callable[[RunHandle], Awaitable[Receipt]]


def taken(receipt: Receipt) -> Receipt:
    if receipt.status in ("refused", "ended"):
        raise JalonError(f"{receipt.signal} was refused: {receipt.reason}")
    return receipt
