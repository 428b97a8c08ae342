"""An ordinary AutoGen team, which knows nothing of Evalyard."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

from arithmetic import calculator

model = OpenAIChatCompletionClient(model="gpt-4o-mini")
solver = AssistantAgent(
    "solver",
    model,
    system_message="Solve the task. Use the calculator for arithmetic.",
    tools=[calculator],
    reflect_on_tool_use=True,
    model_client_stream=True,
)
critic = AssistantAgent("critic", model, system_message="Check the answer. Reply APPROVE when it is right.")
team = RoundRobinGroupChat(
    [solver, critic],
    termination_condition=TextMentionTermination("APPROVE", sources=["critic"]) | MaxMessageTermination(8),
)
