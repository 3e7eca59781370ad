"""The CPU time to authorise one call under 100 rules: `python -m benchmarks.authorize`. It exits with 1 past 1 ms."""

import sys
import time
from decimal import Decimal
from statistics import median

from jalon.activities import tool
from jalon.core import Policy, Rule
from jalon.core.approvals.authorize import authorize
from jalon.core.plans.compiled import Uses
from jalon.core.policy.origins import Untrusted
from jalon.core.policy.rules import as_numbers, rules_about, ruling_on
from jalon.core.runs.state import RunState
from tests.support.events import call, node, revision, started

RULES, ROUNDS, CALLS = 100, 15, 100
TARGET_MS = 1
CONDITIONS = {
    "on arguments": "args.customer == 'c{n}' && args.eur <= {n}",
    "on the total of 10 calls": "sum(calls[*].eur) <= {n}",
}
"""The call matches only the last rule, and all are about its tool, so each one is evaluated."""


@tool
def pay(customer: str, eur: Decimal) -> None: ...


def milliseconds(condition: str) -> float:
    rules = [Rule(tool="pay", when=condition.format(n=n), then="deny") for n in range(RULES - 1)]
    policy = Policy(rules=(*rules, Rule(tool="pay", when="args.eur <= 20", then="allow", name="last")))
    step = node("pay", "pay", uses=Uses(args={"customer": (("input", "customer"),), "eur": ()}))
    begun = started("bounded_autonomous", untrusted="ask").model_copy(update={"untrusted": Untrusted()})
    state, prepared = RunState("r", [begun, revision(step)]), call(step)
    given = {"customer": "ann", "eur": "15.00"}
    earlier = [as_numbers(given, pay.spec.parameters)] * 9

    def once() -> None:
        args = as_numbers(given, pay.spec.parameters)
        scope = {"args": args, "context": {}, "agent": "desk", "calls": [*earlier, args]}
        ruling = ruling_on(rules_about([policy], "pay"), scope, lambda *_: False)
        assert ruling.rule == "last" and authorize(state, prepared.model_copy(update={"ruling": ruling})).allowed

    def mean() -> float:
        began = time.process_time()
        for _ in range(CALLS):
            once()
        return (time.process_time() - began) / CALLS * 1_000

    once()  # a condition is parsed once for each process
    return median(mean() for _ in range(ROUNDS))


def main() -> int:
    times = {name: milliseconds(condition) for name, condition in CONDITIONS.items()}
    for name, each in times.items():
        print(f"{RULES} rules {name}: {each:.2f} ms")
    return int(max(times.values()) >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
