"""The way to a model: which one serves a role, and one request to it within the budget."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING

from temporalio.exceptions import ApplicationError

from ...core.base.budget import Usage
from ...core.base.data import Json, JsonObject, to_json
from ...core.base.errors import Invalid, JalonError, Problem
from ...core.config.models import OUTPUT_CHARACTERS, Price, settings_for
from ...core.schemas import validation
from ...core.schemas.output_schemas import record, simplified
from ..telemetry.calls import chat
from .conversation import (
    ChatMessage,
    ChatRequest,
    ChatResponse,
    LatestRequest,
    ModelReply,
    RejectedReply,
    ReplySoFar,
    json_in,
)
from .excerpts import EXCERPT_CHARACTERS, excerpt
from .prices import Prices
from .prompts import Prompts

if TYPE_CHECKING:
    from pydantic_ai.models import Model

__all__ = ["ModelClient", "ModelReply", "Models", "OutOfMoney", "OutOfTokens", "RejectedReply", "excerpt"]

OUTPUT_CAP = 4_096
REASONING_CAP = 32_000
"""For a model that reasons, which counts as output. OpenAI advises leaving 25,000 tokens for that."""
LEAST_OUTPUT = 32
"""With fewer tokens than this left for the reply, a request would be wasted."""
CUT_OFF_CHARACTERS = 120
"""Kept of a reply that was cut off. It is often a loop, which a model that is shown it would write again."""
_CUT_OFF = "the reply was cut off at "


class OutOfTokens(JalonError):
    """The tokens left do not cover a request. Nothing was sent, so nothing was spent."""


class OutOfMoney(JalonError):
    """The same, of the budget's `cost`."""


class Models:
    """The models of a worker: a default, and one for any role that has its own."""

    def __init__(
        self,
        default: "str | Model | None" = None,
        roles: "Mapping[str, str | Model]" = MappingProxyType({}),
        prompts: Prompts = Prompts(),  # noqa: B008 (it is frozen)
        *,
        output_cap: int | None = None,
        settings: Mapping[str, Json] = MappingProxyType({}),
        prices: Mapping[str, Price] = MappingProxyType({}),
        output_characters: int = OUTPUT_CHARACTERS,
        keep_prompts: bool = True,
    ) -> None:
        self.default = default
        self.roles = roles
        self.prompts = prompts
        self.output_cap = output_cap
        self.settings = settings
        self.prices = Prices(prices)
        self.output_characters = output_characters
        self.keep_prompts = keep_prompts
        self._loaded: dict[str, Model] = {}

    def name(self, role: str, override: str | None = None) -> str | None:
        model = self._choose(role, override)
        return None if model is None else _name_of(model)

    def line(
        self, role: str, *, override: str | None = None, tokens_left: int | None = None, cost_left: float | None = None
    ) -> "ModelClient":
        if (model := self._choose(role, override)) is None:
            message = f'no model is set for the role "{role}": set `model` in jalon.yaml, or pass --model.'
            raise ApplicationError(message, type="ModelError", non_retryable=True)
        return ModelClient(self, role, model, tokens_left, cost_left)

    def _choose(self, role: str, override: str | None) -> "str | Model | None":
        own = self.roles.get(role) or self.default
        if not override:
            return own
        # A name stands for the object that was given under it, which has its own address and key.
        given = (own, self.default, *self.roles.values())
        return next((model for model in given if model and _name_of(model) == override), override)

    async def load(self, model: "str | Model") -> "Model":
        if isinstance(model, str) and model in self._loaded:
            return self._loaded[model]
        pydantic_ai = await asyncio.to_thread(import_module, ".pydantic_ai", __package__)
        loaded: Model = await asyncio.to_thread(pydantic_ai.load, model)
        return self._loaded.setdefault(model, loaded) if isinstance(model, str) else loaded


def _name_of(model: "str | Model") -> str:
    return model if isinstance(model, str) else model.model_id


@dataclass(frozen=True)
class ModelClient:
    """A model bound for one call. Each method makes one request; `earlier` asks it to repair its past replies."""

    models: Models
    role: str
    model: "str | Model"
    tokens_left: int | None = None
    cost_left: float | None = None
    so_far: ReplySoFar | None = None
    latest: LatestRequest = field(default_factory=LatestRequest, compare=False)

    @property
    def prompts(self) -> Prompts:
        return self.models.prompts

    @property
    def room(self) -> int:
        """How many characters of tool output a prompt may hold: fewer when tokens are short."""
        most = self.models.output_characters
        return most if self.tokens_left is None else max(0, min(most, self.tokens_left))

    async def text(self, system: str, user: str, earlier: Sequence[RejectedReply] = ()) -> ModelReply[str]:
        return (await self.ask(ChatRequest(system, [ChatMessage(role="user", text=user)]), earlier)).read(_text_of)

    async def structured(
        self, system: str, user: str, schema: JsonObject, earlier: Sequence[RejectedReply] = ()
    ) -> ModelReply[Json]:
        """JSON that satisfies `schema`. A local model is not shown the schema, so the prompt should describe it."""
        reply = await self.shaped(system, [ChatMessage(role="user", text=user)], schema, earlier)
        return reply.read(lambda data: conforming(data, schema))

    async def shaped(
        self, system: str, messages: Sequence[ChatMessage], schema: JsonObject, earlier: Sequence[RejectedReply] = ()
    ) -> ModelReply[Json]:
        """JSON that the model was asked to fit to `schema`, for a caller that checks it in its own way."""
        shape = simplified(schema)
        if shape.get("type") == "object":
            return (await self.ask(ChatRequest(system, messages, shape), earlier)).read(_json_of)
        # Providers take only an object at the top.
        reply = await self.ask(ChatRequest(system, messages, record({"value": shape})), earlier)
        return reply.read(_json_of).read(_unwrapped)

    async def ask(self, request: ChatRequest, earlier: Sequence[RejectedReply] = ()) -> ModelReply[ChatResponse]:
        """Every request to a model goes through here."""
        request = replace(request, messages=[*request.messages, *self._repairs(earlier)])
        model, name = await self.models.load(self.model), _name_of(self.model)
        from . import pydantic_ai

        settings = pydantic_ai.settings_of(model, settings_for(self.models.settings, self.role))
        reasons = pydantic_ai.may_reason(model, settings) or any(map(_was_all_reasoning, earlier))
        cap = settings.get("max_tokens") or self.models.output_cap or (REASONING_CAP if reasons else OUTPUT_CAP)
        cap = self._within_budget(request, name, cap)
        began, self.latest.request = time.monotonic(), request
        with chat(name, self.role, request, cap) as record_reply:
            response = await pydantic_ai.send(model, name, request, settings | {"max_tokens": cap}, self.so_far)
            text = self.latest.reply = _raw(response, request)
            # A server that reports no usage must not make its calls free.
            usage = Usage(
                role=self.role,
                model=name,
                input_tokens=response.input_tokens or request.tokens(),
                output_tokens=response.output_tokens or min(cap, ChatRequest(text, ()).tokens()),
                cache_read_tokens=response.cache_read_tokens,
                cache_write_tokens=response.cache_write_tokens,
                reasoning_tokens=response.reasoning_tokens,
                seconds=time.monotonic() - began,
            )
            usage = usage.model_copy(update={"cost": self.models.prices.cost(usage)})
            record_reply(usage, text, response.finish_reason)
        if response.finish_reason == "length":
            fault = f"{_CUT_OFF}{cap} tokens: it must be shorter, with nothing written twice"
            return ModelReply(None, excerpt(text, CUT_OFF_CHARACTERS), (fault,), usage)
        if response.finish_reason == "content_filter":
            words = excerpt(response.refusal or text or "the provider's content filter stopped the reply", 1_000)
            return ModelReply(None, text, (f'model "{name}" declined: {words}',), usage, refused=True)
        return ModelReply(response, text, (), usage)

    def _within_budget(self, request: ChatRequest, name: str, cap: int) -> int:
        """The cap on the reply, lowered so that the whole request fits in what is left."""
        if self.tokens_left is None and self.cost_left is None:
            return cap
        needed = request.tokens()
        if self.tokens_left is not None:
            if self.tokens_left - needed < LEAST_OUTPUT:
                raise OutOfTokens(
                    f"{max(self.tokens_left, 0):,} tokens are left, and the {self.role} call needs about "
                    f"{needed + LEAST_OUTPUT:,}: raise the budget's `tokens`"
                )
            cap = min(cap, self.tokens_left - needed)
        if self.cost_left is None:
            return cap
        self.models.prices.require(name)
        affordable = self.models.prices.affordable_reply(name, needed, cap, self.cost_left)
        if affordable < min(cap, LEAST_OUTPUT):
            raise OutOfMoney(f"${self.cost_left:g} is too little for the {self.role} call: raise the budget's `cost`")
        return affordable

    def _repairs(self, earlier: Sequence[RejectedReply]) -> list[ChatMessage]:
        messages: list[ChatMessage] = []
        for attempt in earlier:
            faults = excerpt("\n".join(f"- {fault}" for fault in attempt.faults), EXCERPT_CHARACTERS // 2)
            messages.append(ChatMessage(role="model", text=excerpt(attempt.text.strip() or "(nothing)")))
            messages.append(ChatMessage(role="user", text=f"{self.prompts.repair}\n{faults}"))
        return messages


def conforming(data: Json, schema: JsonObject) -> Json:
    """The data as the schema wants it, or `Invalid`."""
    data = validation.conform(data, schema)
    if faults := validation.faults(data, schema):
        raise Invalid([Problem(message=str(fault)) for fault in faults])
    return data


def _was_all_reasoning(reply: RejectedReply) -> bool:
    """A reply that reached its cap before its first word: the model reasons, though its profile does not say so."""
    return not reply.text.strip() and any(fault.startswith(_CUT_OFF) for fault in reply.faults)


def _raw(response: ChatResponse, request: ChatRequest) -> str:
    if request.schema is not None and response.calls:
        return response.calls[0][1]
    return "\n".join(filter(None, [response.text, *(f"{to_json(tool)}({args})" for tool, args in response.calls)]))


def _text_of(response: ChatResponse) -> str:
    if not response.text.strip():
        raise JalonError("the reply holds no text")
    return response.text.strip()


def _json_of(response: ChatResponse) -> Json:
    return json_in(response.calls[0][1] if response.calls else response.text)


def _unwrapped(data: Json) -> Json:
    match data:
        case {"value": value, **others} if not others:
            return value
        case _:
            return data
