"""`evalyard run` beside AutoGen and Inspect AI, on one PostgreSQL and one model server."""

import json
import sys
from pathlib import Path

from workload import EVALYARD, PEERS, Measured, listing, measure, median, model, resource, show, team, write_tasks


def evalyard(tasks: Path, base_url: str, parallelism: int, database: str, times: int = 3) -> Measured:
    dataset = {"name": tasks.stem, "path": tasks.name}
    batch = resource("EvalBatch", f"b{tasks.stem}", team="t", dataset=dataset, execution={"parallelism": parallelism})
    manifest = tasks.with_suffix(".json")
    manifest.write_text(listing([team("t", base_url), batch]))
    run = median([EVALYARD, "run", "-f", manifest, "--fresh", "-ojson", "--database-url", database], times)
    status = json.loads(run.output)["items"][0]["status"]
    assert status["passed"] == status["total"] == int(tasks.stem), status
    return run


def peer(name: str, tasks: Path, base_url: str, parallelism: int, *more: str) -> Measured:
    run = measure(sys.executable, PEERS / f"peer_{name}.py", tasks, base_url, str(parallelism), *more)
    assert run.output.split()[-2:] == ["pass@1", "1.0"], run.output
    return run


def throughput(folder: Path, database: str) -> None:
    one, thousand = write_tasks(folder, 1), write_tasks(folder, 1000)
    with model(latency=0) as url:
        show("One task: Evalyard", f"{evalyard(one, url, 1, database, times=9).seconds:.3f} s")
        for name, more in [("autogen", [database]), ("inspect", [])]:
            # The first start also compiles the peer's modules.
            start = min(peer(name, one, url, 1, *more).seconds for _ in range(2))
            show(f"One task: {name}", f"{start:.3f} s")
            # Less its start, so that a peer loses nothing by being given fewer tasks.
            run = peer(name, thousand, url, 64, *more)
            show(f"1,000 tasks, 64 in flight: {name}", f"{1000 / (run.seconds - start):.0f} runs/s")
        for count in (10_000, 100_000):
            run = evalyard(write_tasks(folder, count), url, 64, database, times=3 if count == 10_000 else 1)
            show(
                f"{count:,} tasks, 64 in flight: Evalyard", f"{count / run.seconds:.0f} runs/s, {run.megabytes:.0f} MB"
            )


def slow_model(folder: Path, database: str) -> None:
    tasks = write_tasks(folder, 2000)
    with model(latency=1) as url:
        for name, run in [
            ("Evalyard", evalyard(tasks, url, 1000, database)),
            ("autogen", peer("autogen", tasks, url, 1000, database)),
            ("inspect", peer("inspect", tasks, url, 1000)),
        ]:
            show(f"2,000 tasks, 1 s a call, 1,000 in flight: {name}", f"{run.seconds:.2f} s, {run.megabytes:.0f} MB")
