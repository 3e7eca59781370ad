"""One request through pydantic-ai. This module takes seconds to import, so the gateway does that in a thread."""

import pkgutil
from collections.abc import Iterator
from typing import cast

from genai_prices.data_snapshot import get_snapshot
from pydantic_ai import exceptions, models
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ...core.base.data import JsonObject
from ...core.base.errors import did_you_mean
from ...core.base.tools import wire_name
from ...core.config.settings import MODEL_ROLES
from ...core.schemas.descriptions import with_constraints_described
from ...core.schemas.output_schemas import is_loose, opened, simplified
from .conversation import ChatRequest, ChatResponse, ReplySoFar
from .provider_errors import failure, load_failure, refused_the_schema, request_failure
from .provider_messages import history_of, read_response
from .providers import constrains_only_strictly, model_named, profile_of, settings_for_tools, tool_limit

_SETTINGS = tuple(ModelSettings.__annotations__)
_PROVIDER_PREFIXES = tuple(f"{module.name}_" for module in pkgutil.iter_modules(models.__path__))
_FAILURES = (exceptions.AgentRunError, exceptions.UserError, exceptions.FallbackExceptionGroup, UnicodeEncodeError)


def load(model: str | Model) -> Model:
    get_snapshot()  # Reads the price list, which would otherwise happen on the event loop.
    if isinstance(model, Model):
        return model
    try:
        return model_named(model)
    except (ImportError, exceptions.UserError, ValueError) as error:
        raise load_failure(error, model) from None


def settings_of(model: Model, configured: JsonObject) -> JsonObject:
    """The configured settings over the model's own. pydantic-ai would ignore a misspelt one."""
    for key in configured:
        if key not in _SETTINGS and not key.startswith(_PROVIDER_PREFIXES):
            raise failure(f'unknown key "{key}" in `model_settings`{did_you_mean(key, (*_SETTINGS, *MODEL_ROLES))}')
    return {"cache": True, **(model.settings or {}), **configured}


def may_reason(model: Model, settings: JsonObject) -> bool:
    return bool(settings.get("thinking", profile_of(model).get("supports_thinking", False)))


async def send(
    model: Model, name: str, request: ChatRequest, settings: JsonObject, so_far: ReplySoFar | None = None
) -> ChatResponse:
    if (limit := tool_limit(model)) and len(request.tools) > limit:
        raise failure(
            f'model "{name}" takes at most {limit} tools in a request, and this agent has {len(request.tools)}: '
            "grant it fewer in `tools`, or set `planning: always` or `tool_calling: schema`."
        )
    history, ways = list(history_of(request)), list(_ways_to_ask(model, request))
    while True:
        way = ways.pop(0)
        needed = settings_for_tools(model) if way.function_tools or way.output_tools else {}
        sent = cast(ModelSettings, needed | settings | {"max_retries": 0})
        try:
            if so_far:
                response = await _streamed(model, history, sent, way, request, so_far)
            else:
                response = await model_request(model, history, model_settings=sent, model_request_parameters=way)
        except _FAILURES as error:
            if not (ways and refused_the_schema(error)):
                raise request_failure(error, model, name) from None
        else:
            return read_response(model, response, request)


async def _streamed(
    model: Model,
    history: list[ModelMessage],
    settings: ModelSettings,
    way: ModelRequestParameters,
    request: ChatRequest,
    so_far: ReplySoFar,
) -> ModelResponse:
    async with model_request_stream(model, history, model_settings=settings, model_request_parameters=way) as stream:

        def text() -> str:
            partial = read_response(model, stream.get(), request)
            return partial.calls[0][1] if way.output_tools and partial.calls else partial.text

        so_far.text = text
        async for _ in stream:
            pass
        return stream.get()


def _ways_to_ask(model: Model, request: ChatRequest) -> Iterator[ModelRequestParameters]:
    """For JSON, from the way that binds the model most to the way that every server takes."""
    if request.schema is None:
        shapes = ((tool, simplified(with_constraints_described(tool.described_parameters))) for tool in request.tools)
        tools = [_tool(wire_name(tool.name), tool.description, shape) for tool, shape in shapes]
        yield ModelRequestParameters(function_tools=tools)
        return
    reply = _tool("reply", "Give your reply.", request.schema)
    reply.kind = "output"
    output = OutputObjectDefinition(reply.parameters_json_schema, strict=reply.strict)
    native = profile_of(model).get("supports_json_schema_output", False)
    if native and not (reply.strict is False and constrains_only_strictly(model)):
        yield ModelRequestParameters(output_mode="native", output_object=output)
    yield ModelRequestParameters(output_mode="tool", output_tools=[reply], allow_text_output=False)
    yield ModelRequestParameters(output_mode="prompted", output_object=output)


def _tool(name: str, description: str, shape: JsonObject) -> ToolDefinition:
    # Left to choose, the library calls a loose schema strict, which the provider refuses or narrows.
    strict = False if is_loose(shape) else None
    return ToolDefinition(name=name, description=description, parameters_json_schema=opened(shape), strict=strict)
