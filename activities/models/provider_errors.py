"""A provider's failure, told so that Temporal knows whether and when to try again, and a person what to set."""

import os
import re
from datetime import timedelta
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic import ValidationError
from pydantic_ai import exceptions
from pydantic_ai.models import Model
from temporalio.exceptions import ApplicationError

from ..secrets import masked
from .excerpts import excerpt
from .providers import ignores_proxies

_ABOUT_THE_SCHEMA = re.compile("schema|format|grammar|too many states", re.IGNORECASE)
_CHECK_NAME = 'Check the `model` setting or --model: a name looks like "openai:gpt-6.2-sol" or "ollama:smollm3".'
_LASTING = (
    exceptions.ModelRequestRejectedError,
    exceptions.ModelQuotaExceededError,
    exceptions.ModelInvalidResponseError,
)


def failure(message: str, *, retry: bool = False, after: float | None = None) -> ApplicationError:
    delay = timedelta(seconds=after) if retry and after else None
    return ApplicationError(message, type="ModelError", non_retryable=not retry, next_retry_delay=delay)


def load_failure(error: Exception, name: str) -> ApplicationError:
    cause = _without_secrets(str(error), None).rstrip(".")
    if unset := re.search(r"Set the `(\w+)` environment variable", cause):  # the rest is for the library's own users
        return failure(f'cannot use model "{name}": set {unset[1]} where the worker runs.')
    advice = ""
    if "proxy" in cause:
        advice = " Check HTTP_PROXY, HTTPS_PROXY and ALL_PROXY where the worker runs."
    elif "Unknown" in cause:
        advice = f" {_CHECK_NAME}"
    return failure(f'cannot use model "{name}": {cause}.{advice}')


def refused_the_schema(error: Exception) -> bool:
    """Whether another way of asking for JSON may work. Such a refusal comes before any token is spent."""
    if isinstance(error, exceptions.ModelSchemaTooComplexError):
        return True
    status = _status(error)
    rejected = status in (400, 422) if status else isinstance(error, exceptions.ModelRequestRejectedError)
    return rejected and bool(_ABOUT_THE_SCHEMA.search(_words(error)))


def request_failure(error: Exception, model: Model, name: str) -> ApplicationError:
    if isinstance(error, exceptions.FallbackExceptionGroup):
        return request_failure(error.exceptions[-1], model, name)
    status, local = _status(error), model.system == "ollama"
    variable = f"{re.split(r'[-/]', model.system)[0].upper()}_API_KEY"
    if status in (None, 401) and not re.fullmatch(r"[!-~]*", _key_of(model) or os.environ.get(variable, "")):
        return failure(
            f'the key of model "{name}" is malformed: it holds a space, a line ending or a character outside ASCII. '
            f"Correct {variable} where the worker runs."
        )
    if status == 401 or (status != 403 and isinstance(error, exceptions.ModelAuthenticationError)):
        # The provider's own words are left out, since they often quote part of the key.
        return failure(f'model "{name}" refused the credentials: set {variable} where the worker runs.{_proxy(model)}')
    cause = excerpt(_without_secrets(_words(error), model), 400).rstrip(".")
    if isinstance(error, exceptions.ModelInvalidResponseError):
        return failure(f'model "{name}" sent a reply that cannot be read: {cause}.{_proxy(model)}')
    message = f'model "{name}" failed{f" with HTTP {status}" if status else ""}: {cause}.'
    if status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        advice = f"Run `ollama pull {model.model_name}`, or check the `model` setting." if local else _CHECK_NAME
        return failure(f"{message} {advice}{_proxy(model)}")
    if "OpenAIResponsesModel" in cause:
        return failure(f'{message} Name it "openai:{model.model_name}", or set `tool_calling: schema`.')
    if "does not support tools" in cause:
        return failure(f"{message} Set `tool_calling: schema` on the agent.")
    if local and "timed out" in cause:
        message += " The computer may be too busy for this model."
    elif local and isinstance(error, exceptions.ModelConnectionError):
        message += " Start Ollama, or set OLLAMA_BASE_URL to where it listens."
    if status in (403, 407, 502, 503, 504) or isinstance(error, exceptions.ModelConnectionError):
        message += _proxy(model)
    if not isinstance(error, exceptions.ModelAPIError) or isinstance(error, _LASTING):
        return failure(message)
    return failure(message, retry=status is None or status in (408, 429) or status >= 500, after=error.retry_after)


def without_userinfo(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def _status(error: Exception) -> int | None:
    return error.status_code if isinstance(error, exceptions.ModelHTTPError) else None


def _words(error: Exception) -> str:
    if isinstance(error.__cause__, ValidationError):
        faults = error.__cause__.errors()[:3]
        return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in faults)
    match getattr(error, "body", None):
        case {"message": str(words)} | {"error": {"message": str(words)}} | {"error": str(words)}:
            return words
        case str(page) if page.strip():
            return " ".join(re.sub(r"<[^<>]*>", " ", page[:10_000]).split())
        case _:
            return str(error)


def _proxy(model: Model) -> str:
    """A sentence on the proxy that the environment names for this model's address, if there is one."""
    url, proxies = urlsplit(model.base_url or ""), getproxies()
    scheme = next((scheme for scheme in (url.scheme, "all") if scheme in proxies), None)
    if not scheme or not url.hostname or ignores_proxies(model) or proxy_bypass(url.netloc.rpartition("@")[2]):
        return ""
    return (
        f" {scheme.upper()}_PROXY names the proxy {proxies[scheme].rpartition('@')[2]}: "
        f"to go round it, add {url.hostname} to NO_PROXY."
    )


def _key_of(model: Model | None) -> str:
    key = getattr(getattr(model, "client", None), "api_key", None)
    return key if isinstance(key, str) else ""


def _without_secrets(text: str, model: Model | None) -> str:
    return without_userinfo(masked(text, _key_of(model)))
