"""Every feature at one size and at ten times that size. Each result is checked, so that no failure is timed."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from workload import show

from . import campaigns, datasets, results, scorers, teams, tools
from .trial import Cost, Trial, served, trial

PARTS: dict[str, Callable[[Trial], None]] = {
    "datasets": datasets.datasets,
    "scorers": scorers.scorers,
    "topologies": teams.topologies,
    "conversations": teams.conversations,
    "tools": tools.tools,
    "results": results.results,
    "campaigns": campaigns.campaigns,
}


def wide(folder: Path, server: str, parts: Sequence[str]) -> None:
    """Runs the parts that are named, or else all."""
    if not set(parts) <= set(PARTS):
        sys.exit(f"the parts are {', '.join(PARTS)}")
    # The current context would choose the namespace.
    os.environ["KUBECONFIG"] = os.devnull
    heading = f"{'s':>8}{'MB':>6}{'CPU s':>7}{'DB CPU':>7}"
    show("", f"{'At the size given':>28}   {'At ten times that':>28}")
    show("", f"{heading}   {heading}")
    with served("scripted-model") as (_, address):
        for part in parts or PARTS:
            costs = []
            for scale in (1, 10):
                with trial(folder / f"{part}{scale}", server, f"{address}/v1", scale) as each:
                    PARTS[part](each)
                costs.append(each.costs)
            for what in costs[0]:
                show(what, "   ".join(figures(at_size[what]) for at_size in costs))


def figures(cost: Cost) -> str:
    memory = "-" if cost.megabytes is None else f"{cost.megabytes:.0f}"
    return f"{cost.seconds:8.3f}{memory:>6}{cost.cpu:7.2f}{cost.database_cpu:7.2f}"
