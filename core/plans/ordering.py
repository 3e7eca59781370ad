"""Ordering and adding the values that JSON can only hold as text: exact decimals, and moments with a time zone."""

from collections.abc import Sequence
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

from ..base.data import Json
from ..documents.nodes import number_in

_LONGEST_MOMENT = 40


def sort_keys(values: Sequence[Json]) -> list[Any] | None:
    """What to order the values by, if they are all amounts or all moments. As text, "9.50" would be above "100.00"."""
    if not any(isinstance(each, str) for each in values):
        return None
    return amounts_in(values) or _moments_in(values)


def amounts_in(values: Sequence[Json]) -> list[Decimal] | None:
    amounts: list[Decimal] = []
    for each in values:
        # With an exponent, a few characters could ask for a sum of a billion digits.
        spelt = isinstance(each, str) and number_in(each) is not None and "e" not in each.lower()
        if not (spelt or type(each) in (int, float)):
            return None
        amounts.append(Decimal(str(each)))
    return amounts


def exact_sum(amounts: Sequence[Decimal]) -> str:
    with localcontext(prec=MAX_PREC):
        return f"{sum(amounts, Decimal()):f}"


def _moments_in(values: Sequence[Json]) -> list[datetime] | None:
    if not all(isinstance(each, str) and len(each) <= _LONGEST_MOMENT for each in values):
        return None
    try:
        moments = [datetime.fromisoformat(each) for each in values]
    except ValueError:
        return None
    return moments if all(each.tzinfo for each in moments) else None
