"""A step's templates, filled in as far as the steps that have finished allow."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..base.data import Json, digest_of
from ..base.work import weigh
from .evaluation import evaluate
from .expressions import INPUT, ITEM, Expression
from .plan import Step
from .references import condition_of, filled, holds, parts_of, texts_in


class PartlyKnown(NamedTuple):
    value: Json
    """A reference that is not known yet stays in its braces."""
    awaited: tuple[str, ...]
    """The steps, and `item`, that it waits for."""


def partly_resolved(template: Json, scope: Mapping[str, Json]) -> PartlyKnown:
    def value_of(expression: Expression) -> Json:
        return f"{{{{{expression.text}}}}}" if awaited_by(expression, scope) else evaluate(expression, scope)

    return PartlyKnown(filled(template, value_of), awaited_in(template, scope))


def awaited_in(template: Json, scope: Mapping[str, Json]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in _expressions(template) for name in awaited_by(each, scope)))


def awaited_by(expression: Expression, scope: Mapping[str, Json]) -> list[str]:
    return [name for name in _names(expression) if name not in scope]


def known_condition(step: Step, scope: Mapping[str, Json]) -> bool | None:
    """Whether the step's `when` holds, or None if that cannot be told yet."""
    if step.when is None:
        return True
    return None if awaited_by(condition_of(step.when), scope) else holds(step.when, scope)


def reference_digests(step: Step, scope: Mapping[str, Json]) -> dict[str, str]:
    """A digest of what each of the step's references to a finished step gives, and of whether its condition holds."""
    wanted = known_condition(step, scope)
    digests = {"when": digest_of(wanted)[:12]} if step.when is not None and wanted is not None else {}
    for expression in _expressions(step.args) if wanted is not False else ():
        if not awaited_by(expression, scope) and set(_names(expression)) - {INPUT, ITEM}:
            weigh(value := evaluate(expression, scope))
            digests[digest_of(expression.text)[:8]] = digest_of(value)[:12]
    return digests


def _expressions(template: Json) -> Iterator[Expression]:
    return (part for _, text in texts_in(template) for part in parts_of(text) if isinstance(part, Expression))


def _names(expression: Expression) -> list[str]:
    return [str(read.path[0]) for read in expression.reads]
