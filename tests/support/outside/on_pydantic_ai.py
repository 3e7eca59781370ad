from uuid import uuid4

from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests, ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from jalon.starter.integrations.pydantic_ai import JalonToolset

REQUESTS = TypeAdapter(DeferredToolRequests)


def reply(messages, info):
    if len(messages) > 1:
        return ModelResponse([TextPart(str(messages[-1].parts[0].content))])
    (name,) = (tool.name for tool in info.function_tools if "to" in tool.parameters_json_schema["properties"])
    return ModelResponse([ToolCallPart(name, {"to": "{{ann}}"}, uuid4().hex)])


async def talk(jalon, folder, suspend):
    toolset, saved, deferred = JalonToolset(jalon, suspend=suspend), folder / "saved", folder / "deferred"
    agent = Agent(FunctionModel(reply), toolsets=[toolset], output_type=[str, DeferredToolRequests])
    history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes()) if saved.exists() else None
    results = await toolset.results(REQUESTS.validate_json(deferred.read_bytes())) if deferred.exists() else None
    async with agent.iter(
        None if history else "Pay Ann", message_history=history, deferred_tool_results=results
    ) as run:
        async for node in run:
            if agent.is_call_tools_node(node) and not history:
                saved.write_bytes(run.all_messages_json())
    if isinstance(run.result.output, str):
        return run.result.output
    deferred.write_bytes(REQUESTS.dump_json(run.result.output))
