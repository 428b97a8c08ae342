"""Writes the logs in this folder, against a model on loopback.

    pip install inspect-ai==0.3.299 openai && python make.py

Run it from a folder outside any repository: a log names its folder and its commit.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, Scorer, Target, accuracy, pattern, scorer
from inspect_ai.solver import TaskState, generate, system_message, use_tools
from inspect_ai.tool import Tool, ToolError, tool

# Inspect stores text of more than 100 characters as an attachment.
WORKING = "I put the first term on the left and the second on the right, added them column by column, and carried."


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        terms = re.findall(r"What is (.*)\?", messages[1]["content"])[0]
        function = {"name": "calculator", "arguments": json.dumps({"expression": terms})}
        message: dict[str, Any] = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        if messages[-1]["role"] == "tool":
            message = {"content": f"{WORKING}\nFINAL ANSWER: {messages[-1]['content']}"}
        reason = "stop" if "content" in message else "tool_calls"
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
        usage: dict[str, Any] = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        usage["prompt_tokens_details"] = {"cached_tokens": 30}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "1", "model": "adder", "choices": [choice], "usage": usage}).encode())


@tool
def calculator() -> Tool:
    async def execute(expression: str) -> str:
        """Evaluate a sum.

        Args:
            expression: The terms, joined by +.
        """
        if "x" in expression:
            raise ToolError("x is not a number")
        return str(sum(int(term) for term in expression.split("+")))

    return execute


@scorer(metrics=[accuracy()])
def lenient() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value="C" if state.output.completion.endswith(target.text) else "P")

    return score


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
task = Task(
    name="sums",
    dataset=[
        Sample(id="t1", input="What is 1 + 1000?", target="1001", metadata={"level": 1}),
        Sample(id="t2", input="What is 2 + 1000?", target="1002", metadata={"level": 1}),
        Sample(id="wrong", input="What is 2 + 2?", target="5", metadata={"level": 2}),
        Sample(id="refused", input="What is x + 2?", target=["3", "three"]),
        Sample(id=5, input="What is half + 2?", target="2.5"),  # the tool raises, so the sample has an error
        Sample(id="long", input=f"{WORKING} What is 3 + 4?", target="7"),
    ],
    solver=[system_message("End with FINAL ANSWER."), use_tools(calculator()), generate()],
    scorer=[pattern(r"FINAL ANSWER: (\d+)"), lenient()],
    epochs=2,
)
model = get_model("openai-api/local/adder", base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="none")
[log] = eval(task, model=model, temperature=0.5, log_dir="logs", display="none", fail_on_error=False)
log = read_eval_log(log.location)
for sample in log.samples or []:
    for error in [sample.error, *(event.error for event in sample.events if event.event == "error")]:
        if error:  # tracebacks hold this machine's paths
            error.traceback = error.traceback_ansi = ""
write_eval_log(log, "sums.eval")
write_eval_log(log, "sums.json")
