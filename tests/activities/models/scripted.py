"""A scripted model that remembers what it was asked, and the tools that these tests grant."""

import json

from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from jalon.activities.models.gateway import Models
from jalon.activities.models.prompt_context import PromptContext
from jalon.core.base.tools import ToolSpec
from jalon.core.config.settings import Agent
from jalon.core.schemas.output_schemas import record

TEXT = {"type": "string"}
TOOLS = {
    "shop.order": ToolSpec(name="shop.order", description="Find it.", read_only=True, parameters=record({"id": TEXT})),
    "refund": ToolSpec(name="refund", parameters=record({"id": TEXT, "amount": {"type": "number", "minimum": 0}})),
}


def briefing(**fields):
    return PromptContext(**{"agent": Agent(), "request": "Refund order 7", "tools": TOOLS, "inputs": {}} | fields)


class Scripted:
    """Each reply is a response, a text, or data to send as JSON text."""

    def __init__(self, *replies, **options):
        self.replies = list(replies)
        self.requests = []
        self.model = FunctionModel(self.reply, **options)

    def reply(self, messages, info):
        self.requests.append(messages)
        self.info = info
        reply = self.replies.pop(0)
        if isinstance(reply, ModelResponse):
            return reply
        return ModelResponse([TextPart(reply if isinstance(reply, str) else json.dumps(reply))])

    def line(self, **options):
        return Models(self.model).line("test", **options)

    @property
    def parts(self):
        return [part for message in self.requests[-1] for part in message.parts]

    @property
    def prompt(self):
        return "\n".join(getattr(part, "content", "") for part in self.parts)
