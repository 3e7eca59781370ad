"""jsonschema's validator, with every keyword held to a limit on work. Import it late: jsonschema is slow to load."""

import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import islice
from typing import Any, cast

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry

from ..base.data import Json, JsonObject
from ..base.paths import members
from ..base.work import Sizes, Work
from .patterns import is_pattern, matches

_KEYWORD_STEPS = 10
_STEPS = 2_000_000
_STEPS_A_BYTE = 50
_FAILED_UNIONS = 20_000
"""Each holds the errors of its alternatives, so these bound the memory."""
_ERRORS_A_KEYWORD = 1_000
_TOO_MUCH = "checking a value against it takes too much work: nest fewer unions and references"
_DATA_KEYWORDS = ("const", "enum", "default", "examples")

_limits: ContextVar[tuple[Work, Work]] = ContextVar("limits")
_PATTERNS = FormatChecker(())
_PATTERNS.checks("regex")(is_pattern)


def errors_in(value: Json, schema: JsonObject, count: int) -> list[Any]:
    """The first `count` of jsonschema's errors. Raises TooMuchWork."""
    steps = Work(_STEPS, _TOO_MUCH, lambda: _STEPS_A_BYTE * Sizes().of(value))
    token = _limits.set((steps, Work(_FAILED_UNIONS, _TOO_MUCH)))
    try:
        return list(islice(_validator(json.dumps(schema)).iter_errors(value), count))
    finally:
        _limits.reset(token)


def schema_errors(schema: JsonObject) -> Iterator[Any]:
    """Where a schema breaks the rules of its own draft."""
    draft = _draft_of(schema)
    return _draft_of(draft.META_SCHEMA)(draft.META_SCHEMA, format_checker=_PATTERNS).iter_errors(schema)


def _draft_of(schema: JsonObject) -> Any:
    return validators.validator_for(schema, Draft202012Validator)


@lru_cache(maxsize=1024)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    draft = _bounded(_draft_of(schema))
    # jsonschema would go back to its own class at a `$schema`, and match with `re` for `unevaluatedProperties`.
    _drop(schema, ("$schema", "unevaluatedProperties") if '"patternProperties"' in text else ("$schema",))
    # Without a registry of our own, jsonschema would download any $ref that it does not hold.
    return draft(schema, registry=Registry[Any]())


def _drop(schema: Json, keywords: tuple[str, ...], is_names: bool = False) -> None:
    for key, inner in list(members(schema)):
        if key in keywords and not is_names:
            del schema[key]
        elif is_names or key not in _DATA_KEYWORDS:
            _drop(inner, keywords, not is_names and key in ("properties", "$defs", "definitions"))


@cache
def _bounded(draft: Any) -> Any:
    own = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "uniqueItems": _unique_items,
    }
    keywords = {name: _counted(keyword) for name, keyword in (draft.VALIDATORS | own).items()}
    # The `unevaluated…` keywords follow references by themselves, and ask this at each.
    types = draft.TYPE_CHECKER.redefine("boolean", _is_boolean)
    return cast(Any, validators).extend(draft, keywords, type_checker=types)


def _is_boolean(_: Any, value: Json) -> bool:
    _limits.get()[0].spend(_KEYWORD_STEPS)
    return isinstance(value, bool)


def _counted(keyword: Callable[..., Any]) -> Callable[..., Iterator[Any]]:
    def check(validator: Any, rule: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
        steps, unions = _limits.get()
        steps.spend(_KEYWORD_STEPS + (len(rule) if rule.__class__ is list else 0))
        for error in islice(keyword(validator, rule, value, schema) or (), _ERRORS_A_KEYWORD):
            steps.spend(_KEYWORD_STEPS + len(error.message) // 20)
            error.message = ""  # it holds the whole value, and Jalon words its own
            unions.spend(bool(error.context) and not error.relative_schema_path)
            yield error

    return check


def _pattern(_: Any, pattern: str, value: Json, schema: JsonObject) -> Iterator[Any]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError("")


def _pattern_properties(validator: Any, patterns: JsonObject, value: Json, schema: JsonObject) -> Iterator[Any]:
    for key, each in members(value) if type(value) is dict else ():
        for pattern, inner in patterns.items():
            if matches(pattern, str(key)):
                yield from validator.descend(each, inner, path=key, schema_path=pattern)


def _additional_properties(validator: Any, rule: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
    extra = unlisted(value, schema) if value.__class__ is dict else []
    if rule.__class__ is dict:
        for key in extra:
            yield from validator.descend(value[key], rule, path=key)
    elif extra and not rule:
        yield ValidationError("")


def unlisted(value: JsonObject, schema: JsonObject) -> list[str]:
    known, patterns = schema.get("properties", {}), schema.get("patternProperties", ())
    return [key for key in value if key not in known and not any(matches(pattern, key) for pattern in patterns)]


def _unique_items(_: Any, wanted: bool, value: Json, schema: JsonObject) -> Iterator[Any]:
    """jsonschema compares each mapping with every other."""
    if wanted and value.__class__ is list and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("")


def _hashable(value: Json) -> object:
    _limits.get()[0].spend()
    if value.__class__ in (dict, list):
        return value.__class__, frozenset((key, _hashable(each)) for key, each in members(value))
    return isinstance(value, bool), value
