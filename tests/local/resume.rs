//! Running again: nothing is paid for twice, and no number mixes two experiments.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::harness::{Project, Ran, batch, pick, script};

#[tokio::test]
async fn a_batch_that_is_interrupted_twice_pays_for_no_completed_run_again() {
    let project = Project::new().await;
    let resources =
        [project.team(script(json!({"latencyMs": 150}))), batch("sums", 10, json!({"execution": {"parallelism": 1}}))];
    project.declare(&resources);
    for completed in [3, 5] {
        let command = project.command(&["run", "-f", "eval.json"]).spawn().unwrap();
        project.until(&format!("SELECT count(*) >= {completed} FROM runs WHERE status = 'completed'")).await;
        kill(Pid::from_raw(command.id().unwrap() as i32), Signal::SIGINT).unwrap();
        Ran::from(command.wait_with_output().await.unwrap()).assert_fails_saying(&["Stopped", "evalyard run -f"]);
        assert_eq!(project.sql("SELECT count(*) FROM runs WHERE status = 'running'").await, json!([[0]]));
    }
    let done = project.sql("SELECT question FROM runs JOIN tasks USING (task_id) WHERE status = 'completed'").await;
    let before = project.served().await;

    let status = project.run(&resources).await.status();
    let after = project.served().await;
    for question in done.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap()) {
        assert_eq!(after["questions"][question].as_u64().unwrap(), before["questions"][question]);
    }
    let spent = after["inputTokens"].as_u64().unwrap() + after["outputTokens"].as_u64().unwrap();
    assert_eq!(status["passed"], 10);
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
