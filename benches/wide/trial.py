"""One part of the benchmark at one size, and what its steps cost."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg import sql
from workload import EVALYARD, Json, listing, measure, resource


@dataclass
class Cost:
    """CPU seconds stay comparable on a busy machine, and say which side to profile."""

    seconds: float = 0
    megabytes: float | None = None
    cpu: float = 0
    database_cpu: float = 0


@dataclass
class Trial:
    folder: Path
    connection: psycopg.Connection
    model_url: str
    scale: int
    costs: dict[str, Cost] = field(default_factory=dict)

    @contextmanager
    def timing(self, what: str) -> Iterator[Cost]:
        cost = self.costs[what] = Cost()
        cpu, database_cpu, started = children_cpu(), self.database_cpu(), time.perf_counter()
        yield cost
        cost.seconds = time.perf_counter() - started
        cost.cpu += children_cpu() - cpu
        cost.database_cpu = self.database_cpu() - database_cpu

    def database_cpu(self) -> float:
        postmaster = int(stat(self.connection.info.backend_pid)[1])
        while True:
            own, backends = process_cpu(postmaster), 0.0
            for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
                with suppress(FileNotFoundError, ProcessLookupError):
                    backends += process_cpu(pid) if int(stat(pid)[1]) == postmaster else 0
            # A backend that ended meanwhile has passed its time to the postmaster, and may have been missed.
            if process_cpu(postmaster) == own:
                return own + backends

    def evalyard(self, what: str, *arguments: str | Path) -> str:
        with self.timing(what) as cost:
            run = measure(EVALYARD, *arguments)
        # Its own clock leaves out the reading of a large output.
        cost.seconds, cost.megabytes = run.seconds, run.megabytes
        return run.output

    def json(self, what: str, *arguments: str | Path) -> Any:
        return json.loads(self.evalyard(what, *arguments, "-ojson"))

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def write_lines(self, name: str, rows: Iterable[Json]) -> Path:
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def model(self, **script: Any) -> Json:
        return {"baseUrl": self.model_url, "name": "scripted", "extraBody": {"script": script}}

    def manifest(self, name: str, team: Json, **batch: Any) -> Path:
        resources = [resource("EvalTeam", name, **team), resource("EvalBatch", name, team=name, **batch)]
        return self.write(f"{name}.manifest.json", listing(resources))

    def run(self, what: str, team: Json, tasks: list[Json], **dataset: Any) -> str:
        """Times a batch that must pass every task, and gives its id."""
        name = f"b{len(self.costs)}"
        dataset |= {"name": name, "path": self.write_lines(f"{name}.jsonl", tasks).name}
        manifest = self.manifest(name, team, dataset=dataset, execution={"parallelism": 16})
        status = self.json(what, "run", "-f", manifest)["items"][0]["status"]
        assert (status["passed"], status["toolErrors"]) == (len(tasks), 0), (what, status)
        return name

    def events(self, batch: str, message_type: str) -> int:
        query = "SELECT count(*) FROM runs JOIN events USING (run_id, try) WHERE (batch_id, message_type) = (%s, %s)"
        [(count,)] = self.connection.execute(query, [batch, message_type])
        return int(count)


@contextmanager
def trial(folder: Path, server: str, model_url: str, scale: int) -> Iterator[Trial]:
    """Each has a database of its own, so that its figures do not depend on what ran before."""
    folder.mkdir()
    name, url = sql.Identifier(folder.name), urlsplit(server)._replace(path=folder.name).geturl()
    with psycopg.connect(server, autocommit=True) as owner:
        owner.execute(sql.SQL("CREATE DATABASE {}").format(name))
        os.environ["EVALYARD_DATABASE_URL"] = url
        measure(EVALYARD, "init-db")
        with psycopg.connect(url, autocommit=True) as connection:
            yield Trial(folder, connection, model_url, scale)
        owner.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(name))


@contextmanager
def served(command: str) -> Iterator[tuple[int, str]]:
    """Runs one of Evalyard's servers on a free port, and gives its process id and address."""
    arguments = [EVALYARD, command, "--listen=127.0.0.1:0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout or [])
            yield server.pid, next(filter(None, addresses))[0]
        finally:
            server.terminate()


def stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def process_cpu(pid: int) -> float:
    """With that of its children that have ended."""
    return sum(map(int, stat(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def prose(size: int) -> str:
    """Text of that many bytes with the numbers, quotes and brackets of a model's reasoning."""
    line = 'Step {0}: row [{0}] of the "ledger" gives {{x}} = {0} * 2, so we go on (see above).\n'
    return "".join(line.format(step) for step in range(size // 70 + 1))[:size]
