"""A tool loop on Anthropic's own SDK, with streamed replies."""

import json
import sys

import anthropic
from anthropic.types import Message, MessageParam

client = anthropic.Anthropic()
history: list[MessageParam] = [{"role": "user", "content": json.load(sys.stdin)["prompt"]}]


def ask() -> Message:
    with client.messages.stream(
        model="own",
        max_tokens=100,
        messages=history,
        tools=[{"name": "calculator", "input_schema": {"type": "object"}}],
    ) as stream:
        return stream.get_final_message()


(call,) = ask().content
assert call.type == "tool_use" and call.input == {"expression": "1 + 1000"}
history.append({"role": "assistant", "content": [call]})
history.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "1001"}]})
print(*(block.text for block in ask().content if block.type == "text"))
