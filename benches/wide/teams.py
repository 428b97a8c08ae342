"""Each topology, on many tasks and in long conversations."""

import sys

from workload import Json, sums

from .trial import Trial, prose

# An agent of the user's own, which sends its whole conversation with each call.
AGENT = """
import http.client, json, os, sys, urllib.parse
url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
gateway = http.client.HTTPConnection(url.netloc)
messages = [{"role": "user", "content": json.loads(input())["prompt"]}]
for _ in range(int(sys.argv[1])):
    body = json.dumps({"model": "any", "messages": messages}).encode()
    gateway.request("POST", url.path + "/chat/completions", body, {"Content-Type": "application/json"})
    reply = json.load(gateway.getresponse())["choices"][0]["message"]
    messages += [reply, {"role": "user", "content": "Go on."}]
print(reply["content"])
"""


def teams(trial: Trial, messages: int, **script: str) -> dict[str, Json]:
    """Teams that talk until they have that many messages, the task included."""
    agents = [{"name": name} for name in "abcd"]
    limit = {"maxMessages": messages}
    common = {"model": trial.model(**script), "termination": limit | {"finishOnAnswer": False}}
    selector = {"model": trial.model(answer="NEXT: b"), "allowRepeatedSpeaker": True}
    handing = {"name": "a", "handoffs": [{"to": "b"}], "model": trial.model(calls=[{"name": "transfer_to_b"}])}
    edges = [{"from": pair[0], "to": pair[1]} for pair in ["ab", "ac", "bd", "cd", "da"]]
    graph = {"start": ["a"], "edges": edges}
    judge = {"name": "judge", "model": trial.model(answer="SCORE: 1"), "evaluator": {"mode": "observe"}}
    return {
        "RoundRobin": common | {"agents": agents},
        "Selector": common | {"topology": "Selector", "agents": agents, "selector": selector},
        "Swarm": common | {"topology": "Swarm", "agents": [handing, agents[1]]},
        "Graph": common | {"topology": "Graph", "agents": agents, "graph": graph, "termination": limit},
        "an evaluator": common | {"agents": [*agents, judge]},
    }


def external(trial: Trial, calls: int, **script: str) -> Json:
    program = {"command": [sys.executable, "-S", str(trial.write("agent.py", AGENT)), str(calls)]}
    limit = {"maxMessages": calls + 2}
    return {"topology": "External", "external": program, "model": trial.model(**script), "termination": limit}


def topologies(trial: Trial) -> None:
    tasks = sums(200 * trial.scale)
    for name, team in teams(trial, 5).items():
        batch = trial.run(f"run {name}: 200 tasks of 5 messages", team, tasks)
        assert trial.events(batch, "agent_message") == 5 * len(tasks), name
    trial.run("run External: 5 tasks of 4 calls", external(trial, 4), sums(5 * trial.scale))


def conversations(trial: Trial) -> None:
    """Each request holds all that came before, so ten times the messages is a hundred times the bytes."""
    length, answer = 20 * trial.scale, prose(500) + "end"
    tasks = [task | {"answer": answer} for task in sums(16)]
    for name, team in teams(trial, length, answer=answer).items():
        batch = trial.run(f"run {name}: 20 messages, 16 tasks", team, tasks)
        assert trial.events(batch, "agent_message") == length * len(tasks), name
    batch = trial.run("run External: 20 calls, 4 tasks", external(trial, length, answer=answer), tasks[:4])
    assert trial.events(batch, "agent_message") >= length * 4

    calls = [{"name": "calculator", "arguments": {"expression": f"{n} + 1"}} for n in range(length)]
    agent = {"name": "solver", "tools": ["calculator"], "maxToolRounds": length}
    team = {"model": trial.model(calls=calls, answer=answer), "agents": [agent]}
    batch = trial.run("run: 20 tool rounds, 16 tasks", team, tasks)
    assert trial.events(batch, "tool_result") == length * len(tasks)
