//! Flags that narrow a view or tune a command, each against the command without it.

use serde_json::{Value, json};

use crate::{
    harness::{Project, batch, merged, script, sum},
    reading::{two_batches, view},
};

#[tokio::test]
async fn a_flag_narrows_what_a_view_lists() {
    let project = Project::new().await;
    two_batches(&project).await.ok();
    let narrowed: [(&[&str], &[&str], &str); 6] = [
        (&["batches"], &["--limit=1"], "v1"),
        (&["batches"], &["--team=other"], "v2"),
        (&["batches"], &["--model=other"], "v2"),
        (&["compare", "v1", "v2"], &["--limit=1"], "t8"),
        (&["failures", "v1"], &["--limit=1"], "t8"),
        (&["grounding", "v1"], &["--limit=1"], "t8"),
    ];
    for (command, flag, left_out) in narrowed {
        let left_out = format!("{left_out:?}");
        assert!(view(&project, command).await.to_string().contains(&left_out), "{command:?}");
        assert!(
            !view(&project, &[command, flag].concat()).await.to_string().contains(&left_out),
            "{command:?} {flag:?}"
        );
    }
    project.evalyard(&["report", "v1", "--campaign"]).await.assert_fails_saying(&["no campaign"]);

    let propose = ["experiment", "propose", "drop", "--hypothesis=Worse", "--before=v2", "--expect-worse"];
    project.evalyard(&propose).await.ok();
    assert_eq!(view(&project, &["experiment", "conclude", "drop", "--after=v1"]).await["outcome"], "supported");
}

#[tokio::test]
async fn a_flag_of_the_scorer_changes_the_grade() {
    let project = Project::new().await;
    for (scorer, flag, prediction) in [
        ("Exact", "--extract=<(.*)>", "it is <100> or so"),
        ("Numeric", "--tolerance=2", "101"),
        ("Numeric", "--relative-tolerance=0.02", "101"),
    ] {
        project.write("rows.jsonl", json!({"prediction": prediction, "gold": 100}).to_string());
        let command = ["score", "rows.jsonl", "--scorer", scorer, flag];
        assert_eq!(project.evalyard(&command[..4]).await.json()["success"], false, "{flag}");
        assert_eq!(project.evalyard(&command).await.json()["success"], true, "{flag}");
    }
}

#[tokio::test]
async fn one_family_is_rescored_and_an_earlier_try_is_shown() {
    let project = Project::new().await;
    let tasks: Vec<Value> =
        [(1, "a"), (2, "b"), (3, "b")].map(|(n, family)| merged(sum(n), json!({"family": family}))).into();
    let spec = json!({"dataset": {"tasks": tasks}, "execution": {"retries": 1}});
    project.run(&[project.team(script(json!({"failOn": "is 3 +"}))), batch("sums", 0, spec)]).await.ok();
    project.evalyard(&["rescore", "sums", "--scorer=Numeric", "--family=a"]).await.ok();
    assert_eq!(project.sql("SELECT task_id FROM scores JOIN runs USING (run_id)").await, json!([["t1"]]));

    let last = view(&project, &["trace", "sums", "t3"]).await;
    assert_eq!(view(&project, &["trace", "sums", "t3", "--try=2"]).await, last);
    assert_ne!(view(&project, &["trace", "sums", "t3", "--try=1"]).await, last);
}

#[tokio::test]
async fn load_checks_a_hash_and_stores_a_corpus_and_init_names_the_model() {
    let project = Project::new().await;
    project.write("tasks.jsonl", sum(1).to_string());
    project.write("corpus.jsonl", json!({"title": "Sums", "text": "Add them."}).to_string());
    let load = async |flag: &str| project.evalyard(&["load", "tasks.jsonl", "--name=sums", flag]).await;
    load(&format!("--sha256={}", "0".repeat(64))).await.assert_fails_saying(&["sha256"]);
    load("--corpus=corpus.jsonl").await.ok();
    assert_eq!(project.sql("SELECT corpus ->> 'name' FROM tasks").await, json!([["corpus.jsonl"]]));

    project
        .evalyard(&["init", "--provider=ollama", "--model=chosen", "--base-url", &project.model.base_url])
        .await
        .ok();
    assert!(std::fs::read_to_string(project.path("evalyard.yaml")).unwrap().contains("chosen"));
}
