"""A user's function, tool or hook: what it asks for, and how it is called."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, cast, get_args, get_origin, get_type_hints

from ...core.base.errors import JalonError, did_you_mean
from .context import ToolContext
from .threads import in_thread, ordinary

NO_RUN_CONTEXT = (
    "it takes pydantic-ai's RunContext, and a worker has none: write it with Jalon's @tool and `ctx: ToolContext`, "
    "which has the worker's `deps` and the call's `context`"
)


class Function:
    """Sync or async. It is given the values that it names, and the context if it asks."""

    def __init__(self, function: Callable[..., Any], label: str) -> None:
        self.label = label
        self._function = function
        if not callable(function):
            raise self.mistake(f'{function!r} is not a function; options go by keyword, as in @tool(name="…")')
        body = _body_of(function)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise self.mistake("a generator does nothing when it is called; return a list")
        self._is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(body)
        signature = inspect.signature(function)
        self._returns = signature.return_annotation
        self.parameters: dict[str, Parameter] = {}
        self.takes_any = False
        self._context: str | None = None
        self.fixed = _bound_by_partial(function)
        for name, parameter in signature.parameters.items():
            if name in self.fixed:
                continue
            if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.POSITIONAL_ONLY):
                raise self.mistake(f'arguments come by name, so "{name}" cannot be positional; name each parameter')
            if parameter.kind is Parameter.VAR_KEYWORD:
                self.takes_any = True
            elif self._is_context(parameter):
                self._context = name
            else:
                self.parameters[name] = parameter

    @property
    def description(self) -> str:
        """A callable object has its class's docstring, or else that of `__call__`."""
        return inspect.getdoc(_unbound(self._function)) or inspect.cleandoc(_body_of(self._function).__doc__ or "")

    def mistake(self, message: str) -> JalonError:
        return JalonError(f"{self.label}: {message}")

    def hint(self, name: str) -> Any:
        """The type of a parameter, or of "return". `Any` if none is given."""
        annotation = self._returns if name == "return" else self.parameters[name].annotation
        try:
            return self._resolve(annotation)
        except Exception as error:
            raise self.mistake(
                f'cannot read the type of "{name}" ({error}); define or import it at the top of the module'
            ) from error

    def expect(self, names: Collection[str]) -> None:
        """Refuses a function that needs a value which it will never be given."""
        for name, parameter in self.parameters.items():
            if name not in names and parameter.default is Parameter.empty:
                choice = ", ".join(["ctx", *names])
                raise self.mistake(f'unknown parameter "{name}"{did_you_mean(name, names)}; it may take {choice}')

    async def __call__(self, ctx: ToolContext, values: Mapping[str, Any]) -> Any:
        arguments = {name: None for name, given in self.parameters.items() if given.default is Parameter.empty}
        arguments |= {
            name: value
            for name, value in values.items()
            if name in self.parameters or (self.takes_any and name not in self.fixed)
        }
        call = partial(self._function, **arguments | ({self._context: ctx} if self._context else {}))
        try:
            result = call() if self._is_async else await in_thread(call)
            # A plain decorator around an async function looks sync.
            return await result if inspect.isawaitable(result) else result
        except Exception:
            raise
        except BaseException as error:  # such as KeyboardInterrupt, which would end the worker's loop
            # A cancellation may be this call's own, or only that of something which the tool awaited.
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            if isinstance(error, GeneratorExit) and not (error.__traceback__ and error.__traceback__.tb_next):
                raise  # Python is closing this coroutine
            raise ordinary(error) from error

    def _resolve(self, annotation: Any) -> Any:
        if annotation is Parameter.empty:
            return Any
        function = inspect.unwrap(_body_of(inspect.unwrap(self._function)))
        scope = {"ToolContext": ToolContext, **getattr(function, "__globals__", {})}
        holder: Any = SimpleNamespace(__annotations__={"value": annotation})
        return get_type_hints(holder, scope, include_extras=True)["value"]

    def _is_context(self, parameter: Parameter) -> bool:
        try:
            hint = self._resolve(parameter.annotation)
        except Exception:  # reported by `hint`, if the type is ever needed
            hint = Any
        kind = get_origin(hint) or hint
        if getattr(kind, "__name__", "") == "RunContext" and kind.__module__.startswith("pydantic_ai"):
            raise self.mistake(NO_RUN_CONTEXT)
        return ToolContext in (hint, *get_args(hint)) or (parameter.name == "ctx" and hint is Any)


def _unbound(function: Any) -> Any:
    while isinstance(function, partial):
        function = cast(Any, function).func
    return function


def _body_of(function: Any) -> Any:
    """The function whose code runs, behind any `partial` or callable object."""
    function = _unbound(function)
    if inspect.isclass(function):
        return cast(Any, function).__init__ if inspect.isfunction(cast(Any, function).__init__) else function
    return (
        function.__call__
        if inspect.isfunction(type(function).__call__) and not hasattr(function, "__wrapped__")
        else function
    )


def _bound_by_partial(function: Any) -> set[str]:
    """Python lets a caller override these, and a model must not."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    if not isinstance(function, partial):
        return set()
    return {*function.keywords, *_bound_by_partial(cast(Any, function).func)}
