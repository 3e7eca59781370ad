"""Jalon's tools and results, in MCP's terms."""

from contextlib import suppress
from urllib.parse import quote

from mcp import types
from pydantic import TypeAdapter, ValidationError

from ...core.base.content import MCP_TEXT
from ...core.base.data import Json, JsonObject, to_json
from ...core.base.paths import members
from ...core.base.tools import ToolSpec
from ...core.outside.results import JOINED, CallResult
from ...core.schemas.validation import faults

WAIT = "jalon_wait"
_BLOCKS = TypeAdapter(list[types.ContentBlock])


def listed(name: str, spec: ToolSpec) -> types.Tool:
    """Another server's annotations are passed on as it gave them. What Jalon has been told of a tool is added."""
    declared = {"readOnlyHint": spec.read_only, "idempotentHint": spec.idempotent}
    hints = {"readOnlyHint": False} | spec.hints | {hint: True for hint, holds in declared.items() if holds}
    return types.Tool(
        name=name,
        description=spec.description,
        input_schema=spec.described_parameters,
        output_schema=_output_schema(spec),
        annotations=types.ToolAnnotations.model_validate(hints),
    )


def refusal(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def answer(result: CallResult, inbox_url: str, spec: ToolSpec | None = None) -> types.CallToolResult:
    """Anything but a result is marked as an error, pending included: a client refuses any other answer that does not
    fit the tool's schema, and a program must not take it for success."""
    about: JsonObject = {"run": result.run, "status": result.status}
    if result.gate:
        about["link"] = f"{inbox_url.rstrip('/')}/runs/{quote(result.run, safe='')}/gates/{result.gate.id}"
    reply = _output(result.output, spec) if result.status == "completed" else refusal(_why_not(result, about))
    note = [types.TextContent(text=JOINED)] if result.joined and result.status == "completed" else []
    return reply.model_copy(update={"content": [*reply.content, *note], "meta": {"jalon": about}})


def _why_not(result: CallResult, about: JsonObject) -> str:
    lines = [result.text]
    if "link" in about:
        lines.append(f"Give the user this link, at which a person decides: {about['link']}")
    if result.pending:
        lines.append(f"Then call {WAIT} with {to_json({'run': result.run})} for the outcome.")
    return "\n".join([*lines, *([to_json(result.output)] if result.output else [])])


def _output(output: Json, spec: ToolSpec | None) -> types.CallToolResult:
    fields = _fields_of(output)
    more = fields.pop(MCP_TEXT) if fields and isinstance(fields.get(MCP_TEXT), str) else None
    text = output if isinstance(output, str) else to_json(output if fields is None else fields)
    if spec and (schema := _output_schema(spec)) and faults(fields, schema):
        return refusal(f"The call was made, so do not repeat it. Its result does not fit the tool's schema: {text}")
    content: list[types.ContentBlock] = [types.TextContent(text=each) for each in (text, more) if each is not None]
    if type(output) is list and any(_is_not_text(block) for _, block in members(output)):
        with suppress(ValidationError):
            content = _BLOCKS.validate_python(output)
    return types.CallToolResult(content=content, structured_content=fields)


def _fields_of(output: Json) -> JsonObject | None:
    return {str(key): value for key, value in members(output)} if output.__class__ is dict else None


def _is_not_text(block: Json) -> bool:
    """Only another server's result that has an image, a sound or a file is kept as a list of its blocks."""
    return dict(members(block)).get("type") in ("image", "audio", "resource", "resource_link")


def _output_schema(spec: ToolSpec) -> JsonObject | None:
    return spec.returns if spec.returns and spec.returns.get("type") == "object" else None
