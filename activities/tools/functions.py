"""A user's function, tool or hook: what it asks for, and how it is called."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

from ...core.base.errors import JalonError, did_you_mean
from .context import ToolContext
from .threads import in_thread, ordinary


class Function:
    """Sync or async. It is given the values that it names, and the context if it asks."""

    def __init__(self, function: Callable[..., Any], label: str) -> None:
        self.label = label
        self._function = function
        if not callable(function):
            raise self.mistake(f'{function!r} is not a function; options go by keyword, as in @tool(name="…")')
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise self.mistake("a generator does nothing when it is called; return a list")
        self._is_async = inspect.iscoroutinefunction(function)
        signature = inspect.signature(function)
        self._returns = signature.return_annotation
        self.parameters: dict[str, Parameter] = {}
        self.takes_any = False
        self._context: str | None = None
        for name, parameter in signature.parameters.items():
            if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.POSITIONAL_ONLY):
                raise self.mistake(f'arguments come by name, so "{name}" cannot be positional; name each parameter')
            if parameter.kind is Parameter.VAR_KEYWORD:
                self.takes_any = True
            elif self._is_context(parameter):
                self._context = name
            else:
                self.parameters[name] = parameter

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
        arguments |= {name: value for name, value in values.items() if self.takes_any or name in self.parameters}
        call = partial(self._function, **arguments | ({self._context: ctx} if self._context else {}))
        try:
            result = call() if self._is_async else await in_thread(call)
            # A plain decorator around an async function looks sync.
            return await result if inspect.isawaitable(result) else result
        except SystemExit as error:
            raise ordinary(error) from error
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise ordinary(error) from error  # something that the tool awaited was cancelled, not this call

    def _resolve(self, annotation: Any) -> Any:
        if annotation is Parameter.empty:
            return Any
        function = inspect.unwrap(getattr(self._function, "func", self._function))
        scope = {"ToolContext": ToolContext, **getattr(function, "__globals__", {})}
        holder: Any = SimpleNamespace(__annotations__={"value": annotation})
        return get_type_hints(holder, scope, include_extras=True)["value"]

    def _is_context(self, parameter: Parameter) -> bool:
        try:
            hint = self._resolve(parameter.annotation)
        except Exception:  # reported by `hint`, if the type is ever needed
            hint = Any
        return ToolContext in (hint, *get_args(hint)) or (parameter.name == "ctx" and hint is Any)
