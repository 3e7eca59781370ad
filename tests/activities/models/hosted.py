"""A loopback server that speaks four providers' protocols, and refuses what their documentation says that they refuse.

Each of its replies reasons first, and a call must come back with that reasoning's signature.
"""

import json
from http.server import BaseHTTPRequestHandler
from itertools import pairwise
from typing import NamedTuple

SIGNATURE = "c2lnbmVkIHRob3VnaHQ="
INPUT, CACHED, OUTPUT, REASONING = 1000, 600, 200, 150


class Call(NamedTuple):
    name: str
    args: dict


class Refusal(Exception):
    pass


def require(holds, message):
    if not holds:
        raise Refusal(message)


def nodes(schema):
    yield schema
    inside = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for child in inside + ([schema["items"]] if "items" in schema else []):
        yield from nodes(child)


def check_schema(schema, strict, *, all_required):
    require(schema.get("type") == "object" and "anyOf" not in schema, "a schema must be an object at the top")
    for node in nodes(schema) if strict else ():
        require(node.keys() & {"type", "anyOf", "enum", "const"}, "strict mode needs a type on each node")
        if node.get("type") == "object":
            require(node.get("additionalProperties") is False, "strict mode needs closed objects")
            optional = node.get("properties", {}).keys() - set(node.get("required", ()))
            require(not (all_required and optional), "strict mode needs every field to be required")


def as_reply(reply, tool_names):
    """Data goes through the output tool, if there is one."""
    if isinstance(reply, str | Call):
        return reply
    return Call("reply", reply) if "reply" in tool_names else json.dumps(reply)


def chat(body, reply):
    tools = [tool["function"] for tool in body.get("tools", ())]
    require(len(tools) <= 128, "too many tools")
    for tool in tools:
        check_schema(tool["parameters"], tool.get("strict"), all_required=True)
    if output := body.get("response_format", {}).get("json_schema"):
        check_schema(output["schema"], output.get("strict"), all_required=True)
    calls = [(message, call) for message in body["messages"] for call in message.get("tool_calls", ())]
    require(all(message.get("reasoning_content") == SIGNATURE for message, _ in calls), "the reasoning is missing")
    answered = [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
    require(answered == [call["id"] for _, call in calls] and len({*answered}) == len(calls), "unpaired calls")
    reply, message = as_reply(reply, [tool["name"] for tool in tools]), {"reasoning_content": SIGNATURE}
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.args)}
        message["tool_calls"] = [{"id": "same", "type": "function", "function": function}]
    else:
        message["content"] = reply
    return completion(message)


def completion(message):
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
    usage["completion_tokens_details"] = {"reasoning_tokens": REASONING}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


def responses(body, reply):
    tools, items = body.get("tools", ()), body["input"]
    require(len(tools) <= 128, "too many tools")
    for tool in tools:
        check_schema(tool["parameters"], tool.get("strict", True), all_required=True)
    if "schema" in (output := body.get("text", {}).get("format", {})):
        check_schema(output["schema"], output.get("strict"), all_required=True)
    for before, item in pairwise(items):
        require(item.get("type") != "function_call" or before.get("encrypted_content") == SIGNATURE, "no reasoning")
        require(item.get("type") != "function_call_output" or item["call_id"] == before["call_id"], "unpaired calls")
    reply, n = as_reply(reply, [tool["name"] for tool in tools]), len(items)
    output = [{"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": SIGNATURE}]
    if isinstance(reply, Call):
        call = {"name": reply.name, "arguments": json.dumps(reply.args)}
        output.append({"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", **call})
    else:
        for phase, text in (("commentary", "Let me see."), ("final_answer", reply)):
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"role": "assistant", "status": "completed", "phase": phase, "content": content}
            output.append({"type": "message", "id": f"msg_{phase}{n}", **message})
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED}
    usage["output_tokens_details"] = {"reasoning_tokens": REASONING}
    about = {"id": "r", "object": "response", "created_at": 1, "model": body["model"], "status": "completed"}
    return about | {"output": output, "usage": usage}


def anthropic(body, reply):
    tools = body.get("tools", ())
    for tool in tools:
        check_schema(tool["input_schema"], tool.get("strict"), all_required=False)
    if output := body.get("output_config", {}).get("format"):
        check_schema(output["schema"], True, all_required=False)
    for blocks in (message["content"] for message in body["messages"] if message["role"] == "assistant"):
        require(blocks[-1]["type"] != "tool_use" or blocks[0].get("signature") == SIGNATURE, "no thinking block")
    reply = as_reply(reply, [tool["name"] for tool in tools])
    content = [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}]
    if isinstance(reply, Call):
        content.append({"type": "tool_use", "id": f"t{len(body['messages'])}", "name": reply.name, "input": reply.args})
    else:
        content.append({"type": "text", "text": reply})
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if not body.get("stream"):
        return message | {"content": content, "stop_reason": "end_turn"}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(content):
        calling = block["type"] == "tool_use"
        start = block | {"input": {}} if calling else block
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        if calling:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events += [
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def gemini(body, reply):
    tools = [each for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    require(len(tools) <= 512, "too many function declarations")
    # Google does not publish its limit on states. This one is met by the planner's schema for 30 tools.
    constraints = [body["generationConfig"].get("responseJsonSchema"), [t for t in tools if t["name"] == "reply"]]
    require(
        len(json.dumps(constraints)) < 12_000, "The specified schema produces a constraint that has too many states"
    )
    for part in (part for content in body["contents"] for part in content["parts"]):
        require("functionCall" not in part or part.get("thoughtSignature") == SIGNATURE, "no thought signature")
    reply = as_reply(reply, [tool["name"] for tool in tools])
    part = {"functionCall": reply._asdict()} if isinstance(reply, Call) else {"text": reply}
    content = {"role": "model", "parts": [part | {"thoughtSignature": SIGNATURE}]}
    usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "thoughtsTokenCount": REASONING}
    usage["candidatesTokenCount"] = OUTPUT - REASONING
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage, "modelVersion": "m"}


PROTOCOLS = {"/chat/completions": chat, "/responses": responses, "/messages": anthropic, "/models/": gemini}


class Provider(BaseHTTPRequestHandler):
    """Answers with its server's `reply`: a text, a Call, data, or a function of the body giving a status and a body."""

    def do_POST(self):
        body, reply = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.reply
        self.server.bodies.append(body)
        protocol = next(protocol for path, protocol in PROTOCOLS.items() if path in self.path)
        try:
            status, answer = reply(body) if callable(reply) else (200, protocol(body, reply))
        except Refusal as refusal:
            status, answer = 400, {"error": {"code": 400, "message": str(refusal), "status": "INVALID_ARGUMENT"}}
        streamed = isinstance(answer, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write((answer if streamed else json.dumps(answer)).encode())

    def log_message(self, *_):
        pass
