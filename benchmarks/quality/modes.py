"""Planned, cached and direct mode on ten requests to the example shop, through the engine and a Temporal server."""

import argparse
import asyncio
import shutil
import sqlite3
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from jalon.core.base.data import to_json
from jalon.core.base.errors import JalonError
from jalon.core.reports.report import Report
from jalon.starter.client.jalon import Jalon
from jalon.starter.testing.runs import rehearsal

SHOP = Path(__file__).parents[2] / "examples" / "shop"
MODES = {"planned": "always", "cached": "always", "direct": "never"}
"""Each with its `planning` setting. The cached round asks again what the planned round asked."""
TOOL_CALLS = 6
"""Twice what any request needs, so that a model which goes round in circles is stopped."""


@dataclass(frozen=True)
class Case:
    request: str
    mentions: str = ""
    """What the result must hold."""
    writes: tuple[str, ...] = ()
    """Every refund (order and cents) and then every message (its recipient) that the shop must hold afterwards."""


CASES = (
    Case("Who placed order 1042?", mentions="Roux"),
    Case("Send tom@example.com a message that his helmet has shipped.", writes=("tom@example.com",)),
    Case("What is the total of order 1043?", mentions="59.9"),
    Case("Thank the customer of order 1044 by email.", writes=("mei@example.com",)),
    Case("Refund 5 euros on order 1043.", writes=("1043 500", "tom@example.com")),
    Case("Which item is in order 1042?", mentions="cargo bike"),
    Case("Refund the whole of order 1043 and tell its customer.", writes=("1043 5990", "tom@example.com")),
    Case("Find the email address on order 1044.", mentions="mei@example.com"),
    Case("Tell tom@example.com and mei@example.com that we are shut.", writes=("mei@example.com", "tom@example.com")),
    Case("Pay 100 euros back on order 1042 and let the customer know.", writes=("1042 10000", "amelie@example.com")),
)
DEVELOPMENT = (
    Case("Give 2.50 back on order 1044.", writes=("1044 250", "mei@example.com")),
    Case("How much did the customer pay for order 1042?", mentions="4850"),
    Case("Order 1044 arrived broken: reimburse all of it.", writes=("1044 1250", "mei@example.com")),
    Case("Let the buyer of order 1042 know that delivery is on Friday.", writes=("amelie@example.com",)),
    Case("Ask amelie@example.com and bob@example.com for a review.", writes=("amelie@example.com", "bob@example.com")),
    Case("Email an apology to whoever placed order 1043.", writes=("tom@example.com",)),
    Case("Write to mei@example.com that bells are back in stock.", writes=("mei@example.com",)),
)
"""For work on prompts. They are never scored."""


@dataclass(frozen=True)
class Trial:
    report: Report
    seconds: float
    right: bool


def writes_in(database: Path) -> tuple[str, ...]:
    if not database.exists():
        return ()
    query = "SELECT order_id || ' ' || cents FROM refunds UNION ALL SELECT recipient FROM messages ORDER BY 1"
    with closing(sqlite3.connect(database)) as connection:
        return tuple(row for (row,) in connection.execute(query))


def is_right(case: Case, report: Report, writes: tuple[str, ...]) -> bool:
    answered = case.mentions.lower() in to_json(report.result).lower()
    return report.status == "completed" and answered and writes == case.writes


async def attempt(jalon: Jalon, database: Path, case: Case, mode: str, tool_calling: str) -> Trial:
    """One run on a fresh shop, with every gate approved as it opens. Its result is scored, so it needs no answer."""
    database.unlink(missing_ok=True)
    began = time.monotonic()
    run = await jalon.start(
        case.request, planning=MODES[mode], tool_calling=tool_calling, budget={"tool_calls": TOOL_CALLS}, answer=False
    )
    while gate := await run.next_gate():
        await (run.approve(gate.id, automatic=True) if gate.kind in ("plan", "confirm") else run.cancel())
    report = await run.result()
    trial = Trial(report, time.monotonic() - began, is_right(case, report, writes_in(database)))
    print(row(mode, [trial]), case.request, report.status, to_json(report.reason or report.result), file=sys.stderr)
    if report.plan:
        print("  its last plan:", to_json(report.plan), file=sys.stderr)
    return trial


def row(mode: str, trials: Sequence[Trial]) -> str:
    calls = [usage for trial in trials for usage in trial.report.model_calls]
    cells = (
        mode,
        f"{sum(trial.right for trial in trials)} of {len(trials)}",
        sum(trial.report.cached for trial in trials),
        len(calls),
        f"{sum(usage.tokens for usage in calls):,}",
        f"{sum(trial.seconds for trial in trials):,.1f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--tool-calling", choices=("schema", "native"), default="schema", help="for direct mode")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--requests", type=int, choices=range(1, len(CASES) + 1), default=len(CASES), metavar="N")
    parser.add_argument("--development", action="store_true", help="use the requests that are never scored")
    options = parser.parse_args()
    print("| Mode | Right | Cache hits | Model calls | Tokens | Seconds |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        shop = shutil.copytree(SHOP, Path(folder, "shop"), ignore=shutil.ignore_patterns(".*", "shop.db*"))
        async with rehearsal(shop, model=options.model) as jalon:
            for mode in options.modes:
                cases = (DEVELOPMENT if options.development else CASES)[: options.requests]
                trials = [await attempt(jalon, shop / "shop.db", case, mode, options.tool_calling) for case in cases]
                print(row(mode, trials), flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except JalonError as error:
        sys.exit(str(error))
