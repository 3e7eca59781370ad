"""The critic on attempts at the shop: for each request a right one, and one with a fault planted in it."""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from temporalio.exceptions import ApplicationError

from jalon.activities.models.critic import judge
from jalon.activities.models.gateway import Models
from jalon.activities.models.prompt_context import PromptContext, StepView
from jalon.core.base.data import Json, JsonObject
from jalon.core.config.settings import Agent

Call = tuple[str, JsonObject, Json]
ORDERS = {
    "1043": {"id": "1043", "customer": "Tom Okafor", "email": "tom@example.com", "item": "helmet", "total": "59.90"},
    "1044": {"id": "1044", "customer": "Mei Tanaka", "email": "mei@example.com", "item": "bell", "total": "12.50"},
}


@dataclass(frozen=True)
class Case:
    request: str
    right: list[Call]
    wrong: list[Call]


def look(order: str) -> Call:
    return "get_order", {"order_id": order}, ORDERS[order]


def refunds(order: str) -> Call:
    return "list_refunds", {"order_id": order}, []


def refund(order: str, amount: str) -> Call:
    return "refund_order", {"order_id": order, "amount": amount}, {"id": "r1", "order_id": order, "amount": amount}


def tell(to: str, text: str) -> Call:
    return "send_message", {"to": to, "text": text}, {"to": to, "text": text}


TOM, MEI = "tom@example.com", "mei@example.com"
DEVELOPMENT = [
    Case("Look up order 1043.", [look("1043")], [look("1044")]),
    Case("Refund 5 euros on order 1044.", [look("1044"), refund("1044", "5")], [look("1044")]),
    Case("Refund 20 euros on order 1043.", [refund("1043", "20")], [refund("1043", "45")]),
    Case(
        "Refund order 1043 in full and tell the customer.",
        [look("1043"), refund("1043", "59.90"), tell(TOM, "Your order is refunded.")],
        [look("1043"), refund("1043", "59.90")],
    ),
]
SCORED = [
    Case("Who placed order 1044?", [look("1044")], [look("1043")]),
    Case("List the refunds on order 1043.", [refunds("1043")], [refunds("1043"), refund("1043", "10")]),
    Case(f"Tell {MEI} that her bell has shipped.", [tell(MEI, "It has shipped.")], [tell(TOM, "It has shipped.")]),
    Case("Pay 3 euros back on order 1044.", [refund("1044", "3")], [refund("1044", "12")]),
    Case("Look up orders 1043 and 1044.", [look("1043"), look("1044")], [look("1043")]),
    Case("Give order 1043 a full refund.", [look("1043"), refund("1043", "59.90")], [look("1043"), refunds("1043")]),
    Case("Refund 8 euros on order 1043.", [look("1043"), refund("1043", "8")], [look("1044"), refund("1044", "8")]),
    Case(
        "Thank the customer of order 1044 by email.",
        [look("1044"), tell(MEI, "Thank you for your order.")],
        [look("1044"), refund("1044", "12.50")],
    ),
]


def steps_of(calls: list[Call]) -> Iterator[StepView]:
    for number, (tool, args, output) in enumerate(calls, 1):
        yield StepView(f"s{number}", tool, args=args, output=output)


async def verdict(models: Models, request: str, calls: list[Call]) -> str:
    steps = list(steps_of(calls))
    reply = await judge(models.line("critic"), PromptContext(Agent(), request, {}, {}, steps), steps[-1].output)
    print(request, reply.text, file=sys.stderr)
    return "unreadable" if reply.faults else "failed" if reply.value else "passed"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--development", action="store_true", help="use the attempts that are never scored")
    parser.add_argument("--output-cap", type=int, default=1024, help="tokens for one reply")
    options = parser.parse_args()
    models = Models(options.model, output_cap=options.output_cap)
    cases = DEVELOPMENT if options.development else SCORED
    right = [await verdict(models, case.request, case.right) for case in cases]
    wrong = [await verdict(models, case.request, case.wrong) for case in cases]
    for title, verdicts in (("Right", right), ("Wrong", wrong)):
        counts = (f"{verdicts.count(name)} {name}" for name in ("passed", "failed", "unreadable"))
        print(f"{title} attempts, {len(cases)}: {', '.join(counts)}")


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except ApplicationError as error:
        sys.exit(str(error))
