"""A campaign of 49 cells, or of 490."""

from workload import listing, resource, sums

from .trial import Trial
from .viewer import page

SELECTED = 5


def campaigns(trial: Trial) -> None:
    names = [f"t{n}" for n in range(7)]
    teams = [resource("EvalTeam", name, model=trial.model(), agents=[{"name": name}]) for name in names]
    selections = [{"name": f"s{seed}", "limit": SELECTED, "seed": seed} for seed in range(trial.scale)]
    matrix = {"teams": names, "models": [{"name": f"m{n}"} for n in range(7)], "selections": selections}
    # Far more tasks than a cell selects, which shows any work that each cell does on the whole dataset.
    template = {"dataset": {"name": "sums", "path": trial.write_lines("sums.jsonl", sums(1000)).name}}
    campaign = resource("EvalCampaign", "grid", template=template, matrix=matrix)
    manifest, cells = trial.write("campaign.json", listing([*teams, campaign])), 49 * trial.scale

    checked = trial.json("check: 49 cells", "check", "-f", manifest)
    assert [batch["runs"] for batch in checked["batches"]] == [SELECTED] * cells
    for what in ["run: 49 cells of 5 tasks in 1,000", "run: the same, with nothing left to do"]:
        *batches, _ = trial.json(what, "run", "-f", manifest)["items"]
        assert [batch["status"]["passed"] for batch in batches] == [SELECTED] * cells
    assert len(trial.json("report: 49 cells", "report", "grid")["cells"]) == cells
    assert trial.evalyard("batches: 49 cells", "batches", "-ocsv").count("\n") == cells + 1
    assert trial.evalyard("history: 49 cells", "history", "-ocsv").count("\n") == cells + 1
    for path in ["/", "/campaigns?name=grid", "/history"]:
        page(trial, "49 cells", path, "m6")
