"""The work that every harness is given, and how a command is timed."""

import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PEERS = Path(__file__).parent / "peers"
EVALYARD = os.environ["EVALYARD"]


@dataclass
class Measured:
    seconds: float
    megabytes: float
    output: str


def measure(*command: str | Path) -> Measured:
    """The wall time and peak memory of the whole process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("w+") as memory:
        started = time.perf_counter()
        # A child of Python would start out with Python's own peak.
        timed = ["time", "-f", "%M", "-o", memory.name, *map(str, command)]
        done = subprocess.run(timed, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        output.seek(0)
        return Measured(seconds, int(memory.read()) / 1024, output.read())


def median(command: Sequence[str | Path], times: int) -> Measured:
    return sorted((measure(*command) for _ in range(times)), key=lambda run: run.seconds)[times // 2]


def sums(count: int) -> list[Json]:
    """Three-term sums, each of which takes two tool calls and three model calls."""
    dice = random.Random(count)
    rows = ([dice.randrange(1, 10_000) for _ in range(3)] for _ in range(count))
    return [
        {"id": f"s{index}", "question": f"What is {a} + {b} + {c}?", "answer": str(a + b + c)}
        for index, (a, b, c) in enumerate(rows)
    ]


def write_tasks(folder: Path, count: int) -> Path:
    path = folder / f"{count}.jsonl"
    path.write_text("".join(json.dumps(task) + "\n" for task in sums(count)))
    return path


def resource(kind: str, name: str, **spec: Any) -> Json:
    return {"apiVersion": "evalyard.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def team(name: str, base_url: str) -> Json:
    agent = {"name": "solver", "prompt": "Solve the task.", "tools": ["calculator"]}
    return resource("EvalTeam", name, model={"baseUrl": base_url, "name": "bench"}, agents=[agent])


def listing(resources: Sequence[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": resources})


@contextmanager
def model(latency: float, host: str = "127.0.0.1") -> Iterator[str]:
    """Serves the model on a free port, and gives its base URL."""
    with socket.create_server((host, 0)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--host={host}", f"--port={port}", f"--latency={latency}"]
    with subprocess.Popen([sys.executable, PEERS / "model_server.py", *flags]) as server:
        try:
            while server.poll() is None and not listens(host, port):
                time.sleep(0.02)
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def listens(host: str, port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


def show(what: str, figures: str) -> None:
    print(f"{what:<58}{figures}", flush=True)
