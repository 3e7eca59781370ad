from uuid import uuid4

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from jalon.starter.integrations.langchain import jalon_tools


async def talk(jalon, folder, suspend):
    tools, config = await jalon_tools(jalon, suspend=suspend), {"configurable": {"thread_id": folder.name}}

    def reply(state):
        if len(state["messages"]) > 1:
            return {"messages": [AIMessage(state["messages"][-1].content)]}
        (name,) = (tool.name for tool in tools if "to" in tool.args)
        return {"messages": [AIMessage("", tool_calls=[{"name": name, "args": {"to": "{{ann}}"}, "id": uuid4().hex}])]}

    builder = StateGraph(MessagesState).add_node("model", reply).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    async with AsyncSqliteSaver.from_conn_string(str(folder / "saved")) as saver:
        graph = builder.compile(checkpointer=saver)
        state = await graph.aget_state(config)
        resume = {each.id: True for each in state.interrupts}
        given = Command(resume=resume) if resume else None if state.values else {"messages": ["Pay Ann"]}
        result = await graph.ainvoke(given, config, durability="sync")
    return None if "__interrupt__" in result else result["messages"][-1].content
