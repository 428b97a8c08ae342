"""Reading a large batch and a long trace: the command line, exports, the viewer and SQL."""

import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

from workload import sums

from .teams import teams
from .trial import Trial, prose
from .viewer import page

TASKS = 2000
RUNS = f"{TASKS:,} runs"
DOCS = Path(__file__).parents[2] / "docs" / "database.md"


def results(trial: Trial) -> None:
    total = TASKS * trial.scale
    trial.write_lines("sums.jsonl", (task | {"level": str(index % 7)} for index, task in enumerate(sums(total))))
    passed = {}
    # The queries in the docs name the batch `sums`.
    for name, accuracy in [("sums", 0.7), ("better", 0.8)]:
        team = {"model": trial.model(accuracy=accuracy), "agents": [{"name": "solver", "tools": ["calculator"]}]}
        manifest = trial.manifest(name, team, dataset={"path": "sums.jsonl"}, execution={"parallelism": 64})
        status = trial.json(f"run: {TASKS:,} tasks, {accuracy:.0%} right", "run", "-f", manifest)["items"][0]["status"]
        assert status["completed"] == total, status
        passed[name] = status["passed"]
    failed = total - passed["sums"]
    commands(trial, total, failed, fixed=passed["better"] - passed["sums"])
    pages(trial, total)
    queries(trial, total, failed)
    exports(trial, total, failed)
    long_trace(trial)


def commands(trial: Trial, total: int, failed: int, fixed: int) -> None:
    report = trial.json(f"report --by: {RUNS}", "report", "sums", "--by", "level")
    assert (report["passed"], len(report["strata"])) == (total - failed, 7), report
    assert "</html>" in trial.evalyard(f"report -o html: {RUNS}", "report", "sums", "-ohtml")
    assert len(trial.json(f"compare: {RUNS}", "compare", "sums", "better")["candidates"][0]["moved"]) == fixed
    assert len(trial.json(f"failures: {RUNS}", "failures", "sums")["runs"]) == failed
    assert len(trial.json(f"trace: among {RUNS}", "trace", "sums", "s7")["events"]) == 5
    assert len(trial.json(f"grounding: {RUNS}", "grounding", "sums")["runs"]) == total
    assert trial.json(f"rescore: {RUNS}", "rescore", "sums", "--scorer", "Numeric")["passed"] == total - failed


def pages(trial: Trial, total: int) -> None:
    for path, expected in [
        ("/", "better"),
        ("/batch?id=sums", "task=s0"),
        ("/batch/failures?id=sums", "wrong"),
        ("/batch/breakdown?id=sums&by=level", "calculator"),
        ("/batch/search?id=sums&q=absent", "absent"),
        (f"/run?batch=sums&task=s{total - 1}", "I worked out"),
        ("/compare?baseline=sums&candidate=better", "/compare/task"),
        ("/compare/task?baseline=sums&candidate=better&task=s7", "better"),
        ("/history", "better"),
    ]:
        page(trial, RUNS, path, expected)


def queries(trial: Trial, total: int, failed: int) -> None:
    examples = re.findall(r"```sql\n(.*?)```", DOCS.read_text(), re.DOTALL)
    expected = {"wrong answers": failed, "traces": 5 * total, "rates": 2, "kinds": 2}
    for (name, count), query in zip(expected.items(), examples, strict=True):
        with trial.timing(f"SQL, {name}: {RUNS}"):
            rows = trial.connection.execute(query).rowcount
        assert rows == count, (query, rows)


def exports(trial: Trial, total: int, failed: int) -> None:
    def export(*flags: str) -> str:
        return trial.evalyard(f"export {' '.join(flags)}: {RUNS}", "export", "sums", *flags)

    def records(table: str) -> int:
        return sum(1 for _ in csv.reader(io.StringIO(table))) - 1

    plain, everything = export("-o", "jsonl"), export("--all")
    assert plain.count("\n") == records(export("-o", "csv")) == export("-o", "gaia").count("\n") == total
    assert export("--events").count("\n") == records(export("--events", "-o", "csv")) == 5 * total
    assert len(ElementTree.fromstring(export("-o", "junit")).findall(".//failure")) == failed
    assert len(json.loads(export("-o", "hotpotqa"))["answer"]) == total
    for name, text in [("plain", plain), ("all", everything)]:
        path = trial.write(f"{name}.jsonl", text)
        [batch] = trial.json(f"import, {name}: {RUNS}", "import", path, "-n", name)["batches"]
        assert (batch["new"], batch["completed"], batch["passed"]) == (True, total, total - failed), batch


def long_trace(trial: Trial) -> None:
    length, answer, what = 20 * trial.scale, prose(5000) + "end", "20 messages of 5 kB"
    team = teams(trial, length, answer=answer)["RoundRobin"]
    batch = trial.run(f"run: {what}", team, [{"id": "t", "question": "Talk.", "answer": answer}])
    assert trial.evalyard(f"trace: {what}", "trace", batch, "t").count("FINAL ANSWER: Step") == length - 1
    assert len(trial.json(f"grounding: {what}", "grounding", batch)["runs"]) == 1
    page(trial, what, f"/run?batch={batch}&task=t", "Step 7")
