"""Gives the LangGraph agent one task, and prints its last message."""

import json
import sys

from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState

from langgraph_agent import agent

task = json.load(sys.stdin)
state = agent.invoke(MessagesState(messages=[HumanMessage(task["prompt"])]))
print(state["messages"][-1].text)
