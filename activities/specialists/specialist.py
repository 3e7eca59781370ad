"""A specialist: an ordinary function that returns findings, with its profile and its hooks."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import update_wrapper
from re import Pattern
from typing import Any, Generic, TypeAlias, TypedDict, TypeGuard, Unpack, overload

from pydantic import ValidationError
from typing_extensions import ParamSpec, TypeVar

from ...core.base.data import JsonObject, clip
from ...core.base.errors import JalonError, did_you_mean
from ...core.base.limits import MAX_FINDINGS, MAX_FINDINGS_BYTES, MB
from ...core.specialists.calls import SpecialistCall
from ...core.specialists.findings import Finding, FindingSet, Question
from ...core.specialists.profiles import Profile, Version, precedes
from ..secrets import masked
from ..tools.context import ToolContext, ToolError
from ..tools.functions import Function
from ..tools.hints import as_json, faults_of

P = ParamSpec("P", default=...)
R = TypeVar("R", default=Any)
T = TypeVar("T")
Hook = TypeVar("Hook", bound=Callable[..., Any])
Span: TypeAlias = timedelta | float | str


class SpecialistOptions(TypedDict, total=False):
    name: str
    domain: str
    intents: Sequence[str]
    keywords: Sequence[str]
    entities: Sequence[str | Pattern[str]]
    screens: Sequence[str]
    examples: Sequence[str]
    version: Version
    timeout: Span
    freshness: Span | None
    every: Span | None


class Outdated(JalonError):
    """Stored findings belong to another version of their specialist, and cannot be brought to this one."""


class _Overdue(Exception):
    """Not a TimeoutError, which a specialist may raise for reasons of its own."""


class Specialist(Generic[P, R]):
    """Made by `@specialist`. Calling it calls the function, and nothing else."""

    def __init__(self, function: Callable[P, R], profile: Profile) -> None:
        update_wrapper(self, function, updated=())
        self.function = function
        self.profile = profile
        self._body = _Unary(function, f'specialist "{profile.name}"', "the question")
        self._resolver: _Unary | None = None
        self._upgrade: _Unary | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<specialist {self.name}>"

    @property
    def name(self) -> str:
        return self.profile.name

    def resolver(self, hook: Hook) -> Hook:
        """Declares how to turn an identifier of the evidence into its source: a link, a record, or None."""
        self._resolver = _Unary(hook, f'the resolver of specialist "{self.name}"', "an identifier")
        return hook

    def upgrade(self, hook: Hook) -> Hook:
        """Declares how to read a finding stored by an older version: `hook` returns it as it is meant today."""
        self._upgrade = _Unary(hook, f'the upgrade of specialist "{self.name}"', "a finding")
        return hook

    async def consult(self, question: Question, ctx: ToolContext) -> tuple[SpecialistCall, FindingSet | None]:
        """Never raises, and never takes longer than the timeout."""
        began, now, limit = time.monotonic(), datetime.now(UTC), self.profile.timeout.total_seconds()
        try:
            findings = _findings_in(await _within(limit, self._body(ctx, question)))
            seconds = time.monotonic() - began
            harvest = FindingSet(
                agent=self.name,
                version=self.profile.version,
                computed_at=now,
                freshness=self.profile.freshness,
                findings=tuple(each.stamped(self.profile, question, now, ctx.context) for each in findings),
                sources=await self._sources(findings, ctx, limit - seconds),
            )
            if len(harvest.wire()) > MAX_FINDINGS_BYTES:
                raise JalonError(f"its findings take more than {MAX_FINDINGS_BYTES // MB} MB: sum them up")
        except _Overdue:
            outcome, error = "timed_out", f"no answer in {limit:g} s"
        except Exception as failure:
            outcome, error = "failed", _cause_of(failure)
        else:
            return SpecialistCall.of(harvest, datetime.now(UTC), seconds=round(seconds, 4)), harvest
        return SpecialistCall(
            agent=self.name, outcome=outcome, error=error, seconds=round(time.monotonic() - began, 4)
        ), None

    async def current(self, stored: FindingSet, ctx: ToolContext) -> FindingSet:
        """Stored findings as this version means them, and as fresh as it finds them. Raises Outdated."""
        version, findings = self.profile.version, stored.findings
        if str(stored.version) != str(version):
            gap = f"its stored findings are of version {stored.version}, and it is at version {version}"
            if not (self._upgrade and precedes(stored.version, version)):
                raise Outdated(f"{gap}: refresh them{'' if self._upgrade else ', or give it an upgrade hook'}")
            try:
                findings = await _within(self.profile.timeout.total_seconds(), _upgraded(self._upgrade, stored, ctx))
            except Exception as error:
                raise Outdated(f"{gap}, and its upgrade hook failed: {_cause_of(error)}") from error
            findings = tuple(each.model_copy(update={"version": version}) for each in findings)
        return stored.model_copy(update={"version": version, "findings": findings, "freshness": self.profile.freshness})

    async def _sources(self, findings: Sequence[Finding], ctx: ToolContext, seconds: float) -> JsonObject:
        """A source that cannot be had is said to be so, and costs no finding."""
        if not self._resolver:
            return {}
        sources: JsonObject = {}
        deadline = time.monotonic() + seconds
        for name in dict.fromkeys(name for finding in findings for name in finding.evidence):
            try:
                sources[name] = as_json(await _within(deadline - time.monotonic(), self._resolver(ctx, name)))
            except Exception as error:
                sources[name] = {"unresolved": _cause_of(error)}
        return {name: source for name, source in sources.items() if source is not None}


@overload
def specialist(function: Callable[P, R], /, **options: Unpack[SpecialistOptions]) -> Specialist[P, R]: ...
@overload
def specialist(**options: Unpack[SpecialistOptions]) -> Callable[[Callable[P, R]], Specialist[P, R]]: ...
def specialist(
    function: Callable[P, R] | None = None, /, **options: Unpack[SpecialistOptions]
) -> Specialist[P, R] | Callable[[Callable[P, R]], Specialist[P, R]]:
    """Makes a specialist of a function that only reads. It may take the `Question`, and a `ctx` as tools do.

    Without `freshness` it is called for each question that selects it. With it, its findings are stored, and
    `every` makes them again on a schedule.
    """

    def declare(function: Callable[P, R]) -> Specialist[P, R]:
        if not callable(function):
            raise JalonError(f'@specialist: options go by keyword, as in @specialist(domain="{function}")')
        name = options.get("name", getattr(function, "__name__", ""))
        for option in options:
            if option not in (known := SpecialistOptions.__annotations__):
                raise JalonError(f'specialist "{name}": unknown option "{option}"{did_you_mean(option, known)}')
        defaults = {"name": name, "domain": name, "description": inspect.getdoc(function) or ""}
        try:
            return Specialist(function, Profile.model_validate(defaults | options))
        except ValidationError as error:
            faults = "; ".join(faults_of(error)).replace("Value error, ", "")
            raise JalonError(f'specialist "{name}": {faults}') from error

    return declare if function is None else declare(function)


def is_specialist(value: object) -> TypeGuard[Specialist]:
    return isinstance(value, Specialist)


class _Unary:
    """A user's function that is given one value, under whatever name it chooses."""

    def __init__(self, function: Callable[..., Any], label: str, given: str) -> None:
        self._function = Function(function, label)
        self._names = list(self._function.parameters)[:1]
        for name, parameter in list(self._function.parameters.items())[1:]:
            if parameter.default is parameter.empty:
                raise self._function.mistake(f'it is given {given} and, if it asks, ctx; nothing would fill "{name}"')

    async def __call__(self, ctx: ToolContext, value: object) -> Any:
        return await self._function(ctx, dict.fromkeys(self._names, value))


async def _within(seconds: float, work: Awaitable[T]) -> T:
    """Unlike `asyncio.timeout`, this does not wait for work that is slow to give up."""
    task = asyncio.ensure_future(work)
    try:
        if seconds <= 0 or not (await asyncio.wait([task], timeout=seconds))[0]:
            raise _Overdue
        return task.result()
    finally:
        task.cancel()


async def _upgraded(hook: _Unary, stored: FindingSet, ctx: ToolContext) -> tuple[Finding, ...]:
    """An upgrade changes what a finding says, never when or from what it was made."""
    upgraded: list[Finding] = []
    for old in stored.findings:
        kept = old.model_dump(include={"agent", "computed_at", "inputs_digest"})
        upgraded += [new.model_copy(update=kept) for new in _findings_in(await hook(ctx, old))]
    return tuple(upgraded)


def _findings_in(returned: Any) -> list[Finding]:
    items: Sequence[Any] = [returned] if isinstance(returned, Finding) else returned
    if not isinstance(returned, Finding | list | tuple):
        raise JalonError(f"it returned {clip(repr(returned), 80)}: return a list of Finding, empty if there is none")
    if len(items) > MAX_FINDINGS:
        raise JalonError(f"it returned {len(items):,} findings, and the limit is {MAX_FINDINGS:,}: sum them up")
    for item in items:
        if not isinstance(item, Finding | Mapping):
            raise JalonError(f"it returned {clip(repr(item), 80)} in its list, which is not a Finding")
    # Through JSON, so that a finding is the same from a call as from the store.
    return [Finding.model_validate(as_json(dict(item))) for item in items]


def _cause_of(error: Exception) -> str:
    if isinstance(error, _Overdue):
        return "it ran out of time"
    return clip(masked(str(error) if isinstance(error, JalonError | ToolError) else "; ".join(faults_of(error))), 500)
