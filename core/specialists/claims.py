"""What a model says of the findings, and the check that it says nothing else."""

import re
from collections.abc import Sequence

from ..base.data import Frozen, JsonObject, clip, to_json
from ..base.errors import Invalid, Problem
from .findings import ServedFinding

_IDENTIFIER = re.compile(r"(\w[\w.-]*[:#])[\w./-]*\w")


class CitedClaim(Frozen):
    text: str
    findings: tuple[str, ...]
    """The ids of those that it rests on."""


class Synthesis(Frozen):
    claims: tuple[CitedClaim, ...] = ()
    reason: str | None = None
    """Why there are none."""
    unread: int = 0
    """How many findings did not fit in the prompt."""


def grounded(drafts: Sequence[JsonObject], findings: Sequence[ServedFinding]) -> tuple[CitedClaim, ...]:
    """Raises Invalid unless every claim cites findings, and every identifier, cited or in the text, was given.

    A claim may cite a piece of evidence, which stands for the findings that hold it.
    """
    meanings: dict[str, list[str]] = {}
    for finding in findings:
        for name in (finding.id, *finding.evidence):
            meanings.setdefault(name, []).append(finding.id)
    given = " ".join([*meanings, *(f"{f.statement} {f.subject} {to_json(f.value)}" for f in findings)])
    known = {found[0].casefold() for found in _IDENTIFIER.finditer(given)}
    families = {found[1].casefold() for name in meanings for found in _IDENTIFIER.finditer(name)}
    faults = [] if drafts else ["there is no claim"]
    claims: list[CitedClaim] = []
    for number, draft in enumerate(drafts, 1):
        text, cited = draft["text"].strip(), draft["findings"]
        mentioned = [
            found[0]
            for found in _IDENTIFIER.finditer(text)
            if found[1].casefold() in families or text[: found.start()].endswith("[")
        ]
        invented = [name for name in cited if name not in meanings]
        invented += [name for name in mentioned if name.casefold() not in known]
        faults += [f'claim {number} cites "{clip(name, 80)}", which is not in the findings' for name in invented]
        faults += [f"claim {number} has no {part}" for part, it in (("text", text), ("findings", cited)) if not it]
        ids = dict.fromkeys(each for name in cited for each in meanings.get(name, ()))
        claims.append(CitedClaim(text=text, findings=tuple(ids)))
    if faults:
        raise Invalid([Problem(message=fault) for fault in list(dict.fromkeys(faults))[:10]])
    return tuple(claims)
