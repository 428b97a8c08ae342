//! `evalyard run`, `check` and `report` on a campaign.

use serde_json::{Value, json};

use crate::harness::{Project, merged, pick, resource, sum};

/// Teams `solver` and `other` on two settings of the model, with four sums from a file. `spec` is merged in.
fn grid(project: &Project, prompt: &str, spec: Value) -> Vec<Value> {
    let mut other = project.team(json!({"agents": [{"name": "solver", "prompt": prompt, "tools": ["calculator"]}]}));
    other["metadata"]["name"] = "other".into();
    let models = json!([{"alias": "good"}, {"alias": "bad", "extraBody": {"script": {"accuracy": 0}}}]);
    let template = json!({"dataset": {"path": "sums.jsonl"}});
    let base = json!({"template": template, "matrix": {"teams": ["solver", "other"], "models": models}});
    vec![project.team(json!({})), other, resource("EvalCampaign", "grid", merged(base, spec))]
}

async fn project() -> Project {
    let project = Project::new().await;
    write_sums(&project, 4);
    project
}

fn write_sums(project: &Project, count: u32) {
    project.write("sums.jsonl", (1..=count).map(|n| sum(n).to_string() + "\n").collect::<String>());
}

async fn runs(project: &Project) -> Value {
    project.sql("SELECT count(*) FROM runs").await[0][0].take()
}

#[tokio::test]
async fn only_what_changed_runs_again_and_is_compared_with_its_previous_revision() {
    let project = project().await;
    let spec = || json!({"baseline": {"previousRevision": true}});
    let first = project.run(&grid(&project, "One.", spec())).await;
    first.ok();
    assert_eq!(
        pick(&first.status(), &["phase", "tokens"]),
        json!(["Completed", project.sql("SELECT sum(total_tokens) FROM runs").await[0][0]])
    );
    assert_eq!(pick(&first.status()["leaderboard"][0], &["model", "completed", "crashed"]), json!(["good", 4, 0]));

    for prompt in ["One.", "Two.", "One.", "Two."] {
        project.run(&grid(&project, prompt, spec())).await.ok();
    }
    assert_eq!(runs(&project).await, 16 + 8);
    let compared =
        "SELECT c.team, c.model, c.model = earlier.model FROM history h JOIN campaign_cells c USING (batch_id)
                    JOIN campaign_cells earlier ON earlier.batch_id = h.baseline_batch_id ORDER BY 2";
    assert_eq!(project.sql(compared).await, json!([["other", "bad", true], ["other", "good", true]]));

    write_sums(&project, 1);
    project.run(&grid(&project, "Two.", spec())).await.ok();
    project.evalyard(&["run", "-f", "eval.json", "--fresh"]).await.ok();
    project.evalyard(&["run", "-f", "eval.json"]).await.ok();
    assert_eq!(runs(&project).await, 24 + 4 + 4);
}

#[tokio::test]
async fn one_budget_stops_the_whole_grid_and_raising_it_finishes_it() {
    let project = project().await;
    let within = |tokens| json!({"budget": {"tokens": tokens}, "template": {"execution": {"parallelism": 1}}});
    let stopped = project.run(&grid(&project, "One.", within(1))).await;
    stopped.assert_fails_saying(&["BudgetExhausted"]);
    assert_eq!(stopped.status()["phase"], "Blocked");
    assert_eq!(project.served().await["calls"], 1);
    assert_eq!(project.run(&grid(&project, "One.", within(1_000_000))).await.status()["cells"]["completed"], 4);
}

#[tokio::test]
async fn the_report_has_every_cell_with_its_interval_and_cost() {
    let project = project().await;
    let priced = json!({"template": {"model": {"price": {"inputPerMillion": 100, "outputPerMillion": 100}}}});
    project.run(&grid(&project, "One.", priced)).await.ok();
    let report = project.evalyard(&["report", "grid", "-o", "json"]).await.json();
    let cells = report["cells"].as_array().unwrap();
    let rates: Vec<_> = cells.iter().map(|cell| pick(cell, &["team", "model", "passAt1"])).collect();
    assert_eq!(
        json!(rates),
        json!([["solver", "good", 1.0], ["solver", "bad", 0.0], ["other", "good", 1.0], ["other", "bad", 0.0]])
    );
    assert!(cells.iter().all(|cell| cell["interval"]["high"].is_number() && cell["costUsd"].as_f64() > Some(0.0)));
    assert!(project.evalyard(&["report", "grid"]).await.ok().contains("1.000 (0."));

    // As when the command is still at work, or was killed.
    project.execute("DELETE FROM mv_batch_summary").await;
    let recounted = project.evalyard(&["report", "grid", "-o", "json"]).await.json();
    let figures = ["completed", "passAt1", "interval", "tokens"];
    assert_eq!(pick(&recounted["cells"][3], &figures), pick(&cells[3], &figures));
}

#[tokio::test]
async fn moved_tasks_rerun_nothing_and_new_tasks_start_afresh() {
    let project = project().await;
    let from = |path: &str| {
        let matrix = json!({"teams": ["solver"], "models": [{"alias": "good"}]});
        let spec =
            json!({"matrix": matrix, "baseline": {"previousRevision": true}, "template": {"dataset": {"path": path}}});
        grid(&project, "One.", spec)
    };
    project.run(&from("sums.jsonl")).await.ok();
    std::fs::rename(project.path("sums.jsonl"), project.path("moved.jsonl")).unwrap();
    project.run(&from("moved.jsonl")).await.ok();
    assert_eq!(runs(&project).await, 4);

    project.write("moved.jsonl", sum(9).to_string());
    assert_eq!(project.run(&from("moved.jsonl")).await.status()["leaderboard"][0]["streak"], "PASSx2");
}

#[tokio::test]
async fn check_lists_every_cell_and_calls_no_model() {
    let project = project().await;
    project.declare(&grid(&project, "One.", json!({})));
    let checked = project.evalyard(&["check", "-f", "eval.json", "-o", "json"]).await.json();
    assert_eq!((&checked["ok"], checked["batches"].as_array().unwrap().len()), (&json!(true), 4));
    assert!(project.evalyard(&["check", "-f", "eval.json"]).await.ok().contains("In all: 4 batches, 16 runs"));
    project.declare(&grid(&project, "One.", json!({"budget": {"usd": 5}})));
    project.evalyard(&["check", "-f", "eval.json"]).await.assert_fails_saying(&["has no price"]);
    assert_eq!(project.served().await, Value::Null);
}

#[tokio::test]
async fn a_schedule_needs_a_budget_and_a_template_names_no_team() {
    let project = project().await;
    for (spec, phrase) in [
        (json!({"schedule": {"cron": "@daily"}, "budget": {}}), "set spec.budget"),
        (json!({"schedule": {"cron": "often"}, "budget": {"tokens": 9}}), "five fields"),
        (json!({"template": {"team": "solver"}}), "template.team: unknown field"),
        (json!({"matrix": {"teams": ["solver", "nobody"]}}), "no EvalTeam \"nobody\""),
    ] {
        project.run(&grid(&project, "One.", spec)).await.assert_fails_saying(&[phrase]);
    }
    assert_eq!(project.served().await, Value::Null);
}

#[tokio::test]
async fn batches_of_one_command_share_tasks_only_if_all_that_decides_them_is_the_same() {
    let project = project().await;
    std::fs::create_dir(project.path("more")).unwrap();
    project.write("more/sums.jsonl", sum(1).to_string());
    let batch = |name, spec| {
        resource("EvalBatch", name, merged(json!({"team": "solver", "dataset": {"path": "sums.jsonl"}}), spec))
    };
    let numeric = json!({"scorer": "Numeric"});
    project.declare(&[
        project.team(json!({})),
        batch("all", json!({})),
        batch("again", json!({})),
        batch("limited", json!({"select": {"limit": 2}})),
        batch("by-id", json!({"dataset": {"fields": {"answer": "id"}}})),
        batch("not-numbers", json!({"dataset": {"fields": {"answer": "id"}}, "scoring": numeric})),
        batch("numbers", json!({"scoring": numeric})),
    ]);
    project.write("more/eval.json", batch("elsewhere", json!({"scoring": numeric})).to_string());
    let checked = project.evalyard(&["check", "-f", "eval.json", "more/eval.json", "-o", "json"]).await.json();
    let gradable = checked["batches"].as_array().unwrap().iter().map(|batch| &batch["gradable"]);
    assert_eq!(json!(Vec::from_iter(gradable)), json!([4, 4, 2, 4, 0, 4, 1]));
}
