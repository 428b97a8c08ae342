"""`load` and `check` on each format."""

import csv
import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
from workload import Json, sums

from .trial import Trial, prose

# YAML files end at 16 MiB, which ten times this nearly fills.
TASKS = 5000


def datasets(trial: Trial) -> None:
    count = TASKS * trial.scale
    team = {"model": trial.model(), "agents": [{"name": "solver"}]}
    for kind in ["jsonl", "json", "yaml", "csv", "tsv", "parquet", "jsonl.gz"]:
        # Tasks that are stored already would not be written again.
        more = {"family": kind, "notes": prose(120)}
        path = trial.folder / f"tasks.{kind}"
        write(path, [task | more | {"level": str(index % 3)} for index, task in enumerate(sums(count))])
        loaded = trial.json(f"load: {TASKS:,} tasks, {kind}", "load", path, "--name", kind)
        assert (loaded["tasks"], loaded["withoutAnswer"]) == (count, 0), loaded
        manifest = trial.manifest("check", team, dataset={"path": path.name})
        checked = trial.json(f"check: {TASKS:,} tasks, {kind}", "check", "-f", manifest)
        assert checked["batches"][0]["gradable"] == count, checked

    manifest = trial.manifest("inline", team, dataset={"tasks": sums(1000 * trial.scale)})
    checked = trial.json("check: 1,000 tasks in the manifest", "check", "-f", manifest)
    assert checked["batches"][0]["gradable"] == 1000 * trial.scale, checked

    tasks = [task | {"file_name": f"{task['id']}.txt"} for task in sums(200 * trial.scale)]
    for task in tasks:
        trial.write(task["file_name"], task["id"] + prose(10_000))
    path = trial.write_lines("attached.jsonl", tasks)
    loaded = trial.json("load: 200 tasks with an attachment each", "load", path, "--name", "attached")
    assert loaded["files"] == len(tasks), loaded


def write(path: Path, tasks: list[Json]) -> None:
    match path.suffix:
        case ".jsonl" | ".gz":
            lines = "".join(json.dumps(task) + "\n" for task in tasks).encode()
            path.write_bytes(gzip.compress(lines, 1) if path.suffix == ".gz" else lines)
        case ".json":
            path.write_text(json.dumps(tasks, indent=2))
        case ".yaml":
            entries = ("\n  ".join(f"{key}: {json.dumps(value)}" for key, value in task.items()) for task in tasks)
            path.write_text("".join(f"- {entry}\n" for entry in entries))
        case ".csv" | ".tsv":
            with path.open("w", newline="") as file:
                table = csv.DictWriter(file, list(tasks[0]), delimiter="," if path.suffix == ".csv" else "\t")
                table.writeheader()
                table.writerows(tasks)
        case ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(tasks), path)
