"""The work as a plan under 100 rules, with origins deciding. Each rule is evaluated, since only the last matches."""

from functools import partial

from . import on_jalon

_RULES = [{"tool": "*", "when": f"args.chain == {n} && args.value <= {n}", "then": "deny"} for n in range(1, 100)]
POLICY = {
    "untrusted": "ask",
    "rules": [*_RULES, {"tool": "*", "when": "args.value >= 0", "then": "allow"}],
    "tools": {"write": {"trusted": True}},  # or each write would wait for a person
}

engine = partial(on_jalon.engine, policy=POLICY)
