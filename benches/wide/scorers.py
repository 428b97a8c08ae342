"""`score` with each scorer, on many answers and on long ones."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from workload import Json

from .trial import Trial, prose

Pair = tuple[str, Any]


def placement(numbers: range) -> Pair:
    guesses = [{"room": "hall", "place": f"shelf {n}"} for n in reversed(numbers)]
    return json.dumps(guesses), [{"room": "hall", "surface": f"shelf_{n}"} for n in numbers]


# A right answer and its gold.
PAIRS: dict[str, Callable[[int], Pair]] = {
    "Exact": lambda n: (f'"Route {n}".', f"route {n}"),
    "Numeric": lambda n: (f"It comes to that. Answer: ${n:,}.00", n),
    "Choice": lambda n: (f"The answer is ({'ABCD'[n % 4]}).", "ABCD"[n % 4]),
    "Contains": lambda n: (f"We take route {n} north.", f"route {n}"),
    "Regex": lambda n: (f"We take route {n} north.", rf"(?i)\broute\s+{n}\b"),
    "Gaia": lambda n: (f"Oslo; {n}", f"oslo, {n}"),
    "HotpotQa": lambda n: (f"The Route {n}", f"route {n}"),
    "Json": lambda n: (f'It is {{"route": {n}, "via": ["Oslo"]}}', {"route": n, "via": ["oslo"]}),
    "Placement": lambda n: placement(range(n, n + 3)),
}
# These compare the whole answer, so only a long gold makes a long answer right.
WHOLE = {"Exact", "Gaia", "HotpotQa"}


def scorers(trial: Trial) -> None:
    def score(what: str, scorer: str, pairs: list[Pair], *options: str | Path) -> None:
        rows: list[Json] = [{"prediction": prediction, "gold": gold} for prediction, gold in pairs]
        path = trial.write_lines("answers.jsonl", rows)
        grades = trial.evalyard(f"score {scorer}: {what}", "score", "--scorer", scorer, *options, path)
        assert [json.loads(grade)["success"] for grade in grades.splitlines()] == [True] * len(rows), (scorer, what)

    scale, long = trial.scale, prose(100_000 * trial.scale)
    for scorer, pair in PAIRS.items():
        score("2,000 answers", scorer, [pair(n) for n in range(2000 * scale)])
    for scorer, pair in PAIRS.items():
        prediction, gold = pair(7)
        score("5 answers of 100 kB", scorer, [(long, long) if scorer in WHOLE else (f"{long}\n{prediction}", gold)] * 5)
    score("5 answers of 500 spots", "Placement", [placement(range(500 * scale))] * 5)

    def query(n: int) -> Pair:
        return f"SELECT name, id FROM items WHERE id = {n}", f"SELECT id, name FROM items WHERE id = {n}"

    small, large = items(trial.folder / "small.db", 1000), items(trial.folder / "large.db", 20_000 * scale)
    score("100 answers", "Sql", [query(n) for n in range(100 * scale)], "--database", small)
    score("100 answers, a table of 20,000 rows", "Sql", [query(n) for n in range(100)], "--database", large)
    everything = ("SELECT name, id FROM items ORDER BY name", "SELECT id, name FROM items")
    score("a result of 20,000 rows", "Sql", [everything], "--database", large)

    programs = [(f"def f():\n    return {n}", f"def test_f():\n    assert f() == {n}") for n in range(5 * scale)]
    score("5 answers", "Tests", list(programs))
    grader = trial.write("grade.sh", """read -r answer; echo '{"success": true}'""")
    score("50 answers", "Command", [("5", 5)] * 50 * scale, "--command", f"sh {grader}")
    sql_batches(trial)


def sql_batches(trial: Trial) -> None:
    """A batch finds each task's database in its dataset, which `score` does not."""
    gold = "SELECT name FROM items WHERE id = 7"
    team = {"model": trial.model(answer=gold), "agents": [{"name": "solver"}]}
    databases = [items(trial.folder / f"{n}.db", 40_000 * trial.scale + n).name for n in range(4)]
    for what, command, count in [("check Sql: 200", "check", 200), ("run Sql: 16", "run", 16)]:
        tasks = ({"id": n, "question": "Which?", "answer": gold, "db": databases[n % 4]} for n in range(count))
        dataset = {"path": trial.write_lines("sql.jsonl", tasks).name, "fields": {"database": "db"}}
        manifest = trial.manifest("sql", team, dataset=dataset, scoring={"scorer": "Sql"})
        done = trial.json(f"{what} tasks, in turn on 4 databases of 2 MB", command, "-f", manifest)
        good = done["batches"][0]["gradable"] if command == "check" else done["items"][0]["status"]["passed"]
        assert good == count, done


def items(path: Path, count: int) -> Path:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT)")
        database.executemany("INSERT INTO items VALUES (?, ?)", ((n, f"item {n:040}") for n in range(count)))
    return path
