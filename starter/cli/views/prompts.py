"""What a run's models were asked, and what they replied."""

from collections.abc import Sequence

from ....core.reports.prompts import passages_of
from ....core.runs.exchanges import ModelExchange
from .text import BLANK, Lines, dotted, line, quotation


def prompts_view(run: str, exchanges: Sequence[ModelExchange]) -> Lines:
    if not exchanges:
        yield line("The run has called no model.")
    for number, (exchange, passages) in enumerate(passages_of(exchanges), 1):
        child = exchange.run if exchange.run != run else None
        yield line((f"Request {number}", "bold"), "  ", dotted(exchange.role, exchange.model, child))
        for label, text in passages:
            yield line((label, "dim"), indent=2)
            yield from quotation(text) if text else ()
        yield BLANK
