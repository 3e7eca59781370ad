"""The digests by which the store knows a `once` key and a lock. It never holds their text."""

from ..base.data import Json, JsonObject, digest_of, to_json
from ..base.errors import JalonError, did_you_mean
from ..base.paths import listed
from ..base.tools import ToolSpec
from ..plans.evaluation import evaluate
from ..plans.expressions import BadReference, Expression
from ..plans.references import names_in, parts_of
from ..schemas.canonical import normalised
from .limits import read_rate

CONTEXT = "context"


def lock_digest(name: str) -> str:
    return digest_of("lock", name)


def once_digest(spec: ToolSpec, args: JsonObject, context: JsonObject) -> str | None:
    """Of the parts of the key, and not of their text joined, in which two keys could run together."""
    if spec.once is None:
        return None
    scope = {CONTEXT: context} | normalised(args, spec.parameters)
    try:
        parts = [evaluate(part, scope) if isinstance(part, Expression) else part for part in parts_of(spec.once)]
    except BadReference as error:
        raise JalonError(f"its `once` key cannot be made: {error}") from None
    if any(part in (None, "") for part in parts):
        raise JalonError(f"its `once` key {spec.once} has an empty part, which would stand for every such call")
    return digest_of("once", spec.name, [_spelt(normalised(part, {})) for part in parts])


def _spelt(part: Json) -> Json:
    """A key is a text, so the tenant 17 is the tenant "17"."""
    return to_json(part) if type(part) in (int, float) else part


def option_fault(spec: ToolSpec) -> str | None:
    """What is wrong with a tool's `once`, `rate` or `concurrency`."""
    if spec.quick and (spec.rate is not None or spec.concurrency):
        return "a quick read cannot wait for a rate or for concurrency; drop quick"
    try:
        if spec.rate is not None:
            read_rate(spec.rate)
        if spec.once is None:
            return None
        parts_of(spec.once)
    except JalonError as error:
        return str(error)
    if not spec.writes:
        return "only a write can have a `once` key; drop it, or read_only=True"
    known = [*spec.parameters.get("properties", ()), CONTEXT]
    if not (names := names_in(spec.once)):
        return 'its `once` key would be the same for every call; name an argument, as in once="{{invoice}}"'
    for name in sorted(names.difference(known)):
        return f'its `once` key names "{name}"{did_you_mean(name, known) or f": choose from {listed(known)}"}'
    return None
