from uuid import uuid4

from agents import Agent, RunConfig, Runner, RunState
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from jalon.starter.integrations.openai_agents import jalon_tools


async def talk(jalon, folder, suspend):
    tools, saved = await jalon_tools(jalon, thread=folder.name, suspend=suspend), folder / "saved"

    def reply(call):
        if "output" in call.input[-1]:
            return [assistant_message(call.input[-1]["output"])]
        (name,) = (tool.name for tool in tools if "to" in tool.params_json_schema["properties"])
        return [function_call(name, {"to": "{{ann}}"}, call_id=uuid4().hex)]

    agent = Agent(name="clerk", tools=tools, model=ScriptedModel([ModelStep.respond(reply) for _ in range(2)]))
    given = "Pay Ann"
    if saved.exists():
        given = await RunState.from_string(agent, saved.read_text())
        for item in given.get_interruptions():
            given.approve(item)
    result = await Runner.run(agent, given, run_config=RunConfig(tracing_disabled=True))
    if not result.interruptions:
        return result.final_output
    (written := folder / "saving").write_text(result.to_state().to_string())
    written.rename(saved)
