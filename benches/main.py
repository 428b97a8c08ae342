"""Runs one benchmark:  main.py NAME [DATABASE_URL].  `./dev bench` provides the rest."""

import sys
import tempfile
from pathlib import Path

import local
import reading
import wide

import cluster

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    match sys.argv[1:]:
        case ["throughput", database]:
            local.throughput(folder, database)
        case ["slow-model", database]:
            local.slow_model(folder, database)
        case ["reading", database]:
            reading.reading(folder, database)
        case ["wide", database, *parts]:
            wide.wide(folder, database, parts)
        case ["jobs"]:
            cluster.jobs()
        case ["operator"]:
            cluster.pooled(folder)
            cluster.status_delay()
            cluster.crowded(folder)
        case _:
            sys.exit(__doc__)
