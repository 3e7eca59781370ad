"""One request through pydantic-ai. This module takes seconds to import, so the gateway does that in a thread."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from temporalio.exceptions import ApplicationError

from ...core.base.data import digest_of
from ...core.schemas.output_schemas import simplified
from .conversation import ChatRequest, ChatResponse, ModelToolCall
from .excerpts import excerpt

OLLAMA_URL = "http://127.0.0.1:11434"
OLLAMA_TEMPERATURE = 0.2
"""Asked with none, Ollama's OpenAI endpoint samples at 1, whatever the model's own file says."""
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_CHECK_NAME = 'Check the `model` setting or --model: a name looks like "openai:gpt-6.2-sol" or "ollama:qwen3".'


def load(model: str | Model) -> Model:
    if isinstance(model, Model):
        return model
    try:
        loaded = _ollama(model.removeprefix("ollama:")) if model.startswith("ollama:") else infer_model(model)
    except (ImportError, exceptions.UserError, ValueError) as error:
        advice = f" {_CHECK_NAME}" if "Unknown" in str(error) else ""
        cause = _without_secrets(str(error), None).rstrip(".")
        if unset := re.search(
            r"Set the `(\w+)` environment variable", cause
        ):  # the rest is for the library's own users
            cause = f"set {unset[1]} where the worker runs"
        raise _failure(f'cannot use model "{model}": {cause}.{advice}', retry=False) from None
    # The OpenAI client imports its resources on first use, which would otherwise happen on the event loop.
    for resource in ("chat", "responses"):
        getattr(getattr(loaded, "client", None), resource, None)
    return loaded


def _ollama(name: str) -> Model:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.providers.ollama import OllamaProvider

    url = (os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL).rstrip("/").removesuffix("/v1")
    provider = OllamaProvider(base_url=f"{url}/v1")
    return OllamaModel(name, provider=provider, settings=ModelSettings(temperature=OLLAMA_TEMPERATURE))


async def send(model: Model, name: str, question: ChatRequest, cap: int) -> messages.ModelResponse:
    history = list(_history(question))
    settings = ModelSettings(max_tokens=cap, max_retries=0)

    async def request(*, native: bool) -> messages.ModelResponse:
        parameters = _parameters(question, native=native)
        return await model_request(model, history, model_settings=settings, model_request_parameters=parameters)

    try:
        try:
            return await request(native=_has_native_output(model))
        except exceptions.ModelSchemaTooComplexError:  # Refused before any token was spent.
            return await request(native=False)
    except (exceptions.AgentRunError, exceptions.UserError, exceptions.FallbackExceptionGroup) as error:
        raise _explained(error, model, name) from None


def answer_in(response: messages.ModelResponse, question: ChatRequest) -> ChatResponse:
    names = {_wire_name(tool.name): tool.name for tool in question.tools}
    calls = [(names.get(call.tool_name, call.tool_name), _written(call)) for call in response.tool_calls]
    return ChatResponse(response.text or "", calls)


def _written(call: messages.ToolCallPart) -> str:
    """`args_as_json_str` would wrap broken JSON in an object, and so pass it off as arguments."""
    return call.args if isinstance(call.args, str) and call.args.strip() else json.dumps(call.args or {})


def _wire_name(name: str) -> str:
    """Providers refuse dots, colons, slashes and long names. The digest keeps `a.b` apart from `a_b`."""
    if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII):
        return name
    return f"{re.sub(r'^[^A-Za-z]|[^A-Za-z0-9-]', '_', name)[:56]}_{digest_of(name)[:6]}"


def _has_native_output(model: Model) -> bool:
    try:
        return model.profile.get("supports_json_schema_output", False)
    except NotImplementedError:  # A FallbackModel has no profile of its own.
        return False


def _parameters(question: ChatRequest, *, native: bool) -> ModelRequestParameters:
    if question.schema is None:
        tools = [
            ToolDefinition(
                name=_wire_name(tool.name),
                description=tool.description,
                parameters_json_schema=simplified(tool.parameters),
            )
            for tool in question.tools
        ]
        return ModelRequestParameters(function_tools=tools)
    if native:
        return ModelRequestParameters(output_mode="native", output_object=OutputObjectDefinition(question.schema))
    tool = ToolDefinition(name="reply", description="Give your reply.", parameters_json_schema=question.schema)
    tools = [replace(tool, kind="output")]
    return ModelRequestParameters(output_mode="tool", output_tools=tools, allow_text_output=False)


def _history(question: ChatRequest) -> Iterator[messages.ModelMessage]:
    said: list[messages.ModelRequestPart] = [messages.SystemPromptPart(question.system)] if question.system else []
    unanswered: list[ModelToolCall] = []
    for message in question.messages:
        if message.role == "model":
            yield messages.ModelRequest(said)
            yield messages.ModelResponse(_response_parts(message.text, message.calls))
            said, unanswered = [], list(message.calls)
        elif message.role == "tool":
            call = unanswered.pop(0)
            said.append(messages.ToolReturnPart(_wire_name(call.tool), message.text, tool_call_id=call.id))
        else:
            said.append(messages.UserPromptPart(message.text))
    yield messages.ModelRequest(said)


def _response_parts(text: str, calls: Sequence[ModelToolCall]) -> list[messages.ModelResponsePart]:
    parts = [messages.ToolCallPart(_wire_name(call.tool), call.args, tool_call_id=call.id) for call in calls]
    return [messages.TextPart(text), *parts] if text else [*parts]


def _explained(error: Exception, model: Model, name: str) -> ApplicationError:
    """A failure that tells Temporal whether and when to try again, and a person what to set."""
    if isinstance(error, exceptions.FallbackExceptionGroup):
        return _explained(error.exceptions[-1], model, name)
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    local = model.system == "ollama"
    if status in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        # The provider's own words are left out, since they often quote part of the key.
        variable = f"{re.split(r'[-/]', model.system)[0].upper()}_API_KEY"
        return _failure(f'model "{name}" refused the credentials: set {variable} where the worker runs.', retry=False)
    cause = excerpt(_without_secrets(_words(error), model), 400).rstrip(".")
    message = f'model "{name}" failed{f" with HTTP {status}" if status else ""}: {cause}.'
    if status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        advice = f"Run `ollama pull {model.model_name}`, or check the `model` setting." if local else _CHECK_NAME
        return _failure(f"{message} {advice}", retry=False)
    if "does not support tools" in cause:
        return _failure(f"{message} Set `tool_calling: schema` on the agent.", retry=False)
    if local and isinstance(error, exceptions.ModelConnectionError):
        message += " Start Ollama, or set OLLAMA_BASE_URL to where it listens."
    lasting = (exceptions.ModelRequestRejectedError, exceptions.ModelQuotaExceededError)
    if not isinstance(error, exceptions.ModelAPIError) or isinstance(error, lasting):
        return _failure(message, retry=False)
    return _failure(message, retry=status is None or status in (408, 429) or status >= 500, after=error.retry_after)


def _words(error: Exception) -> str:
    match getattr(error, "body", None):
        case {"message": str(words)} | {"error": {"message": str(words)}} | {"error": str(words)}:
            return words
        case _:
            return str(error)


def _without_secrets(text: str, model: Model | None) -> str:
    secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    secrets.append(str(getattr(getattr(model, "client", None), "api_key", "")))
    for secret in secrets:
        if len(secret) >= 8:
            text = text.replace(secret, "[hidden]")
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def _failure(message: str, *, retry: bool, after: float | None = None) -> ApplicationError:
    delay = timedelta(seconds=after) if retry and after else None
    return ApplicationError(message, type="ModelError", non_retryable=not retry, next_retry_delay=delay)
