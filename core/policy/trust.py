"""What is declared of a tool: which parts of its output are trusted, and which of its arguments are sensitive."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import reduce

from ..base.data import Json, to_json
from ..base.paths import Path, members
from ..base.tools import ToolSpec, Traits
from ..config.policy import Policy
from ..plans.compiled import Use
from .uses import ANY, SHAPE


def is_trusted(tool: Traits, path: Use) -> bool:
    """Of a path within its output. The shape of whatever holds a trusted field is trusted too."""
    if isinstance(tool.trusted, bool):
        return tool.trusted
    shape, keys = (True, path[:-1]) if path[-1:] == (SHAPE,) else (False, path)
    for declared in (field.split(".") for field in tool.trusted):
        agrees = all(mine in (ANY, key) for mine, key in zip(declared, keys, strict=False))
        if agrees and (shape or len(keys) >= len(declared)):
            return True
    return False


def is_checked(tool: Traits) -> bool:
    """Whether untrusted data must not steer it: it changes something, or carries its arguments outside."""
    return tool.writes or tool.outward


def is_sensitive(tool: Traits, argument: str) -> bool:
    return is_checked(tool) and (tool.sensitive is None or argument in tool.sensitive)


def with_placeholders(step: str, tool: Traits, output: Json) -> Json:
    """An output with a reference in place of each untrusted part."""

    def hide(value: Json, path: Path) -> Json:
        keys = tuple(key for key in path if isinstance(key, str))
        if is_trusted(tool, keys):
            return value
        if type(value) not in (dict, list) or not is_trusted(tool, (*keys, SHAPE)):
            return placeholder(step, path)
        entries = {key: hide(each, (*path, key)) for key, each in members(value)}
        return entries if type(value) is dict else list(entries.values())

    return hide(output, ())


def placeholder(step: str, path: Path = ()) -> str:
    def spelt(key: str | int) -> str:
        return f"[{key}]" if isinstance(key, int) else f".{key if key.isidentifier() else to_json(key)}"

    return "{{" + step + "".join(map(spelt, path)) + "}}"


def under(policies: Sequence[Policy], spec: ToolSpec) -> ToolSpec:
    """The tool as a run has it. Held to several policies, it gets the strictest of what they declare."""
    if not policies:
        return spec
    strictest = reduce(_stricter, (_declared_by(policy, spec) for policy in policies))
    ruled = any(rule.is_about(spec.name) for policy in policies for rule in policy.rules)
    return strictest.model_copy(update={"ruled": ruled})


def _declared_by(policy: Policy, spec: ToolSpec) -> ToolSpec:
    """An exact name wins over a pattern."""
    for pattern in sorted(policy.tools, key=lambda pattern: pattern == spec.name):
        if fnmatchcase(spec.name, pattern):
            spec = spec.model_copy(update={name: each for name, each in policy.tools[pattern] if each is not None})
    return spec


def _stricter(one: ToolSpec, other: ToolSpec) -> ToolSpec:
    trusted = one.trusted if other.trusted is True else other.trusted
    if one.trusted is not True and other.trusted is not True:
        trusted = tuple(field for field in one.trusted or () if field in (other.trusted or ()))
    sensitive = None if one.sensitive is None or other.sensitive is None else _union(one.sensitive, other.sensitive)
    return one.model_copy(update={"trusted": trusted, "sensitive": sensitive, "outward": one.outward or other.outward})


def _union(*names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in names for name in each))
