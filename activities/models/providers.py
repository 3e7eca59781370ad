"""A pydantic-ai model for a name, and what is known of its provider's limits."""

import os
import re
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpx2
from openai.types.chat import ChatCompletion
from pydantic import BaseModel
from pydantic_ai.models import Model, create_async_httpx2_client, infer_model
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from ...core.base.data import JsonObject

OLLAMA_URL = "http://127.0.0.1:11434"
OLLAMA_TEMPERATURE = 0.2
"""Asked with none, Ollama's OpenAI endpoint samples at 1, whatever the model's own file says."""
_OPENAI_TOOLS = 128
_GEMINI_TOOLS = 512


class _CompatibleModel(OpenAIChatModel):
    """For servers that imitate OpenAI's, and may leave out bookkeeping that Jalon can do without."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        _fill(response, id="", object="chat.completion", model=self.model_name)
        _fill(response.usage, prompt_tokens=0, completion_tokens=0, total_tokens=0)
        for choice in response.choices or ():
            _fill(choice, index=0)
            for call in getattr(getattr(choice, "message", None), "tool_calls", None) or ():
                _fill(call, id="", type="function")
        return super().validate_completion(response)


class _OllamaModel(_CompatibleModel, OllamaModel):
    pass


def _fill(part: object, **defaults: object) -> None:
    if isinstance(part, BaseModel):
        for name, default in defaults.items():
            if getattr(part, name, None) is None:
                setattr(part, name, default)


def model_named(name: str) -> Model:
    provider, _, model = name.partition(":")
    loaded = (
        _ollama(model) if provider == "ollama" else _chat(model) if provider == "openai-chat" else infer_model(name)
    )
    # The OpenAI client imports its resources on first use, which would otherwise happen on the event loop.
    for resource in ("chat", "responses"):
        getattr(getattr(loaded, "client", None), resource, None)
    return loaded


def _ollama(name: str) -> Model:
    url = (os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL).rstrip("/").removesuffix("/v1")
    # A client with a transport of its own reads no proxy from the environment.
    client = create_async_httpx2_client(transport=httpx2.AsyncHTTPTransport()) if _is_loopback(url) else None
    provider = OllamaProvider(base_url=f"{url}/v1", http_client=client)
    return _OllamaModel(name, provider=provider, settings=ModelSettings(temperature=OLLAMA_TEMPERATURE))


def _chat(name: str) -> Model:
    provider = OpenAIProvider()
    if _is_openais(name, provider.base_url):
        return _CompatibleModel(name, provider=provider)
    # Every such server reads `max_tokens`. Ollama ignores its newer name, and so the cap.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return _CompatibleModel(name, provider=provider, profile=profile)


def _is_openais(name: str, url: str | None) -> bool:
    """Whether OpenAI's own rules hold: by the address or, behind a gateway, by the model's name."""
    host = urlsplit(url or "").hostname or ""
    return host.endswith((".openai.com", ".azure.com")) or bool(re.match(r"gpt-\d|o\d", name))


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def ignores_proxies(model: Model) -> bool:
    return isinstance(model, _OllamaModel) and _is_loopback(model.base_url)


def profile_of(model: Model) -> ModelProfile:
    try:
        return model.profile
    except NotImplementedError:  # A FallbackModel has no profile of its own.
        return ModelProfile()


def tool_limit(model: Model) -> int | None:
    """The most tools that the provider takes in one request."""
    if model.system in ("openai", "azure"):
        own = isinstance(model, OpenAIResponsesModel) or _is_openais(model.model_name, model.base_url)
        return _OPENAI_TOOLS if own else None
    return _GEMINI_TOOLS if model.system.startswith("google") else None


def settings_for_tools(model: Model) -> JsonObject:
    """Over Chat Completions, some of OpenAI's models take tools only while they do not reason."""
    limited = isinstance(model, OpenAIChatModel) and model.profile.get(
        "openai_chat_function_tools_require_reasoning_off"
    )
    return {"thinking": False} if limited else {}


def constrains_only_strictly(model: Model) -> bool:
    """Claude's structured output refuses a value of any type, and closes every object."""
    return model.system == "anthropic" or "claude" in model.model_name
