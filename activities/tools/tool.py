"""A tool: an ordinary function, what Jalon knows of it, and the hooks that make a write safe."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, update_wrapper
from typing import Any, Generic, Literal, TypeAlias, TypedDict, TypeGuard, Unpack, overload

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from typing_extensions import ParamSpec, TypeVar

from ...core.base.data import Json, JsonObject, to_json
from ...core.base.errors import JalonError, did_you_mean
from ...core.base.paths import Path, value_at
from ...core.base.tools import ToolSpec
from ...core.base.work import weigh
from ...core.coordination.keys import option_fault
from ...core.policy.checking import declaration_fault
from ...core.runs.calls import fingerprint_of
from ...core.schemas.canonical import normalised, same, with_defaults
from ...core.schemas.validation import Fault, conform, faults, located_faults, plainly_fits, schema_fault
from .context import BadArguments, ToolContext, ToolError, UnusableResult
from .formats import format_refusals
from .functions import Function
from .hints import converted, faults_of, returned_type, schema_of_result
from .parameters import SchemaParameters, TypedParameters

__all__ = ["BadArguments", "BoundCall", "Tool", "ToolContext", "ToolError", "UnusableResult", "is_tool", "tool"]

P = ParamSpec("P", default=...)
R = TypeVar("R", default=Any)
Hook = TypeVar("Hook", bound=Callable[..., Any])
Parameters: TypeAlias = TypedParameters | SchemaParameters
HookName: TypeAlias = Literal["check", "undo", "preview", "precondition"]

_STEPS_A_VALUE = 5
_NAME = re.compile(r"\w[\w.:/-]{0,199}")
_OPEN_ENDED = {"additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "if", "$ref"}
"""With one of these, a schema's `properties` may not be all that it takes."""


class ToolOptions(TypedDict, total=False):
    read_only: bool
    idempotent: bool
    confirm: bool
    quick: bool
    timeout: timedelta | float
    trusted: bool | Sequence[str]
    sensitive: Sequence[str]
    outward: bool
    once: str
    rate: str
    concurrency: int


class Tool(Generic[P, R]):
    """Made by `@tool` or `Tool.from_schema`. Calling it calls the function, and nothing else."""

    def __init__(
        self,
        function: Callable[P, R],
        spec: ToolSpec,
        read: Parameters | Callable[[str], dict[str, Any]],
        returns: Any = Any,
    ) -> None:
        update_wrapper(self, function, updated=())
        self.function = function
        self.spec = spec
        self._parameters = SchemaParameters(spec.parameters, read) if callable(read) else read
        self._returns = returns
        self._body = Function(function, f'tool "{spec.name}"')
        self._hooks: dict[HookName, Function] = {}
        self._result: TypeAdapter[Any] | None = None

    @staticmethod
    def from_schema(
        name: str,
        description: str,
        schema: JsonObject,
        function: Callable[..., Any],
        *,
        returns: JsonObject | None = None,
        **options: Unpack[ToolOptions],
    ) -> "Tool":
        """A tool whose arguments a JSON Schema describes. `function` gets them by keyword, as plain JSON."""
        body = Function(function, f'tool "{name}"')
        if fault := schema_fault(schema):
            raise body.mistake(f"its schema is not a JSON Schema: {fault}")
        if schema.get("type", "object") != "object":
            raise body.mistake('its schema must have "type": "object", with one property for each argument')
        parameters: JsonObject = {"type": "object", "properties": {}, **schema}
        if not _OPEN_ENDED & schema.keys() and ("properties" in schema or not body.takes_any):
            parameters["additionalProperties"] = False
        if bound := body.fixed & parameters["properties"].keys():
            parameters["properties"] = {k: v for k, v in parameters["properties"].items() if k not in bound}
            parameters["required"] = [name for name in parameters.get("required", ()) if name not in bound]
        body.expect(parameters["properties"])
        if not body.takes_any and (missing := parameters["properties"].keys() - body.parameters.keys()):
            raise body.mistake(f"its function does not take {', '.join(sorted(missing))}, which its schema allows")
        return Tool(function, _describe(name, description, parameters, returns, options), json.loads)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    @property
    def name(self) -> str:
        return self.spec.name

    @cached_property
    def digest(self) -> str:
        """Every call compares it with the one that its run started with."""
        return self.spec.digest

    @property
    def can_check(self) -> bool:
        return "check" in self._hooks

    def check(self, hook: Hook) -> Hook:
        """Declares how to learn whether a call took effect: `hook` returns the call's result, or None."""
        self._attach("check", hook)
        return hook

    def undo(self, hook: Hook) -> Hook:
        """Declares how to reverse a finished call. `hook` may take its `result`."""
        function = self._attach("undo", hook, "result")
        if "result" in function.parameters:
            hint = function.hint("result")
            try:
                self._result = TypeAdapter(self._returns if hint is Any else hint)
            except PydanticUserError as error:
                raise function.mistake('the type of "result" cannot come from JSON; use a dataclass') from error
        self.spec = self.spec.model_copy(update={"has_undo": True})
        return hook

    def preview(self, hook: Hook) -> Hook:
        """Declares the sentence that a gate shows beside a call's arguments."""
        self._attach("preview", hook)
        return hook

    def precondition(self, hook: Hook) -> Hook:
        """Declares a test made just before the call. `hook` refuses by a ToolError, False, or a reason."""
        self._attach("precondition", hook)
        return hook

    def bind(self, args: JsonObject) -> "BoundCall":
        """One call, ready to be made. Raises BadArguments."""
        weigh(args, _STEPS_A_VALUE)
        if not plainly_fits(args, self.spec.parameters):
            args = conform(self.respelt(args), self.spec.parameters)
            if found := faults(args, self.spec.parameters):
                raise BadArguments(self.name, found)
        try:
            values = self._parameters.read(to_json(args))
            if (received := self._parameters.as_received(args, values)) != args:
                values = self._parameters.read(to_json(received))
        except (Exception, KeyboardInterrupt, SystemExit) as error:  # a validator of the user's may raise anything
            raise BadArguments(self.name, faults_of(error)) from error
        return BoundCall(
            self.spec, received, values, self._body, self._hooks, self._result, args, self._parameters.defaults
        )

    def respelt(self, args: JsonObject) -> JsonObject:
        """With each field under the name that the schema has for it, if it came under an alias."""
        return self._parameters.respelt(args)

    def unreadable(self, args: JsonObject) -> list[Fault] | None:
        """The dates and the like that its hints refuse, whatever references bring. None if it has no hints."""
        return None if isinstance(self._parameters, SchemaParameters) else format_refusals(self._parameters.read, args)

    def bind_some(self, args: JsonObject, pending: Collection[str]) -> "BoundCall":
        """A call whose `pending` arguments are not known yet. Only its hooks can be asked. Raises BadArguments."""
        schema = self.spec.parameters
        args = conform(args, schema)
        known = {name: each for name, each in args.items() if name not in pending}

        def is_pending(path: Path) -> bool:
            return not path or (path[0] in pending and "{{" in to_json(value_at(args, path)))

        # Every fault in a pending text is excused, so a plain schema needs no jsonschema, which is slow.
        texts = {name for name in pending if isinstance(args.get(name), str) and is_pending((name,))}
        fits = plainly_fits(args | dict.fromkeys(texts, ...), schema, lambda value: value is ...)
        located = [] if fits else located_faults(args, schema)
        if found := [fault.message for fault in located if not is_pending(fault.path)]:
            raise BadArguments(self.name, found)
        try:
            known = self._parameters.as_received(known, self._parameters.read_some(known))
            values = self._parameters.read_some(known := {k: v for k, v in known.items() if k not in pending})
        except Exception as error:
            raise BadArguments(self.name, faults_of(error)) from error
        unknown = {self._parameters.parameter_of.get(name, name) for name in pending}
        hooks: dict[HookName, Function] = {
            name: hook for name, hook in self._hooks.items() if not (hook.takes_any or hook.parameters.keys() & unknown)
        }
        partly = {
            name: with_defaults({name: args[name]}, schema)[name]
            for name in pending
            if type(args.get(name)) in (dict, list)
        }
        return BoundCall(self.spec, known | partly, values, self._body, hooks, None, known, {})

    def _attach(self, name: HookName, hook: Callable[..., Any], *extra: str) -> Function:
        function = Function(hook, f'the {name} of tool "{self.name}"')
        if self.spec.read_only and name in ("check", "undo"):
            raise function.mistake(f"a read has nothing to {name}; remove the hook, or read_only=True")
        if name in self._hooks:
            raise function.mistake("it is declared twice; keep one")
        names = self._parameters.parameter_of
        function.expect([*(names.get(name) or name for name in self.spec.parameters["properties"]), *extra])
        self._hooks[name] = function
        return function


@dataclass(frozen=True)
class BoundCall:
    """A tool with valid arguments."""

    spec: ToolSpec
    args: JsonObject
    """As the tool receives them: validated, and with its defaults. This is what a gate shows."""
    _values: dict[str, Any]
    _body: Function
    _hooks: dict[HookName, Function]
    _result: TypeAdapter[Any] | None
    written: JsonObject
    """The arguments as they were spelt."""
    _defaults: JsonObject

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two calls that the tool could not tell apart, even if it has since gained an optional parameter."""
        weigh(self.args, _STEPS_A_VALUE)
        own = {k: v for k, v in self.args.items() if not (k in self._defaults and same(v, self._defaults[k]))}
        return fingerprint_of(self.spec.name, normalised(own, self.spec.parameters, defaults=False))

    async def call(self, ctx: ToolContext) -> Json:
        return await converted(await self._body(ctx, self._values))

    async def check(self, ctx: ToolContext) -> Json | None:
        """The call's result if it took effect. Ask `Tool.can_check` first: None means that it did not."""
        found = await self._hooks["check"](ctx, self._values)
        # `return row is not None` means "no", unless False is something that the tool itself returns.
        returns = (self.spec.returns or {}).get("type")
        if found is False and returns != "boolean":
            return None
        result = await converted(found)
        # So may `rows` or `count`. To guess would either lose the write or repeat it.
        if (result == [] and returns != "array") or (type(found) is int and not found and returns != "integer"):
            raise JalonError(f"it returned {result}, which could mean either: return None if the write did not happen")
        return result

    async def undo(self, ctx: ToolContext, result: Json) -> None:
        if "undo" not in self._hooks:
            raise ToolError(f'"{self.spec.name}" has no undo')
        try:
            rebuilt = self._result.validate_json(to_json(result), by_name=True) if self._result else result
        except ValidationError as error:
            raise ToolError(f"the recorded result is not what the undo takes: {faults_of(error)[0]}") from error
        await self._hooks["undo"](ctx, {**self._values, "result": rebuilt})

    async def preview(self, ctx: ToolContext) -> str | None:
        sentence = await self._ask("preview", ctx)
        return None if sentence is None else str(sentence)

    async def precondition(self, ctx: ToolContext) -> None:
        """Raises ToolError if the call must not be made."""
        answer = await self._ask("precondition", ctx)
        if isinstance(answer, str):
            if answer:
                raise ToolError(answer)
        elif answer is not None and not answer:
            raise ToolError(f'the precondition of "{self.spec.name}" does not hold')

    async def _ask(self, name: HookName, ctx: ToolContext) -> Any:
        return await self._hooks[name](ctx, self._values) if name in self._hooks else None


@overload
def tool(function: Callable[P, R], /, *, name: str | None = None, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(*, name: str | None = None, **options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(
    function: Callable[P, R] | None = None, /, *, name: str | None = None, **options: Unpack[ToolOptions]
) -> Tool[P, R] | Callable[[Callable[P, R]], Tool[P, R]]:
    """Makes a tool of a function: its hints give the schema, and its docstring the description.

    A tool writes unless it is `read_only`. An `idempotent` write may be repeated with the same key, a `confirm`
    tool waits for a person at every call, and a `quick` read may skip the task queue. `timeout` bounds one attempt.

    Across all runs: a write is made `once` for each key, such as "{{invoice}}", and calls keep to a `rate`, such as
    "5/s", and to a `concurrency`.

    For a policy: `trusted` names the fields of its output that nobody outside can choose, `sensitive` the arguments
    that untrusted data must not choose, and an `outward` read carries its arguments outside.
    """

    def declare(function: Callable[P, R]) -> Tool[P, R]:
        known_as = getattr(function, "__name__", "") if name is None else name
        body = Function(function, f'tool "{known_as}"' if known_as else "@tool")
        parameters, returns = TypedParameters(body), returned_type(body)
        description = body.description
        spec = _describe(known_as, description, parameters.schema, schema_of_result(returns), options)
        return Tool(function, spec.model_copy(update={"annotations": parameters.annotations}), parameters, returns)

    return declare if function is None else declare(function)


def is_tool(value: object) -> TypeGuard[Tool]:
    return isinstance(value, Tool)


def _describe(
    name: str, description: str, parameters: JsonObject, returns: JsonObject | None, options: ToolOptions
) -> ToolSpec:
    def mistake(message: str) -> JalonError:
        return JalonError(f"tool {to_json(name)}: {message}")

    if not _NAME.fullmatch(name):
        raise mistake('give it a name of letters, digits and "_.:/-", with name="…"')
    for option in options:
        if option not in ToolOptions.__annotations__:
            raise mistake(f'unknown option "{option}"{did_you_mean(option, ToolOptions.__annotations__)}')
    try:
        spec = ToolSpec.model_validate(
            {"name": name, "description": description, "parameters": parameters, "returns": returns, **options}
        )
    except ValidationError as error:
        raise mistake("; ".join(faults_of(error))) from error
    if spec.quick and not spec.read_only:
        raise mistake("only a read can be quick, since a quick call may be repeated; add read_only=True, or drop quick")
    if fault := declaration_fault(spec) or option_fault(spec):
        raise mistake(fault)
    if spec.timeout <= timedelta(0):
        raise mistake("its timeout must be more than zero")
    return spec
