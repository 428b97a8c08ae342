"""The operator beside plain Kubernetes Jobs. It runs on the node's network, where pods reach its model server."""

import base64
import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from workload import EVALYARD, Json, listing, measure, model, resource, show, sums, team, write_tasks

NODE = "10.200.0.1"
SYSTEM = ["-n", "evalyard-system"]


def kubectl(*arguments: str, given: str = "") -> str:
    return subprocess.run(["kubectl", *arguments], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextmanager
def namespace(name: str) -> Iterator[None]:
    """Ends once its pods are gone, so that they do not slow the next measurement."""
    kubectl("create", "namespace", name)
    kubectl("-n", name, "wait", "--for=create", "serviceaccount/default")
    yield
    kubectl("delete", "namespace", name)


def finish(name: str, resources: list[Json], kind: str) -> float:
    """The seconds from creating the resources until all of that kind are complete."""
    waiting = {each["metadata"]["name"] for each in resources if each["kind"] == kind}
    line = """jsonpath={.metadata.name} {.status.conditions[?(@.type=="Complete")].status}{"\\n"}"""
    with subprocess.Popen(["kubectl", "-n", name, "get", kind, "-w", "-o", line], stdout=subprocess.PIPE) as watch:
        started = time.perf_counter()
        kubectl("-n", name, "create", "-f", "-", given=listing(resources))
        for seen in watch.stdout or []:
            if seen.endswith(b" True\n"):
                waiting.discard(seen.split()[0].decode())
            if not waiting:
                watch.terminate()
                break
        return time.perf_counter() - started


def job(name: str, seconds: float, **spec: object) -> Json:
    container = {"name": "main", "image": "localhost/busybox:local", "command": ["sleep", str(seconds)]}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": template, **spec}}


def per_task(tasks: int, latency: float, parallelism: int) -> float:
    name = f"per-task-{tasks}"
    with model(latency, NODE) as url, namespace(name):
        execution = {"parallelism": parallelism}
        batch = resource("EvalBatch", "b", team="t", dataset={"tasks": sums(tasks)}, execution=execution)
        seconds = finish(name, [team("t", url), batch], "EvalBatch")
        assert kubectl("-n", name, "get", "evalbatch/b", "-o", "jsonpath={.status.passed}") == str(tasks)
        return seconds


def jobs() -> None:
    with namespace("indexed"):
        indexed = finish("indexed", [job("all", 2.1, completions=40, parallelism=4, completionMode="Indexed")], "Job")
    show("40 tasks of 2.1 s, 4 in flight", f"{per_task(40, 0.7, 4):.1f} s; an Indexed Job {indexed:.1f} s")
    for tasks in (9, 100):
        with namespace("bare"):
            bare = finish("bare", [job(f"j{index}", 0) for index in range(tasks)], "Job")
        show(f"{tasks} instant tasks, a Job each", f"{per_task(tasks, 0, 8):.1f} s; bare Jobs {bare:.1f} s")


def pooled_batch(name: str, folder: Path, attempts: int) -> Json:
    kubectl("-n", name, "create", "configmap", "tasks", f"--from-file=tasks.jsonl={write_tasks(folder, 10_000)}")
    dataset = {"configMap": {"name": "tasks", "key": "tasks.jsonl"}}
    execution = {"mode": "Pooled", "parallelism": 64}
    return resource("EvalBatch", "pooled", team="t", dataset=dataset, attempts=attempts, execution=execution)


def pooled(folder: Path) -> None:
    with model(0, NODE) as url, namespace("pooled"):
        seconds = finish("pooled", [team("t", url), pooled_batch("pooled", folder, 1)], "EvalBatch")
    with psycopg.connect(database_url()) as connection:
        query = "SELECT extract(epoch FROM max(ended_at) - min(started_at))::float8 FROM runs WHERE namespace = %s"
        [(working,)] = connection.execute(query, ["pooled"])
    figures = f"{10_000 / working:.0f} runs/s; from apply to Completed {10_000 / seconds:.0f}"
    show("10,000 tasks, 64 in flight: Pooled", figures)


def database_url() -> str:
    host = kubectl(*SYSTEM, "get", "pod/evalyard-postgres-0", "-o", "jsonpath={.status.podIP}")
    password = kubectl(*SYSTEM, "get", "secret/evalyard-postgres", "-o", "jsonpath={.data.password}")
    return f"postgres://evalyard:{base64.b64decode(password).decode()}@{host}/evalyard"


def status_delay() -> None:
    execution = {"mode": "Pooled", "parallelism": 7}
    batch = resource("EvalBatch", "b", team="t", dataset={"tasks": sums(300)}, execution=execution)
    line = 'jsonpath={.status.completed}{"\\n"}'
    shown: list[tuple[float, int]] = []
    with model(0.11, NODE) as url, namespace("delay"):
        with subprocess.Popen(["kubectl", "-ndelay", "get", "eb", "-w", "-o", line], stdout=subprocess.PIPE) as watch:
            # A write that the watch first saw late would seem close to the next.
            time.sleep(1)
            kubectl("-n", "delay", "create", "-f", "-", given=listing([team("t", url), batch]))
            for seen in watch.stdout or []:
                # The first line is no write, but the resource as it was created.
                if seen.strip():
                    shown.append((time.time(), int(seen)))
                if seen == b"300\n":
                    watch.terminate()
    with psycopg.connect(database_url()) as connection:
        query = "SELECT extract(epoch FROM ended_at)::float8 FROM runs WHERE namespace = 'delay' ORDER BY ended_at"
        ends = [ended for (ended,) in connection.execute(query)]
    delays = sorted(next(at for at, count in shown if count > index) - ended for index, ended in enumerate(ends))
    writes = (len(shown) - 1) / (shown[-1][0] - shown[0][0])
    show("From a result to its status", f"{delays[296]:.2f} s at the 99th percentile; {writes:.2f} writes/s")


def operator_metric(name: str) -> float:
    host = kubectl(*SYSTEM, "get", "service/evalyard", "-o", "jsonpath={.spec.clusterIP}")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    lines = direct.open(f"http://{host}:8080/metrics").read().decode().splitlines()
    return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(name))


def operator_memory() -> str:
    selector = "--selector=app.kubernetes.io/component=operator"
    pod = kubectl(*SYSTEM, "get", "pods", selector, "-o", "jsonpath={.items[0].metadata.name}")
    search = f"grep -lzx HOSTNAME={pod} /proc/[0-9]*/environ 2>/dev/null"
    process = Path(subprocess.getoutput(search).split()[0]).parent
    status = (process / "status").read_text()
    peak, program = (int(status.split(f"{field}:")[1].split()[0]) / 1024 for field in ("VmHWM", "RssFile"))
    return f"{peak:.0f} MB at its peak; the program's own file takes {program:.0f} MB"


def crowded(folder: Path) -> None:
    with model(0, NODE) as url:
        kubectl("create", "namespace", "crowded")
        batches = [resource("EvalBatch", f"b{index}", team="t", dataset={"tasks": sums(9)}) for index in range(1000)]
        manifest = folder / "crowd.json"
        manifest.write_text(listing([team("t", url), *batches]))
        # Far quicker than 9,000 Jobs. The operator then adopts the results.
        measure(EVALYARD, "run", "-f", manifest, "-n", "crowded", "--database-url", database_url())
        kubectl("-n", "crowded", "create", "-f", str(manifest))
        while operator_metric('evalyard_batch_passed_runs{namespace="crowded"') < 9000:
            time.sleep(2)

        def versions() -> Json:
            items = json.loads(kubectl("-n", "crowded", "get", "evalbatches", "-o", "json"))["items"]
            return {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in items}

        before, resting = versions(), transactions_in(30)
        finish("crowded", [pooled_batch("crowded", folder, 10)], "EvalBatch")
        assert operator_metric('evalyard_batch_passed_runs{namespace="crowded"') == 109_000
        after = versions()
    written = sum(after[name] != version for name, version in before.items())
    show("The operator, 1,000 finished batches", f"{written} rewritten; {resting} transactions in 30 s at rest")
    show("The operator, with 100,000 runs besides", operator_memory())


def transactions_in(seconds: float) -> int:
    query = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
    with psycopg.connect(database_url(), autocommit=True) as connection:
        # A session that has gone idle reports its counts 10 s later.
        time.sleep(12)
        [(before,)] = connection.execute(query)
        time.sleep(seconds)
        [(after,)] = connection.execute(query)
    return int(after - before)
