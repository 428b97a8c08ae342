//! Another harness's tables, in a schema of the test's database.

use serde_json::json;

use super::json_of;
use crate::harness::{Project, batch, pick, sql};

const HARNESS: &str = r#"
    CREATE TABLE tasks (task_id text, question text, gold_answer text, annotator_meta text, difficulty int);
    CREATE TABLE teams (team_id text, agents text, topology text, config_full jsonb);
    CREATE TABLE runs (run_id uuid DEFAULT gen_random_uuid(), batch_id text, team_id text, task_id text, attempt int,
        status text, success boolean, total_tokens int, overhead_tokens int, final_answer text,
        started_at timestamp DEFAULT '2026-06-10 23:30:00.123456');
    CREATE TABLE events (event_id serial, run_id text, seq int, message_type text, content text, tool_args jsonb,
        ts timestamptz DEFAULT '2026-06-10 23:31:00+02');
    INSERT INTO tasks SELECT 't' || n, format('What is %s + 1000?', n), n + 1000, '{"steps": 1}' FROM generate_series(1, 4) n;
    INSERT INTO teams VALUES ('solo', '["solver"]', 'RoundRobin', '{"prompt": "Solve."}');
    INSERT INTO runs (batch_id, team_id, task_id, attempt, status, success, total_tokens, final_answer) VALUES
        ('old', 'solo', 't1', 0, 'completed', true, 100, '1001'),
        ('old', 'solo', 't1', 1, 'completed', true, 100, '1001'),
        ('old', 'solo', 't1', 1, 'completed', false, 100, '7'),
        ('old', 'solo', 't2', NULL, 'completed', false, 100, '7'),
        ('old', 'solo', 't3', 0, 'crashed', false, NULL, NULL),
        ('old', 'solo', 't4', 0, 'running', NULL, NULL, NULL),
        ('mixed', 'solo', 't1', 1, 'completed', true, 10, '1001'),
        ('mixed', 'pair', 't1', 1, 'completed', false, 10, '7'),
        ('mixed', 'pair', 'gone', 1, 'failed', false, 10, '7'),
        ('a_smoke_test', 'solo', 't1', 1, 'completed', true, 1, '1001'),
        (NULL, 'solo', 't1', 1, 'completed', true, 1, '1001');
    INSERT INTO events (run_id, seq, message_type, content, tool_args)
    SELECT run_id, e.* FROM runs, (VALUES (10, 'final_answer', '7', NULL), (0, 'agent_message', 'Hello', NULL),
        (2, 'tool_call', NULL, '{"x": 1}'::jsonb), (2, 'tool_error', NULL, NULL)) e WHERE task_id = 't2';
    INSERT INTO events (run_id, seq) VALUES ('nobody', 1);
"#;

/// Returns the URL of the tables that `statements` make.
async fn source(project: &Project, statements: &str) -> String {
    project.execute(&format!("CREATE SCHEMA old; SET search_path = old; {statements}")).await;
    let mut url = url::Url::parse(&project.database_url).unwrap();
    url.query_pairs_mut().append_pair("options", "-csearch_path=old");
    url.into()
}

#[tokio::test]
async fn untidy_rows_keep_their_figures_and_what_is_left_out_is_named() {
    let project = Project::new().await;
    let url = source(&project, HARNESS).await;
    let import = ["import", &url, "--exclude", "*smoke*", "--time-zone", "Asia/Tokyo"];
    let report = json_of(&project, &import).await;
    let left_out: Vec<_> = report["leftOut"].as_array().unwrap().iter().map(|one| one["what"].clone()).collect();
    assert_eq!(json!(left_out), json!(["tasks.difficulty", "1 events", "a_smoke_test", "1 runs"]));

    let columns = ["batchId", "team", "createdAt", "total", "passed", "crashed", "running", "pending", "passAt1"];
    let batches = json_of(&project, &["batches"]).await;
    assert_eq!(pick(&batches[0], &columns), json!(["old", "solo", "2026-06-10T14:30:00.123456Z", 6, 2, 1, 1, 0, 0.5]));
    assert_eq!(pick(&batches[1], &["team", "total", "completed", "passed"]), json!(["pair + solo", 3, 3, 1]));
    let strata = &json_of(&project, &["report", "mixed", "--by", "team"]).await["strata"];
    let rates = [0, 1].map(|index| pick(&strata[index], &["value", "total", "passed"]));
    assert_eq!(json!(rates), json!([["pair", 2, 0], ["solo", 1, 1]]));
    let tokens = &json_of(&project, &["report", "old"]).await["tokens"];
    assert_eq!(pick(tokens, &["total", "overhead", "incomplete"]), json!([400, 0, true]));

    let trace = json_of(&project, &["trace", "old", "t2"]).await;
    let events: Vec<_> =
        trace["events"].as_array().unwrap().iter().map(|it| pick(it, &["seq", "messageType"])).collect();
    assert_eq!(json!(events), json!([[0, "agent_message"], [2, "tool_call"], [3, "tool_error"], [10, "final_answer"]]));
    assert_eq!(pick(&trace["events"][1], &["toolArgs", "ts"]), json!([r#"{"x":1}"#, "2026-06-10T21:31:00Z"]));
    assert_eq!(trace["run"]["toolErrors"], 1);

    let again = json_of(&project, &import).await;
    assert_eq!([&again["batches"][0]["new"], &again["batches"][1]["new"]], [false, false]);
    assert_eq!(project.sql("SELECT count(*) FROM runs").await, json!([[9]]));
    assert_eq!(sql(&url, "SELECT count(*) FROM runs").await.unwrap(), json!([[11]]));

    project.execute("UPDATE old.runs SET status = 'completed', success = true WHERE status = 'running'").await;
    project.evalyard(&import).await.assert_fails_saying(&["old: another batch has its id", "--prefix"]);
    let renamed = json_of(&project, &["import", &url, "--only", "old", "--prefix", "v2/"]).await;
    assert_eq!(pick(&renamed["batches"][0], &["batchId", "passed"]), json!(["v2/old", 3]));
}

#[tokio::test]
async fn an_imported_batch_is_a_baseline_and_never_runs() {
    let project = Project::new().await;
    project.evalyard(&["import", &source(&project, HARNESS).await]).await.ok();
    let team = project.team(json!({}));
    let resumed = project.run(&[team.clone(), batch("again", 4, json!({"batchId": "old"}))]).await;
    assert!(resumed.code == Some(1) && resumed.stdout.contains("was imported from"), "{resumed:#?}");
    project.evalyard(&["retry", "old"]).await.assert_fails_saying(&["was imported"]);
    assert_eq!(project.served().await, json!(null));
    assert!(project.store().await.abandoned_batches().await.unwrap().is_empty());

    let status = project.run(&[team, batch("new", 4, json!({"gate": {"baseline": "old"}}))]).await.status();
    assert_eq!(pick(&status, &["phase", "verdict"]), json!(["Completed", "PASS"]));
    let compared = json_of(&project, &["compare", "old", "new"]).await;
    assert_eq!(compared["candidates"][0]["paired"]["tasks"], 2);
}

#[tokio::test]
async fn a_batch_that_fails_part_way_leaves_nothing_and_stops_no_other() {
    let project = Project::new().await;
    let tables = r#"
        CREATE TABLE runs (id int, batch_id int, task_id int, success int);
        CREATE TABLE events (run_id bigint, eval_meta json);
        INSERT INTO runs VALUES (1, 1, 1, 1), (2, 2, 2, 0), (3, 3, 3, 2);
        INSERT INTO events VALUES (1, (repeat('[', 200) || repeat(']', 200))::json), (2, '"a\u0000b"');
    "#;
    let ran = project.evalyard(&["import", &source(&project, tables).await]).await;
    ran.assert_fails_saying(&["1: cannot read the source", "3: a run's success is 2"]);
    let stored = "SELECT batch_id, task_id, success, eval_meta, (SELECT count(*) FROM tasks) FROM runs LEFT JOIN events USING (run_id)";
    assert_eq!(project.sql(stored).await, json!([["2", "2", false, "a\u{fffd}b", 1]]));
    project.evalyard(&["import", &project.database_url]).await.assert_fails_saying(&["export --all"]);
}
