//! Running again: nothing is paid for twice, and no number mixes two experiments.

use std::sync::Mutex;

use evalyard::{
    api::{Block, EvalBatch, EvalTeamSpec},
    batch::{Environment, Hold, prepare, stored_dataset},
    store::{BatchRecord, DatasetVersion, Store},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::harness::{Project, Ran, batch, pick, script, sum};

#[tokio::test]
async fn a_batch_that_is_interrupted_twice_pays_for_no_completed_run_again() {
    let project = Project::new().await;
    let team = project.team(script(json!({"latencyMs": 150})));
    let resources = |at_once| [team.clone(), batch("sums", 100, json!({"execution": {"parallelism": at_once}}))];
    project.declare(&resources(1));
    project.store().await;
    for _ in 0..2 {
        let count = "SELECT count(*) FROM runs WHERE status = 'completed'";
        let before = project.sql(count).await[0][0].clone();
        let command = project.command(&["run", "-f", "eval.json"]).spawn().unwrap();
        project.until(&format!("SELECT ({count}) > {before} + 1")).await;
        kill(Pid::from_raw(command.id().unwrap() as i32), Signal::SIGINT).unwrap();
        Ran::from(command.wait_with_output().await.unwrap()).assert_fails_saying(&["Stopped", "evalyard run -f"]);
        assert_eq!(project.sql("SELECT count(*) FROM runs WHERE status = 'running'").await, json!([[0]]));
    }
    let done = project.sql("SELECT question FROM runs JOIN tasks USING (task_id) WHERE status = 'completed'").await;
    let before = project.served().await;

    let status = project.run(&resources(50)).await.status();
    let after = project.served().await;
    for question in done.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap()) {
        assert_eq!(after["questions"][question].as_u64().unwrap(), before["questions"][question]);
    }
    let spent = after["inputTokens"].as_u64().unwrap() + after["outputTokens"].as_u64().unwrap();
    assert_eq!(status["passed"], 100);
    assert_eq!(pick(&status["tokens"], &["total", "incomplete"]), json!([spent, false]));
    assert_eq!(project.sql("SELECT sum(total_tokens + overhead_tokens) FROM runs").await, json!([[spent]]));
}

#[tokio::test]
async fn a_finished_batch_spends_only_on_added_attempts() {
    let project = Project::new().await;
    for (attempts, calls) in [(1, 8), (1, 8), (3, 24)] {
        let status =
            project.run(&[project.team(json!({})), batch("sums", 4, json!({"attempts": attempts}))]).await.status();
        assert_eq!(pick(&status, &["batchId", "completed", "streak"]), json!(["sums", 4 * attempts, "PASSx1"]));
        assert_eq!(project.served().await["calls"], calls);
    }
}

#[tokio::test]
async fn an_edit_starts_the_next_revision_and_compares_it_with_the_last() {
    let project = Project::new().await;
    project.run(&[project.team(json!({})), batch("sums", 20, json!({}))]).await.ok();
    project.declare(&[project.team(script(json!({"accuracy": 0.0}))), batch("sums", 20, json!({}))]);
    let ran = project.evalyard(&["run", "-f", "eval.json"]).await;
    assert!(ran.ok().contains("Since sums: -1.000 on 20 tasks (0 fixed, 20 broken"), "{ran:#?}");

    for (flags, batch_id) in [(&[][..], "sums-2"), (&["--fresh"], "sums-3"), (&[], "sums-3")] {
        let ran = project.evalyard(&[&["run", "-f", "eval.json", "-ojson"], flags].concat()).await;
        assert_eq!(pick(&ran.status(), &["batchId", "verdict"]), json!([batch_id, "HARD-FAIL"]));
    }
}

#[tokio::test]
async fn an_explicit_id_refuses_other_conditions_but_not_other_settings() {
    let project = Project::new().await;
    let run = async |team| project.run(&[project.team(team), batch("sums", 2, json!({"batchId": "v 1"}))]).await;
    run(json!({})).await.ok();
    run(json!({"model": {"requestTimeout": "1m"}, "termination": {"maxMessages": 20}})).await.ok();
    run(json!({"model": {"temperature": 0.5}})).await.assert_fails_saying(&["ConditionsChanged", "temperature"]);
    assert_eq!(project.served().await["calls"], 4);
}

#[tokio::test]
async fn a_batch_that_never_got_an_answer_is_mended_in_place() {
    let project = Project::new().await;
    let sums = || batch("sums", 2, json!({"batchId": "v1", "execution": {"retries": 0}}));
    assert_eq!(project.run(&[project.team(script(json!({"failOn": "What"}))), sums()]).await.status()["crashed"], 2);
    assert_eq!(project.run(&[project.team(json!({})), sums()]).await.status()["passed"], 2);
    assert_eq!(project.sql("SELECT count(*) FROM tries").await, json!([[2]]));
}

#[tokio::test]
async fn two_commands_share_one_batch_within_its_parallelism() {
    let project = Project::new().await;
    let sums = |suspend| batch("sums", 30, json!({"suspend": suspend, "execution": {"parallelism": 3}}));
    let team = project.team(script(json!({"latencyMs": 30})));
    assert_eq!(project.run(&[team.clone(), sums(true)]).await.status()["phase"], "Suspended");
    assert!(project.served().await.is_null());

    project.declare(&[team, sums(false)]);
    let run = || project.evalyard(&["run", "-f", "eval.json", "-ojson"]);
    let (first, second) = tokio::join!(run(), run());
    assert_eq!([&first.status()["passed"], &second.status()["passed"]], [30, 30]);
    assert_eq!(pick(&project.served().await, &["calls", "peakInFlight"]), json!([60, 3]));
}

#[tokio::test]
async fn the_command_to_go_on_with_keeps_the_namespace_and_the_database() {
    let project = Project::new().await;
    project.declare(&[project.team(json!({})), batch("sums", 1, json!({"suspend": true}))]);
    let mut command =
        project.command(&["run", "-f", "eval.json", "-n", "lab", "--database-url", &project.database_url]);
    let ran = Ran::of(command.env_remove("EVALYARD_DATABASE_URL")).await;
    assert!(ran.stderr.contains("run -f eval.json -n lab --database-url <the same>\n"), "{ran:#?}");
}

#[tokio::test]
async fn a_nul_in_a_prompt_is_no_change_of_conditions() {
    let project = Project::new().await;
    let resources = [project.team(json!({"agents": [{"name": "a", "prompt": "a\0b"}]})), batch("sums", 1, json!({}))];
    for _ in 0..2 {
        assert_eq!(pick(&project.run(&resources).await.status(), &["batchId", "completed"]), json!(["sums", 1]));
    }
}

#[tokio::test]
async fn an_unscored_batch_has_no_count_of_passes() {
    let project = Project::new().await;
    let unscored = batch("sums", 2, json!({"scoring": {"scorer": "None"}}));
    let status = project.run(&[project.team(json!({})), unscored]).await.status();
    assert_eq!(pick(&status, &["completed", "passed"]), json!([2, null]));
    assert_eq!(project.sql("SELECT passed FROM mv_batch_summary").await, json!([[null]]));
    assert_eq!(
        pick(&project.evalyard(&["batches", "-ojson"]).await.json()[0], &["completed", "passed"]),
        json!([2, null])
    );
}

/// Prepares a batch again and again, as the operator does.
struct Passes(EvalBatch, EvalTeamSpec, Mutex<Option<(String, Block)>>);

impl Environment for Passes {
    fn owner(&self) -> String {
        "uid".into()
    }

    fn living_owner(&self, _: &str, _: &BatchRecord) -> Option<String> {
        None
    }

    fn team(&self) -> Result<EvalTeamSpec, Hold> {
        Ok(self.1.clone())
    }

    async fn dataset(&self, store: &Store) -> Result<DatasetVersion, Hold> {
        stored_dataset(store, &self.0).await
    }

    fn refusal(&self, inputs: &str) -> Option<Block> {
        self.2.lock().unwrap().clone().filter(|(refused, _)| refused == inputs).map(|(_, refusal)| refusal)
    }

    fn remember_refusal(&self, inputs: String, refusal: &Block) {
        *self.2.lock().unwrap() = Some((inputs, refusal.clone()));
    }
}

#[tokio::test]
async fn a_refused_selection_is_not_read_again_until_the_dataset_changes() {
    let project = Project::new().await;
    let load = async |n| {
        project.write("tasks.jsonl", sum(n).to_string());
        project.evalyard(&["load", "tasks.jsonl", "--name", "sums", "-n", "default"]).await.ok();
    };
    let store = project.store().await;
    let mut sums = batch("sums", 0, json!({"dataset": {"tasks": null}, "select": {"ids": ["t2"]}}));
    sums["metadata"]["namespace"] = "default".into();
    let team = serde_json::from_value(project.team(json!({}))["spec"].take()).unwrap();
    let passes = Passes(serde_json::from_value(sums).unwrap(), team, Mutex::default());

    load(1).await;
    for _ in 0..2 {
        let refusal = prepare(&store, &passes.0, &passes).await.unwrap_err();
        assert!(refusal.to_string().contains("no task has the id"), "{refusal}");
        // Only a pass that read the tasks again would notice.
        project.execute("UPDATE tasks SET task_id = 't2'").await;
    }
    load(2).await;
    prepare(&store, &passes.0, &passes).await.unwrap();
}
