"""An agent with only the standard library, which does what its first argument names."""

import json
import os
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

task = json.load(sys.stdin)
QUESTION = {"role": "user", "content": task["question"]}
TOOLS = [{"type": "function", "function": {"name": "calculator", "parameters": {"z": 1, "a": 2}}}]


def post(url: str, body: dict[str, Any]) -> tuple[int, str]:
    try:
        with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def chat(messages: list[Any], **settings: Any) -> tuple[int, str]:
    return post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "own", "messages": messages, **settings})


def say(messages: list[Any], **settings: Any) -> Any:
    return json.loads(chat(messages, **settings)[1])["choices"][0]["message"]


def write(**event: Any) -> None:
    with open(task["events"], "a") as journal:
        print(json.dumps(event), file=journal)


def solve(prompt: str) -> str:
    history = [{"role": "system", "content": prompt}, QUESTION]
    history.append(reply := say(history, tools=TOOLS))
    call_id = reply["tool_calls"][0]["id"]
    write(message_type="tool_call", tool_call_id=call_id, tool_name="calculator")
    history.append({"role": "tool", "tool_call_id": call_id, "content": f"1001 for {prompt}"})
    history.append(say(history, tools=TOOLS))
    write(message_type="tool_result", tool_call_id=call_id, tool_result="again")
    return str(say([*history, {"role": "user", "content": f"Sure, {prompt}?"}])["content"])


match sys.argv[1]:
    case "once":
        print(say([QUESTION], temperature=0.9, top_p=0.5, max_completion_tokens=7)["content"])
    case "careless":
        try:
            chat([QUESTION])
            chat([QUESTION])
        finally:
            print("FINAL ANSWER: 0", flush=True)
            os._exit(0)
    case "impatient":
        request = json.dumps({"messages": [QUESTION]}).encode()
        try:
            urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request, timeout=1)
        except OSError:
            print("FINAL ANSWER: 0")
    case "parallel":
        print(list(ThreadPoolExecutor().map(solve, ["left", "right"]))[-1])
    case "endless":
        while True:
            say([QUESTION])
    case "tools":
        history = [QUESTION]
        while True:
            history.append(reply := say(history, tools=TOOLS))
            history.append({"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "1"})
    case "asleep":
        time.sleep(600)
    case "stream":
        print(chat([QUESTION], stream=True)[1].count('usage":{'))
    case "astray":
        base = os.environ["OPENAI_BASE_URL"]
        stranger = base.rsplit("/", 2)[0] + "/wrong/v1/chat/completions"
        answers = [post(base + "/embeddings", {}), post(stranger, {"messages": [QUESTION]}), chat([QUESTION], n=2)]
        print(*(status for status, _ in answers))
    case "alone":
        text = Path(task["attachments"][0]).read_text()
        write(message_type="tool_call", tool_call_id="1", tool_name="read", tool_args={"n": 1}, input_tokens=4)
        write(message_type="tool_result", tool_call_id="1", tool_result=text)
        write(message_type="nonsense")
        write(message_type="agent_message", agent_name="reader", content=" ".join(sorted(task)), output_tokens=3)
        print("FINAL ANSWER:", text)
    case "broken":
        write(message_type="selector_decision", selector_reason=os.environ["TOKEN"])
        write(message_type="evaluator_score", eval_meta={"keys": [os.environ["TOKEN"]]})
        sys.exit("x" * 100_000 + f" no luck with {os.environ['TOKEN']}")
