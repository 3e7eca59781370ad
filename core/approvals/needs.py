"""What a call needs before anyone has approved anything: by its tool, the policy and the tier."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ..base.data import Frozen
from ..base.tools import Traits
from ..config.policy import Decision, OnUntrusted
from ..config.settings import TIERS, Tier
from ..policy.origins import BY_MODEL, CHOICE, Origins, joined
from ..policy.rulings import Ruling


class Authorization(NamedTuple):
    decision: Decision
    reason: str
    by: Literal["tool", "origin", "rule", "tier", "person"] = "person"

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"


class Terms(Frozen):
    tier: Tier
    untrusted: OnUntrusted | None = None


def needs(terms: Terms, tool: Traits, ruling: Ruling | None, steering: Mapping[str, Origins]) -> Authorization:
    """`ruling` is None while the rules about the tool have not decided. `steering` has its untrusted origins."""
    if ruling and ruling.decision == "deny":
        return Authorization("deny", str(ruling), "rule")
    if steering and terms.untrusted:
        what = " and ".join({CHOICE: "the call", BY_MODEL: "its arguments"}.get(name, f'"{name}"') for name in steering)
        origins = ", ".join(joined(*steering.values()))
        return Authorization(terms.untrusted, f"untrusted data chose {what} ({origins})", "origin")
    if tool.confirm:
        return Authorization("ask", "its tool asks for every call to be confirmed", "tool")
    if ruling and ruling.decision:
        return Authorization(ruling.decision, str(ruling), "rule")
    if tool.ruled and ruling is None:
        return Authorization("ask", "the rules need its arguments", "rule")
    if not tool.writes:
        return Authorization("allow", "it writes nothing", "tier")
    if TIERS[terms.tier].gated:
        return Authorization("ask", f"at the tier {terms.tier}, a person approves writes", "tier")
    return Authorization("allow", f"the tier {terms.tier} has no gate", "tier")
