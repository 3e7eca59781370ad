"""A run's requests to models as people read them, without what each repeats of an earlier one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..base.data import JsonObject, to_json
from ..runs.exchanges import ModelExchange


class Passage(NamedTuple):
    label: str
    text: str = ""


NOT_KEPT = "not kept: `keep_prompts` was off, the run is older than that setting, or it was pruned"


def passages_of(exchanges: Iterable[ModelExchange]) -> Iterator[tuple[ModelExchange, list[Passage]]]:
    latest: dict[tuple[str, str], tuple[int, list[Passage]]] = {}
    for number, exchange in enumerate(exchanges, 1):
        if not exchange.kept:
            yield exchange, [Passage(NOT_KEPT)]
            continue
        request = _request(exchange)
        earlier, before = latest.get((exchange.run, exchange.role), (0, []))
        latest[exchange.run, exchange.role] = number, request
        if before and request[: len(before)] == before:
            request = [Passage(f"all of request {earlier}"), *request[len(before) :]]
        reply = Passage("no reply came in time") if exchange.reply is None else Passage("reply", exchange.reply)
        yield exchange, [*request, reply, *(Passage("fault", fault) for fault in exchange.faults)]


def _request(exchange: ModelExchange) -> list[Passage]:
    parts = [
        Passage("system", exchange.system),
        Passage("tools", "\n".join(map(to_json, exchange.tools))),
        Passage("reply schema", to_json(exchange.reply_schema) if exchange.reply_schema else ""),
    ]
    return [part for part in parts if part.text] + [*map(_message, exchange.messages)]


def _message(message: JsonObject) -> Passage:
    calls = (f"{call['tool']}({to_json(call['args'])})" for call in message.get("calls", ()))
    return Passage(message["role"], "\n".join(filter(None, (message.get("text"), *calls))))
