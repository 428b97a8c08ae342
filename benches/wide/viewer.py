"""The viewer's pages, over HTTP."""

import urllib.request
from pathlib import Path

from .trial import Trial, process_cpu, served


def page(trial: Trial, what: str, path: str, expected: str) -> None:
    """Each page has a server of its own, so that the peak of memory is that page's."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with served("ui") as (pid, address):
        before = process_cpu(pid)
        with trial.timing(f"ui {path.partition('?')[0]}: {what}") as cost, direct.open(address + path) as response:
            html = response.read().decode()
        cost.cpu = process_cpu(pid) - before
        cost.megabytes = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    assert expected in html, (path, html)
