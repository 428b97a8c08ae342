//! A grid runs once, and after that only where it changes.

use serde_json::{Value, json};

use crate::harness::{Namespace, campaign, condition, execute, sql, sums, team};

fn named_team(number: u32, prompt: &str) -> Value {
    let mut team = team(json!({}));
    team["metadata"]["name"] = format!("team-{number}").into();
    team["spec"]["agents"][0]["prompt"] = prompt.into();
    team
}

fn finished(ns: &Namespace, runs: usize) -> Value {
    // Patience is for each step, so a slow machine fails only if the grid stands still.
    let mut done = 0;
    while done < runs {
        let more = || Some(ns.runs("1", "status = 'completed'").len()).filter(|now| *now > done);
        done = ns.eventually(&format!("more than {done} of {runs} runs"), more);
    }
    ns.campaign_when("grid", "finished", |status| status["phase"] == "Completed")
}

fn batches(ns: &Namespace) -> Vec<Value> {
    ns.get("evalbatches")["items"].as_array().unwrap().clone()
}

#[test]
fn a_grid_of_seven_by_seven_finishes_and_an_edited_prompt_reruns_seven_cells() {
    let ns = Namespace::alone("grid");
    let teams: Vec<_> = (1..=7).map(|number| format!("team-{number}")).collect();
    let models: Vec<_> = (1..=7).map(|seed| json!({"alias": format!("model-{seed}"), "seed": seed})).collect();
    let grid = campaign(json!({"matrix": {"teams": teams, "models": models}, "maxActiveBatches": 14}));
    ns.apply(&grid);
    ns.campaign_when("grid", "waiting", |status| condition(status, "Reconciling")["reason"] == "WaitingForTeam");
    (1..=7).for_each(|number| ns.apply(&named_team(number, "Solve the task.")));
    let status = finished(&ns, 49 * 2);
    assert_eq!(status["cells"], json!({"total": 49, "pending": 0, "running": 0, "blocked": 0, "completed": 49}));
    assert_eq!(status["leaderboard"].as_array().unwrap().len(), 10);
    assert_eq!(condition(&status, "Ready")["status"], "True");

    ns.apply(&named_team(3, "Solve it with care."));
    finished(&ns, 56 * 2);
    let mut continued = batches(&ns);
    assert_eq!(continued.len(), 56);
    continued.retain(|batch| batch["status"]["streak"] == "PASSx2");
    assert_eq!(continued.iter().map(|batch| &batch["spec"]["team"]).collect::<Vec<_>>(), [&json!("team-3"); 7]);
    assert_eq!(ns.served()["calls"], 56 * 2 * 2);
    assert_eq!(ns.get("evalcampaign/grid")["metadata"]["generation"], 1);
}

#[test]
fn a_new_round_or_new_tasks_run_again_and_a_restored_campaign_spends_nothing() {
    let ns = Namespace::new("rounds");
    let tasks = |count| {
        let lines: Vec<_> = sums(count).iter().map(Value::to_string).collect();
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sums"}, "data": {"t.jsonl": lines.join("\n")}})
    };
    let grid = campaign(json!({
        "template": {"dataset": {"configMap": {"name": "sums", "key": "t.jsonl"}}, "execution": {"mode": "Pooled"}},
        "schedule": {"cron": "0 0 29 2 *", "timeZone": "Asia/Seoul"},
        "budget": {"tokens": 1_000_000},
        "revisionHistoryLimit": 0,
    }));
    for manifest in [&tasks(1), &team(json!({})), &grid] {
        ns.apply(manifest);
    }
    assert!(finished(&ns, 1)["nextRound"].as_str().unwrap().ends_with("-02-28T15:00:00Z"));
    ns.apply(&tasks(2));
    finished(&ns, 3);

    // As if the operator had been away for three of its times.
    let away =
        format!("UPDATE campaigns SET settled_until = now() - interval '12 years' WHERE namespace = '{}'", ns.name);
    execute(&away);
    let round = finished(&ns, 5)["round"].take();
    assert!(round.is_string());
    let only_cell = || ns.eventually("old cells to go", || <[Value; 1]>::try_from(batches(&ns)).ok());
    let [before] = only_cell();
    assert_eq!(before["status"]["streak"], "PASSx3");

    ns.kubectl(&["delete", "evalcampaign", "grid", "--cascade=foreground"]);
    ns.apply(&grid);
    assert_eq!(finished(&ns, 5)["round"], round);
    let [after] = only_cell();
    assert_eq!(
        (&after["metadata"]["name"], &after["status"]["streak"]),
        (&before["metadata"]["name"], &json!("PASSx3"))
    );
    assert_eq!(ns.served()["calls"], 10);
    assert_eq!(sql(&format!("SELECT 1 FROM history WHERE namespace = '{}'", ns.name)).len(), 3);
}

#[test]
fn a_spent_budget_blocks_the_campaign_until_it_is_raised() {
    let ns = Namespace::new("campaign-budget");
    let matrix = json!({"teams": ["solver"], "models": [{"alias": "a"}, {"alias": "b"}]});
    let within = |tokens| campaign(json!({"matrix": matrix, "maxActiveBatches": 1, "budget": {"tokens": tokens}}));
    ns.apply(&team(json!({})));
    ns.apply(&within(1));
    let status = ns.campaign_when("grid", "blocked", |status| status["phase"] == "Blocked");
    assert_eq!(condition(&status, "Stalled")["reason"], "BudgetExhausted");
    assert_eq!(batches(&ns).len(), 1);
    ns.apply(&within(1_000_000));
    assert_eq!(finished(&ns, 4)["cells"]["completed"], 2);
}
