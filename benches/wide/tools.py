"""Large tool results, a corpus to search, and the start of the sandbox."""

from typing import Any

from workload import Json, sums

from .scorers import items
from .trial import Trial, prose


def tools(trial: Trial) -> None:
    def call(what: str, tool: Json, arguments: Json, tasks: list[Json], **dataset: Any) -> str:
        model = trial.model(calls=[{"name": tool["name"], "arguments": arguments}], answer="done")
        team = {"model": model, "agents": [{"name": "solver", "tools": [tool["name"]]}], "tools": [tool]}
        batch = trial.run(what, team, [task | {"answer": "done"} for task in tasks], **dataset)
        assert trial.events(batch, "tool_result") == len(tasks), what
        return batch

    size = 100_000 * trial.scale
    text, database = trial.write("long.txt", prose(size)), items(trial.folder / "items.db", size // 50)
    tasks = [task | {"file_name": text.name, "db": database.name} for task in sums(32)]
    own = {"name": "own", "description": "Prints.", "program": {"command": ["cat", text.name]}}
    large: list[tuple[str, Json, Json]] = [
        ("read_file", {"name": "read_file"}, {"name": text.name}),
        ("sql", {"name": "sql"}, {"query": "SELECT * FROM items"}),
        ("bash", {"name": "bash"}, {"command": f"cat {text.name}"}),
        ("a command tool", own, {}),
    ]
    for name, tool, arguments in large:
        what = f"run {name}: results of 100 kB, 32 tasks"
        batch = call(what, tool | {"maxOutputBytes": 2 * size}, arguments, tasks, fields={"database": "db"})
        # The trace cuts a result, so only the scripted model's count, at four bytes a token, shows that it came whole.
        [(tokens,)] = trial.connection.execute("SELECT min(input_tokens) FROM runs WHERE batch_id = %s", [batch])
        assert tokens * 4 >= size, (what, tokens)

    passages = ({"title": f"Page {n}", "text": f"Topic{n} {prose(500)}"} for n in range(2000 * trial.scale))
    corpus = trial.write_lines("corpus.jsonl", passages).name
    search, query = {"name": "search_documents"}, {"query": "topic7 ledger"}
    call("run search_documents: 2,000 documents, 32 tasks", search, query, sums(32), corpus=corpus)
    documents = [task | {"documents": [f"Topic7 {task['id']}"]} for task in sums(32)]
    call("run search_documents: the same, and a task's own", search, query, documents, corpus=corpus)

    call("run bash: 20 sandbox starts", {"name": "bash"}, {"command": "echo 1"}, sums(20 * trial.scale))
    call("run python: 20 sandbox starts", {"name": "python"}, {"code": "print(1)"}, sums(20 * trial.scale))
