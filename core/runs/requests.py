"""What makes a request unfit, as checked, by a client before it is sent and by the run itself."""

from collections.abc import Mapping

from ..base.data import JsonObject, digest_of, to_json
from ..base.errors import JalonError
from ..base.limits import KB, MAX_CONTEXT_BYTES, MAX_ID_CHARACTERS, MAX_REQUEST_BYTES, MB
from ..base.paths import has, members
from ..contracts.workflows import Request
from ..documents import check_nesting

_WORK = ("request", "plan", "crew", "question", "inputs", "context", "thread", "call", "retry")


def check_sizes(request: Request) -> None:
    if (thread := getattr(request, "thread", None)) is not None:
        check_thread(thread)
    try:
        text: bytes = getattr(request, "request", "").encode()
    except UnicodeEncodeError as error:
        raise JalonError(f"the request is not valid Unicode at character {error.start + 1}: send it as UTF-8") from None
    if len(text) > MAX_REQUEST_BYTES:
        raise JalonError(f"the request is over {MAX_REQUEST_BYTES // MB} MB: put its data in a file that a tool reads")
    for name, data, limit in (
        ("inputs", request.inputs, MAX_REQUEST_BYTES),
        ("args", call.args if (call := getattr(request, "call", None)) else {}, MAX_REQUEST_BYTES),
        ("context", request.context, MAX_CONTEXT_BYTES),
    ):
        check_nesting(data)
        try:
            size = len(to_json(data).encode())
        except (TypeError, ValueError) as error:
            raise JalonError(f"`{name}` holds only JSON data: {error}") from None
        if size > limit:
            raise JalonError(f"`{name}` is over {limit // KB:,} KB: pass a path or an id that a tool can look up")


def digests_of(request: Request | JsonObject) -> dict[str, str]:
    """Of each part that says what a run is to do. A plan is the same whichever file it came from."""
    given = request.model_dump(mode="json", include=set(_WORK)) if isinstance(request, Request) else request
    if has(link := given.get("retry"), "run"):  # all else comes from that run
        return {"retry": digest_of(dict(members(link))["run"])[:16]}
    parts = {name: given.get(name) for name in _WORK}
    if isinstance(plan := given.get("plan"), dict):
        parts["plan"] = {key: value for key, value in members(plan) if key != "source"}
    return {name: digest_of(part)[:16] for name, part in parts.items() if part}


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name in _WORK if one.get(name) != other.get(name))


def check_run_id(run: str) -> str:
    if not _is_name(run):
        raise JalonError(f"a run's id has 1 to {MAX_ID_CHARACTERS} printable characters, with no space at either end")
    return run


def check_thread(thread: str) -> str:
    if not _is_name(thread):
        raise JalonError(
            f"a thread's name has 1 to {MAX_ID_CHARACTERS} printable characters, with no space at either end"
        )
    return thread


def _is_name(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text) <= MAX_ID_CHARACTERS and text.isprintable() and text == text.strip()
