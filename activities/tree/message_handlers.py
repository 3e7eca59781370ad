"""A user's own answer to the messages that an agent gets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ...core.base.data import Json
from ...core.base.errors import JalonError
from ...core.contracts.tree import Message
from ..tools.context import ToolContext
from ..tools.functions import Function


@dataclass(frozen=True, eq=False)
class MessageHandler:
    agent: str
    intent: str
    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def on_message(agent: str, intent: str = "clarify") -> Callable[[Callable[..., Any]], MessageHandler]:
    """Makes a function answer in that agent's place. It takes the `Message`, and may take `ctx`.

    No gate comes before it, and it is called again if its worker is lost, so it should only read.
    """
    if callable(agent):
        raise JalonError('name the agent that this function answers for: @on_message("AGENT", "INTENT")')
    return lambda function: MessageHandler(agent, intent, function)


class MessageHandlers:
    def __init__(self, handlers: Iterable[MessageHandler] = ()) -> None:
        self._functions: dict[tuple[str, str], Function] = {}
        for handler in handlers:
            if type(handler) is not MessageHandler:
                raise JalonError(f'{handler!r} is not a handler: decorate the function with @on_message("AGENT")')
            function = Function(handler.function, "message handler")
            if len(function.parameters) != 1:
                raise function.mistake("it must take the message, and may take `ctx`: def answer(ctx, message)")
            if self._functions.setdefault((handler.agent, handler.intent), function) is not function:
                raise JalonError(f'two handlers answer "{handler.intent}" for "{handler.agent}": keep one')

    def intents(self, agent: str) -> tuple[str, ...]:
        return tuple(intent for name, intent in self._functions if name == agent)

    async def answer(self, ctx: ToolContext, message: Message) -> Json:
        if not (function := self._functions.get((message.recipient, message.intent))):
            raise JalonError(f'this worker has no handler of "{message.intent}" for "{message.recipient}"')
        return await function(ctx, dict.fromkeys(function.parameters, message))
