"""What a model was asked and what it replied, kept so that a conversation's messages are each stored once."""

from collections.abc import Callable, Iterator

from ..base.data import Frozen, Json, JsonObject
from ..base.values import Value


class ModelExchange(Frozen):
    """One request to a model, and its reply."""

    run: str = ""
    at: str = ""
    role: str = ""
    model: str = ""
    kept: bool = True
    """False if the store does not have all of it."""
    system: str = ""
    messages: tuple[JsonObject, ...] = ()
    """Each has a `role` (user, model or tool) and a `text`. One of the model's may have `calls`."""
    tools: tuple[JsonObject, ...] = ()
    reply_schema: JsonObject | None = None
    reply: str | None = None
    """None if the run's time ran out first."""
    faults: tuple[str, ...] = ()
    """Why the reply could not be used."""


_PARTS = ("system", "tools", "reply_schema")


def stored_form(exchange: ModelExchange, keep: Callable[[Json], Value]) -> Value:
    """The reply, with the digest of each part of the request."""
    parts = {name: keep(getattr(exchange, name)).digest for name in _PARTS if getattr(exchange, name)}
    messages = [keep(message).digest for message in exchange.messages]
    return keep({"parts": parts, "messages": messages, "reply": exchange.reply}).reference()


def digests_in(form: JsonObject) -> Iterator[str]:
    yield from form["parts"].values()
    yield from form["messages"]


def restored(form: JsonObject, data: JsonObject) -> JsonObject:
    """The fields of a `ModelExchange`. `data` has each of the form's digests."""
    parts = {name: data[digest] for name, digest in form["parts"].items()}
    return parts | {"messages": [data[digest] for digest in form["messages"]], "reply": form["reply"]}
