//! A tool that fails without saying that it is gone.

use std::ops::RangeInclusive;

use axum::{Json, http::StatusCode, routing::post};
use evalyard::model::loopback::{Server, says};
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::harness::pick;

/// An agent that passes its question to the tool `add`, and answers with what that gives.
struct Setting {
    project: Project,
    team: Value,
    /// The tasks for which the tool answers 500.
    failing: Arc<Mutex<RangeInclusive<u32>>>,
    _servers: (Server, AbortOnDropHandle<std::io::Result<()>>),
}

impl Setting {
    async fn failing_for(tasks: RangeInclusive<u32>) -> Self {
        let failing = Arc::new(Mutex::new(tasks));
        let broken = failing.clone();
        let add = async move |Json(arguments): Json<Value>| {
            let task = arguments["question"].as_str().unwrap().split(' ').nth(2).unwrap().parse().unwrap();
            let works = !broken.lock().unwrap().contains(&task);
            works.then(|| (task + 1000).to_string()).ok_or(StatusCode::INTERNAL_SERVER_ERROR)
        };
        let (site, server) = serve(Router::new().route("/", post(add))).await;
        let model = Server::start(async |request: Value| {
            let last = request["messages"].as_array().unwrap().last().unwrap();
            let mut reply = says(&format!("FINAL ANSWER: {}", last["content"].as_str().unwrap()));
            if last["role"] == "user" {
                let function = json!({"name": "add", "arguments": json!({"question": last["content"]}).to_string()});
                reply.0["choices"][0]["message"] = json!({"tool_calls": [{"id": "a", "function": function}]});
            }
            reply
        });
        let (project, model) = (Project::new().await, model.await.unwrap());
        let team = project.team(json!({
            "model": {"baseUrl": model.base_url},
            "agents": [{"name": "a", "tools": ["add"]}],
            "tools": [{"name": "add", "description": "d", "http": {"endpoint": {"url": format!("http://{site}")}}}],
        }));
        Self { project, team, failing, _servers: (model, server) }
    }

    fn mend(&self) {
        *self.failing.lock().unwrap() = 0..=0;
    }

    /// One run at a time.
    async fn run(&self, tasks: u32) -> Ran {
        self.run_with(tasks, json!({})).await
    }

    async fn run_with(&self, tasks: u32, execution: Value) -> Ran {
        let spec = json!({"execution": merged(json!({"parallelism": 1}), execution)});
        self.project.run(&[self.team.clone(), batch("sums", tasks, spec)]).await
    }

    async fn tries(&self) -> Value {
        self.project.sql("SELECT outcome, count(*) FROM tries GROUP BY 1 ORDER BY 1").await
    }
}

fn counts(ran: &Ran) -> Value {
    pick(&ran.status(), &["phase", "completed", "passed", "running"])
}

#[tokio::test]
async fn a_tool_that_dies_part_way_lowers_no_score() {
    let setting = Setting::failing_for(3..=20).await;
    let blocked = setting.run(20).await;
    blocked.assert_fails_saying(&["ToolUnavailable", "\"add\"", "HTTP 500"]);
    assert_eq!(counts(&blocked), json!(["Blocked", 2, 2, 0]));
    assert_eq!(setting.tries().await, json!([["blocked", 5], ["completed", 2]]));

    assert_eq!(counts(&setting.run(20).await), json!(["Blocked", 2, 2, 0]));
    assert_eq!(setting.tries().await, json!([["blocked", 6], ["completed", 2]]), "trying again costs one run");

    setting.mend();
    let mended = setting.run(20).await;
    assert_eq!(counts(&mended), json!(["Completed", 20, 20, 0]));
    assert_eq!(pick(&mended.status()["tokens"], &["total", "overhead"]), json!([26 * 30, 6 * 30]));
}

#[tokio::test]
async fn a_tool_that_never_works_blocks_even_a_small_batch_until_the_user_accepts_that() {
    let setting = Setting::failing_for(1..=2).await;
    for _ in 0..2 {
        assert_eq!(counts(&setting.run(2).await), json!(["Blocked", 0, 0, 0]));
    }
    let accepted = setting.run_with(2, json!({"haltAfterToolFailures": 0})).await;
    assert_eq!(counts(&accepted), json!(["Completed", 2, 0, 0]));
}

#[tokio::test]
async fn tasks_with_failures_of_their_own_are_scored_and_paid_for_once() {
    for (failing, tasks) in [(1..=4, 6), (3..=6, 6), (1..=1, 1)] {
        let setting = Setting::failing_for(failing.clone()).await;
        assert_eq!(counts(&setting.run(tasks).await), json!(["Completed", tasks, tasks - failing.count() as u32, 0]));
        assert_eq!(setting.tries().await, json!([["completed", tasks]]));
    }
}

#[tokio::test]
async fn a_row_of_tasks_that_always_fail_holds_up_the_batch_only_until_another_gets_through() {
    let setting = Setting::failing_for(1..=5).await;
    assert_eq!(counts(&setting.run(8).await), json!(["Blocked", 0, 0, 0]));
    assert_eq!(counts(&setting.run(8).await), json!(["Completed", 8, 3, 0]));
}

#[tokio::test]
async fn a_held_run_outlasts_an_export_and_is_scored_without_running_again() {
    let setting = Setting::failing_for(1..=1).await;
    let Setting { project, team, .. } = &setting;
    let spec = json!({"execution": {"parallelism": 1}, "budget": {"tokens": 30}});
    let spent = project.run(&[team.clone(), batch("sums", 3, spec)]).await;
    assert_eq!(pick(&spent.status(), &["pending", "running"]), json!([3, 0]));
    assert!(project.evalyard(&["trace", "sums", "t1"]).await.ok().contains("held"));

    project.write("sums.jsonl", project.evalyard(&["export", "sums", "--all"]).await.ok());
    project.evalyard(&["prune", "batches", "sums", "--yes"]).await.ok();
    project.evalyard(&["import", "sums.jsonl"]).await.ok();
    assert_eq!(counts(&setting.run(3).await), json!(["Completed", 3, 2, 0]));
    assert_eq!(setting.tries().await, json!([["completed", 3]]));
}

#[tokio::test]
async fn a_command_tool_that_only_complains_is_gone_but_one_that_answers_is_not() {
    let project = Project::new().await;
    let run = async |name, script| {
        let tools = json!([{"name": "check", "description": "d", "program": {"command": ["sh", "-c", script]}}]);
        let team = json!({"agents": [{"name": "a", "tools": ["check"]}], "tools": tools});
        project.run(&[project.team(merged(calling(&[("check", json!({}))]), team)), batch(name, 6, json!({}))]).await
    };
    run("gone", "echo key refused >&2; exit 1").await.assert_fails_saying(&["ToolUnavailable", "key refused"]);
    assert_eq!(run("answers", "echo 2 tests failed; exit 1").await.status()["completed"], 6);
}
