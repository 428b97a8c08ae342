//! The commands that read results.

use std::future::ready;

use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};

use crate::harness::{
    Project, Ran, batch, merged, pick, script, sum,
    worker::{Worker, completed, queue},
};

pub async fn view(project: &Project, arguments: &[&str]) -> Value {
    project.evalyard(&[arguments, &["-o", "json"]].concat()).await.json()
}

/// The values of these fields in each object of a list.
pub fn rows(list: &Value, fields: &[&str]) -> Value {
    list.as_array().unwrap().iter().map(|row| pick(row, fields)).collect()
}

/// `v1` gets each of eight sums wrong, and `v2` each right.
pub async fn two_batches(project: &Project) -> Ran {
    let in_profile =
        |accuracy: f64| merged(script(json!({"accuracy": accuracy})), json!({"history": {"profile": "p"}}));
    project.run(&[project.team(json!({})), batch("v1", 8, in_profile(0.0))]).await.ok();
    let reworded = json!({"agents": [{"name": "solver", "prompt": "Solve it.\nCheck it.", "tools": ["calculator"]}]});
    project
        .run(&[project.team(reworded), batch("v2", 8, merged(in_profile(1.0), json!({"gate": {"baseline": "v1"}})))])
        .await
}

#[tokio::test]
async fn status_report_catalogue_strata_and_sql_agree() {
    let project = Project::new().await;
    let tasks: Vec<_> = (1..=10).map(|n| merged(sum(n), json!({"labels": {"level": (n % 2).to_string()}}))).collect();
    let priced = json!({"model": {"price": {"inputPerMillion": 1, "outputPerMillion": 3}}});
    let team = project.team(merged(script(json!({"accuracy": 0.5, "failOn": "is 1 +"})), priced));
    let spec =
        json!({"dataset": {"tasks": tasks}, "attempts": 2, "execution": {"retries": 0}, "gate": {"maxCrashRate": 0}});
    let ran = project.run(&[team, batch("sums", 0, spec)]).await;
    assert!(ran.stderr.trim_end().ends_with("evalyard failures sums"), "{ran:#?}");

    let (status, report) = (ran.status(), view(&project, &["report", "sums", "--by", "level,team"]).await);
    let rates = ["total", "completed", "crashed", "passed", "passAt1", "passAt1OfAll", "interval"];
    let rest = ["passAtK", "passHatK", "endings", "formatValid", "tokens", "costUsd", "verdict"];
    assert_eq!(pick(&report, &rest), pick(&status, &rest));
    for other in [&report, &view(&project, &["batches"]).await[0], &report["strata"][2]] {
        assert_eq!(pick(other, &rates), pick(&status, &rates));
    }
    let stored = project.sql("SELECT passed, crashed, verdict FROM mv_batch_summary").await;
    assert_eq!(stored[0], pick(&status, &["passed", "crashed", "verdict"]));
    assert_eq!(rows(&report["strata"], &["total", "crashed"]), json!([[10, 0], [10, 2], [20, 2]]));
    assert!(project.evalyard(&["report", "sums"]).await.ok().contains("passed, over 9 of 10 tasks"));
    assert!(report["verdictMessage"].as_str().unwrap().contains("script.failOn"));
    let [input, output] = ["input", "output"].map(|kind| status["tokens"][kind].as_u64().unwrap());
    let spent = json!([input + output, (input + 3 * output) as f64 / 1e6]);
    assert_eq!(pick(&report["agents"][0], &["tokens", "costUsd"]), spent);
    assert_eq!(rows(&report["tools"], &["tool", "calls", "errors"]), json!([["calculator", 18, 0]]));

    let failures = view(&project, &["failures", "sums"]).await;
    let wrong = 18 - status["passed"].as_u64().unwrap();
    let mut groups = rows(&failures["groups"], &["state", "runs"]);
    groups.as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(groups, json!([["crashed", 2], ["wrong", wrong]]));
    project.evalyard(&["report", "sums", "--by", "levl"]).await.assert_fails_saying(&["level, team"]);
    project.evalyard(&["report", "sumz"]).await.assert_fails_saying(&["did you mean \"sums\""]);
    project.evalyard(&["report", "sums", "-n", "other"]).await.assert_fails_saying(&["-n default"]);
    project.evalyard(&["trace", "sums", "t11"]).await.assert_fails_saying(&["did you mean"]);
}

#[tokio::test]
async fn compare_names_what_moved_and_what_was_changed() {
    let project = Project::new().await;
    assert!(two_batches(&project).await.stderr.trim_end().ends_with("evalyard compare v1 v2"));
    let text = project.evalyard(&["compare", "v1", "v2"]).await.stdout;
    assert!(text.contains("+Check it.") && text.contains("8: t1, t2"), "{text}");
    assert!(text.ends_with("v2 is better than v1 by 100.0 points on 8 shared tasks (p = 0.008).\n"), "{text}");

    let parting = view(&project, &["compare", "v1", "v2", "--task", "t3"]).await;
    let shared = parting["sharedEvents"].as_u64().unwrap() as usize;
    assert!(shared > 0 && parting["baseline"]["events"][shared] != parting["candidate"]["events"][shared]);
    assert!(project.evalyard(&["compare", "v1", "v2", "--task", "t3"]).await.ok().contains("part at event"));

    assert_eq!(rows(&view(&project, &["batches", "--exclude", "*1"]).await, &["batchId"]), json!([["v2"]]));
    assert_eq!(
        rows(&view(&project, &["batches", "--after", "v2", "--since", "1d"]).await, &["batchId"]),
        json!([["v1"]])
    );
    let groups = view(&project, &["batches", "--group-by", "team"]).await;
    assert_eq!(rows(&groups, &["name", "batches", "completed", "passAt1"]), json!([["solver", 2, 16, 0.5]]));
}

#[tokio::test]
async fn history_shows_streaks_and_seeds_a_scope_once() {
    let project = Project::new().await;
    two_batches(&project).await.ok();
    let in_scope = |scope: &str| json!({"history": {"profile": "p", "scope": scope}});
    project.run(&[project.team(json!({})), batch("v3", 10, in_scope("operational"))]).await.ok();
    let profile = view(&project, &["history"]).await[0].take();
    let expected = json!(["PASSx2", ["v2", "v3"], "HARD-FAIL", "v2", {"count": 2, "ids": ["t10", "t9"]}]);
    assert_eq!(pick(&profile, &["streak", "streakLabels", "previousDistinct", "baseline", "addedTasks"]), expected);
    assert!(profile["baselineMismatch"].is_string());
    for (filter, profiles) in [(["--promotable", "2"], 1), (["--promotable", "3"], 0), (["--stale", "1"], 0)] {
        assert_eq!(view(&project, &["history", filter[0], filter[1]]).await.as_array().unwrap().len(), profiles);
    }

    for _ in 0..2 {
        let seeded = view(&project, &["history", "--scope", "ci", "--seed-from", "operational"]).await;
        assert_eq!(rows(&seeded, &["runs", "ignored"]), json!([[3, 3]]));
    }
    let next = project.run(&[project.team(json!({})), batch("v4", 10, in_scope("ci"))]).await;
    assert!(next.status()["streak"] == "PASSx3" && next.stdout.contains("Against v3"), "{next:#?}");

    project.write("old.csv", "label,verdict,finished_at\na,WARN,2026-06-01\nb,WARN,\nc,INCONCLUSIVE,\n");
    project.evalyard(&["history", "old", "--seed-file", "old.csv"]).await.ok();
    assert_eq!(rows(&view(&project, &["history", "--stale", "2"]).await, &["profile"]), json!([["old"]]));
}

#[tokio::test]
async fn what_a_model_says_stays_text_in_every_view_and_format() {
    let project = Project::new().await;
    let model = Server::start(|_| ready(says("=A1 \x1b[2J\u{9b}\u{202e} | <img src=x> ![a](b)"))).await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": model.base_url}}));
    project.run(&[team, batch("a", 1, json!({})), batch("b", 1, script(json!({})))]).await.ok();
    let views =
        [&["failures", "a"][..], &["trace", "a", "t1"], &["compare", "a", "b", "--task", "t1"], &["report", "a"]];
    let views = views.into_iter().flat_map(|view| ["table", "json", "csv", "markdown"].map(|format| (view, format)));
    let exports = ["jsonl", "csv", "junit", "gaia", "hotpotqa"].map(|format| (&["export", "a"][..], format));
    for (view, format) in views.chain(exports) {
        let ran = project.evalyard(&[view, &["-o", format]].concat()).await;
        let text = ran.ok();
        assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{view:?} {format}: {text:?}");
        assert!(format != "csv" || !text.contains(",=A1"), "{view:?}: {text}");
        assert!(format != "junit" || !text.contains("<img"), "{text}");
    }
    let markdown = project.evalyard(&["failures", "a", "-o", "markdown"]).await.stdout;
    assert!(markdown.contains("malformed") && markdown.contains(r"\| \<img src=x\> !\[a\](b)"), "{markdown}");

    for arguments in [["report", "a"], ["export", "a"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = project.command(&arguments).stdout(writer).spawn().unwrap().wait().await.unwrap();
        assert!(ended.success(), "{arguments:?}");
    }
}

#[tokio::test]
async fn a_namespaces_own_role_reads_everything_of_its_own() {
    let project = Project::new().await;
    project.declare(&[project.team(json!({})), batch("a", 2, json!({})), batch("b", 2, json!({}))]);
    project.evalyard(&["run", "-f", "eval.json", "-n", "red"]).await.ok();
    let credential = project.store().await.admit_tenant("red").await.unwrap();
    let mut url = url::Url::parse(&project.database_url).unwrap();
    url.set_username(&credential.role).and(url.set_password(Some(&credential.password))).unwrap();
    for view in ["batches", "report a", "compare a b", "failures a", "trace a t1", "history", "export a --all"] {
        let arguments: Vec<_> = view.split(' ').chain(["--database-url", url.as_str()]).collect();
        assert!(!project.evalyard(&arguments).await.ok().is_empty(), "{view}");
    }
}

#[tokio::test]
async fn reading_creates_no_tables() {
    let project = Project::new().await;
    project.evalyard(&["batches"]).await.assert_fails_saying(&["init-db"]);
    assert_eq!(project.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, json!([[0]]));
}

#[tokio::test]
async fn a_running_batch_is_counted_live_followed_to_its_end_and_not_pruned() {
    let project = Project::new().await;
    let mut worker = Worker::new(&project.database_url, queue(&project, "default", 1, json!({})).await, "w");
    let follower = project.command(&["trace", "sums", "t1", "--follow", "-o", "json"]).spawn().unwrap();
    let claims = worker.claim().await.claims;
    assert_eq!(view(&project, &["batches"]).await[0]["running"], 1);
    assert_eq!(view(&project, &["prune", "batches", "sums", "--yes"]).await[0]["deleted"], false);
    project.evalyard(&["export", "sums", "-o", "junit"]).await.assert_fails_saying(&["still owes"]);

    worker.report(&claims[0], completed(true)).await;
    let followed = Ran::from(follower.wait_with_output().await.unwrap());
    assert!(followed.json()["seq"] == 1 && followed.stderr.contains("passed"), "{followed:#?}");
}

#[tokio::test]
async fn a_flag_that_names_a_database_outranks_the_environment() {
    let project = Project::new().await;
    project.run(&[project.team(json!({})), batch("sums", 1, json!({}))]).await.ok();
    let mut elsewhere = project.command(&["prune", "batches", "*", "--yes", "--context", "staging"]);
    project.write("kubeconfig", "{apiVersion: v1, kind: Config}");
    Ran::of(elsewhere.env("KUBECONFIG", project.path("kubeconfig"))).await.assert_fails_saying(&["staging"]);
    let mut both =
        project.command(&["prune", "batches", "*", "--yes", "--local", "--database-url", &project.database_url]);
    Ran::of(both.env_remove("EVALYARD_DATABASE_URL")).await.assert_fails_saying(&["give one of them"]);
    assert_eq!(project.sql("SELECT count(*) FROM runs").await, json!([[1]]));
}

#[tokio::test]
async fn views_point_out_a_later_revision_and_replayed_replies() {
    let project = Project::new().await;
    project.run(&[project.team(json!({"model": {"cache": true}})), batch("sums", 1, json!({}))]).await.ok();
    project.evalyard(&["run", "-f", "eval.json", "--fresh"]).await.ok();
    assert!(project.evalyard(&["report", "sums"]).await.stderr.contains("the latest is sums-2"));
    assert!(project.evalyard(&["report", "sums-2"]).await.ok().contains("2 replies were replayed"));
    assert!(
        project.evalyard(&["compare", "sums", "sums-2"]).await.ok().contains("sums-2 took 2 replies from the cache")
    );
}
