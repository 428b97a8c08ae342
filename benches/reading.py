"""The reading commands, on a database that holds only their batches and on one that holds 10 million events."""

from pathlib import Path

import psycopg
from local import evalyard
from psycopg import sql
from workload import EVALYARD, median, model, show, write_tasks

COMMANDS = [["report", "b1000"], ["compare", "b1000", "b1000-2"], ["trace", "b1000", "s500"], ["batches"]]
COPIES = 715
TABLES = ["batches", "batch_tasks", "runs", "tries", "events", "history", "mv_batch_summary"]
# What a copy's keys become, so that they are its own.
KEYS = {
    "batch_id": "batch_id || '/' || copy",
    "name": "name || '-' || copy",
    "batch_key": "batch_key + copy * 10",
    "run_id": "run_id + copy * 10000",
    "entry_id": "entry_id + copy * 10",
}


def reading(folder: Path, database: str) -> None:
    with model(latency=0) as url:
        evalyard(write_tasks(folder, 1000), url, 64, database, times=2)

    def time_all() -> list[float]:
        return [median([EVALYARD, *command, "--database-url", database], 9).seconds * 1000 for command in COMMANDS]

    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        alone = time_all()
        for table in TABLES:
            multiply(connection, table)
        connection.execute("VACUUM ANALYZE")
        [(runs, events)] = connection.execute("SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events)")
    for command, before, after in zip(COMMANDS, alone, time_all(), strict=True):
        show(f"{command[0]}, among {runs:,} runs and {events:,} events", f"{after:.0f} ms; alone {before:.0f} ms")


def multiply(connection: psycopg.Connection, table: str) -> None:
    query = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND attgenerated = ''"
    columns = [column for (column,) in connection.execute(query, [table])]
    values = [sql.SQL(KEYS[column]) if column in KEYS else sql.Identifier(column) for column in columns]
    insert = "INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {2} FROM generate_series(1, {3}) copy, {0}"
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    connection.execute(sql.SQL(insert).format(sql.Identifier(table), names, sql.SQL(", ").join(values), COPIES))
