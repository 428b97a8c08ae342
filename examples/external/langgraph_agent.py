"""An ordinary LangGraph agent, which knows nothing of Evalyard."""

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from arithmetic import calculator

PROMPT = SystemMessage("Solve the task. Use the calculator for arithmetic.")
model = ChatOpenAI(model="gpt-4o-mini", streaming=True).bind_tools([calculator])


def solve(state: MessagesState) -> dict[str, list[BaseMessage]]:
    return {"messages": [model.invoke([PROMPT, *state["messages"]])]}


graph = StateGraph(MessagesState)
graph.add_node("solve", solve)
graph.add_node("tools", ToolNode([calculator]))
graph.add_edge(START, "solve")
graph.add_conditional_edges("solve", tools_condition)
graph.add_edge("tools", "solve")
agent = graph.compile()
