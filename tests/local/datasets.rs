//! Loading, selecting and checking tasks, through the commands.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use evalyard::dataset::{Attachment, Files};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, batch, pick, resource, sql, sum};

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

/// The batch `b` on this dataset. `spec` is merged in.
fn on(mut dataset: Value, mut spec: Value) -> Value {
    dataset["tasks"] = Value::Null;
    spec["dataset"] = dataset;
    batch("b", 1, spec)
}

async fn check(project: &Project, batch: Value) -> Ran {
    project.declare(&[project.team(json!({"model": {"price": {"inputPerMillion": 1, "outputPerMillion": 2}}})), batch]);
    let mut command = project.command(&["check", "-f", "eval.json", "-o", "json"]);
    Ran::of(command.env("EVALYARD_DATABASE_URL", "no database is needed").env("TOKEN", "sesame\n")).await
}

#[tokio::test]
async fn a_named_dataset_is_the_one_last_loaded_and_old_results_keep_their_tasks() {
    let project = Project::new().await;
    let run = async || project.run(&[project.team(json!({})), on(json!({"name": "maths"}), json!({}))]).await;
    run().await.assert_fails_saying(&["DatasetInvalid", "evalyard load"]);
    let load = async |answer: &str| {
        project.write("t.csv", format!("Prompt,Answer\nWhat is 2 + 3?,So it is #### {answer}\n"));
        let arguments =
            ["load", "t.csv", "--name", "maths", "--format", "gsm8k", "--field", "question=prompt", "-o", "json"];
        project.evalyard(&arguments).await.json()["changed"].clone()
    };
    assert_eq!([load("5").await, load("5").await], [true, false]);
    assert_eq!(run().await.status()["passed"], 1);
    load("6").await;
    assert_eq!(pick(&run().await.status(), &["batchId", "passed"]), json!(["b-2", 0]));
    let golds = "SELECT batch_id, gold_answer FROM runs JOIN tasks USING (dataset_key, task_id) ORDER BY 1";
    assert_eq!(project.sql(golds).await, json!([["b", "5"], ["b-2", "6"]]));

    load("5").await;
    assert_eq!(project.sql("SELECT count(*) FROM datasets").await, json!([[2]]));
    let checked = project.evalyard(&["check", "-f", "eval.json", "-o", "json"]).await.json();
    assert_eq!(checked["batches"][0]["families"][""]["example"]["gold"], "5");
}

#[tokio::test]
async fn a_stored_preset_brings_its_scorer_and_a_large_attachment_comes_back_whole() {
    let project = Project::new().await;
    let content: Vec<u8> = std::iter::repeat_with({
        let mut random = fastrand::Rng::with_seed(1);
        move || random.u8(..)
    })
    .take(2_500_000)
    .collect();
    project.write("gaia/big.bin", &content);
    let row = |id| json!({"task_id": id, "Question": "What is 2 + 3?", "Final answer": "5", "Level": 1, "file_name": "big.bin"});
    project.write("gaia/metadata.jsonl", lines([row("a"), row("b")]));
    project.evalyard(&["load", "gaia/metadata.jsonl", "--name", "gaia", "--format", "Gaia"]).await.ok();
    let status = project.run(&[project.team(json!({})), on(json!({"name": "gaia"}), json!({}))]).await.status();
    assert_eq!(pick(&status, &["completed", "profile"]), json!([2, "solver/scripted/gaia/Gaia"]));

    assert_eq!(project.sql("SELECT sum(length(content)) FROM files").await, json!([[content.len()]]));
    let (store, file) = (project.store().await, Attachment::of("big.bin", &content));
    assert!(store.files("default").get(&file).await.unwrap() == content);
    assert!(store.files("other").get(&file).await.unwrap_err().contains("missing"));
}

#[tokio::test]
async fn a_seeded_sample_survives_reordering_and_is_part_of_the_conditions_and_the_profile() {
    let project = Project::new().await;
    let run = async |id: &str, select: Value| {
        project
            .run(&[project.team(json!({})), on(json!({"path": "t.jsonl"}), json!({"batchId": id, "select": select}))])
            .await
    };
    let ids =
        async |id: &str| project.sql(&format!("SELECT task_id FROM runs WHERE batch_id = '{id}' ORDER BY 1")).await;
    project.write("t.jsonl", lines((1..=40).map(sum)));
    let first = run("first", json!({"limit": 2})).await.status();
    assert_eq!(ids("first").await, json!([["t1"], ["t2"]]));
    run("first", json!({"limit": 3})).await.assert_fails_saying(&["ConditionsChanged", "select.limit"]);

    let forward = run("forward", json!({"limit": 5, "seed": 7})).await.status();
    project.write("t.jsonl", lines((1..=40).rev().map(sum)));
    let backward = run("backward", json!({"limit": 5, "seed": 7})).await.status();
    run("other", json!({"limit": 5, "seed": 8})).await.ok();
    assert_eq!(ids("forward").await, ids("backward").await);
    assert_ne!(ids("forward").await, ids("other").await);
    assert_eq!(forward["profile"], backward["profile"]);
    assert_ne!(forward["profile"], first["profile"]);
}

#[tokio::test]
async fn check_counts_by_family_and_reason_with_no_model_and_no_database() {
    let project = Project::new().await;
    project.write("t.csv", "id,family,question,answer,level,requires_web,file_name\n\
        a,add,1 + 1?,2,1,no,\nb,add,1 + 2?,,1,no,\nc,add,Read it,3,1,no,gone.pdf\nd,add,2 + 2?,4,2,no,\ne,news,Who?,Al,1,yes,\n");
    let with = async |spec| check(&project, on(json!({"path": "t.csv"}), spec)).await;

    let select = json!({"labels": {"Level": "1"}, "requiresWeb": false});
    with(json!({"select": select})).await.assert_fails_saying(&["TooManyExcluded", "2 of 3 tasks of family \"add\""]);
    let ran = with(json!({"select": select, "attempts": 3, "scoring": {"maxExcluded": 0.7}})).await;
    ran.ok();
    let report = ran.json()["batches"][0].take();
    assert_eq!(
        pick(&report, &["tasks", "selected", "gradable", "runs", "unselectedFamilies"]),
        json!([5, 3, 1, 3, ["news"]])
    );
    assert_eq!(report["unreadable"], json!([{"task": "c", "problem": "gone.pdf: not found"}]));
    assert_eq!(report["families"]["add"]["ungradable"], json!({"an empty answer": 1, "an unreadable attachment": 1}));
    assert_eq!(pick(&report["families"]["add"]["example"], &["gold", "prompt"]), json!(["2", "1 + 1?"]));
    assert!((0.003..0.0032).contains(&report["estimate"]["costUsd"].as_f64().unwrap()), "{report}");

    with(json!({"select": {"ids": ["a", "z"]}})).await.assert_fails_saying(&["no task has the id [\"z\"]"]);
    with(json!({"select": {"families": ["sub"]}})).await.assert_fails_saying(&["\"sub\"", "\"news\""]);
    let misspelt = json!({"scoring": {"families": {"ad": {"scorer": "Numeric"}}}});
    with(misspelt).await.assert_fails_saying(&["\"ad\"", "mend scoring.families"]);
    with(json!({"select": {"labels": {"level": "9"}}})).await.assert_fails_saying(&["level=2"]);
    assert_eq!(project.served().await, Value::Null);
}

#[tokio::test]
async fn check_warns_of_documents_that_no_agent_can_search() {
    let project = Project::new().await;
    project.write("t.jsonl", lines([sum(1), json!({"question": "Who?", "answer": "Al", "documents": ["It was Al."]})]));
    for (tool, warned) in [("calculator", true), ("search_documents", false)] {
        let team = project.team(json!({"agents": [{"name": "solver", "tools": [tool]}]}));
        project.declare(&[team, on(json!({"path": "t.jsonl"}), json!({}))]);
        let ran = project.evalyard(&["check", "-f", "eval.json"]).await;
        ran.ok();
        assert_eq!(ran.stderr.contains("cannot see the documents of 1 tasks"), warned, "{ran:#?}");
    }
}

#[tokio::test]
async fn check_covers_each_cell_of_a_campaign() {
    let project = Project::new().await;
    project.write("t.jsonl", lines([sum(1), json!({"family": "odd", "question": "Where?", "answer": {"room": 1}})]));
    let campaign = |select: Value| {
        let template = json!({"dataset": {"path": "t.jsonl"}, "select": select});
        let matrix = json!({"teams": ["solver"], "models": [{"name": "one"}, {"name": "two"}]});
        resource("EvalCampaign", "grid", json!({"template": template, "matrix": matrix}))
    };
    let report = check(&project, campaign(json!({"limit": 1}))).await.json();
    let runs: Vec<_> = report["batches"].as_array().unwrap().iter().map(|cell| &cell["runs"]).collect();
    assert_eq!(json!([report["ok"], runs]), json!([true, [1, 1]]), "{report}");
    check(&project, campaign(json!({}))).await.assert_fails_saying(&["TooManyExcluded", "\"odd\""]);
}

#[tokio::test]
async fn nested_rows_beside_flat_ones_block_a_flat_scorer_and_are_all_gradable_under_placement() {
    let project = Project::new().await;
    let spot =
        json!({"room": "hall", "surface": "shelf", "concealment": "visible", "on_floor": false, "fixture": null});
    let row = |n| match n {
        ..2000 => json!({"family": "find", "question": format!("Where is {n}?"), "answer": "hall"}),
        _ => json!({"family": "restore", "question": format!("Move {n}"), "answer": [{"from": spot, "to": spot}]}),
    };
    project.write("t.jsonl", lines((0..2322).map(row)));
    let ran = project.run(&[project.team(json!({})), on(json!({"path": "t.jsonl"}), json!({}))]).await;
    ran.assert_fails_saying(&["TooManyExcluded", "322 of 322 tasks of family \"restore\""]);
    let exclusion = &ran.status()["exclusions"][0];
    assert_eq!(pick(exclusion, &["family", "tasks"]), json!(["restore", 322]));
    assert_eq!(project.served().await, Value::Null);

    let scoring = json!({"families": {"restore": {"scorer": "Placement"}}});
    let checked = check(&project, on(json!({"path": "t.jsonl"}), json!({"scoring": scoring}))).await;
    assert_eq!(checked.json()["batches"][0]["gradable"], 2322);
    let spec = json!({"scoring": scoring, "select": {"labels": {"n_floor": "0"}, "limit": 1}});
    project.run(&[project.team(json!({})), on(json!({"path": "t.jsonl"}), spec)]).await.ok();
    assert_eq!(project.sql("SELECT position, labels ->> 'n_floor' FROM batch_tasks").await, json!([[2001, "0"]]));
}

#[tokio::test]
async fn unquoted_values_in_a_manifest_are_read_as_kubectl_reads_them_and_pointed_out() {
    let project = Project::new().await;
    let batch = "apiVersion: evalyard.dev/v1alpha1\nkind: EvalBatch\nmetadata: {name: b}\nspec:\n  team: solver\n  dataset:\n    \
        tasks:\n    - {question: What is 30 + 4?, answer: 042}\n    - {question: Is it?, answer: yes}\n";
    project.write("b.yaml", batch);
    project.declare(&[project.team(json!({}))]);
    for command in ["check", "run"] {
        let ran = project.evalyard(&[command, "-f", "eval.json", "b.yaml"]).await;
        assert!(
            ran.stderr.contains("b.yaml line 8: 042 is read as 34")
                && ran.stderr.contains("line 9: yes is read as true"),
            "{ran:?}"
        );
    }
    assert_eq!(project.sql("SELECT gold FROM tasks ORDER BY position").await, json!([[34], [true]]));
}

/// The path and the Authorization header of each request.
type Log = Arc<Mutex<Vec<(String, Option<String>)>>>;

async fn serve(answer: impl Fn(&str) -> Response + Clone + Send + Sync + 'static) -> (String, Log) {
    let (listener, log) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Log::default());
    let (address, seen) = (format!("http://{}", listener.local_addr().unwrap()), log.clone());
    let handler = move |request: Request| async move {
        let token = request.headers().get("authorization").map(|token| token.to_str().unwrap().to_owned());
        seen.lock().unwrap().push((request.uri().path().into(), token));
        answer(request.uri().path())
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
    (address, log)
}

#[tokio::test]
async fn a_url_is_fetched_with_its_attachments_and_its_token_goes_to_no_other_server() {
    let project = Project::new().await;
    let rows = lines([json!({"question": "Read it", "answer": 1, "attachments": ["a #1.txt", "far.txt"]})]);
    let sha256 = Attachment::of("", rows.as_bytes()).sha256;
    let (mirror, mirrored) = serve(|path| match path {
        "/hop" => Redirect::temporary("/blob").into_response(),
        _ => "far".into_response(),
    })
    .await;
    let (site, asked) = serve(move |path| match path {
        "/set/t.jsonl" => rows.clone().into_response(),
        "/set/a%20%231.txt" => "near".into_response(),
        "/set/far.txt" => Redirect::temporary(&format!("{mirror}/hop")).into_response(),
        _ => StatusCode::FORBIDDEN.into_response(),
    })
    .await;
    let fetch = async |path: &str, sha256: &str| {
        let dataset = json!({"url": format!("{site}{path}"), "sha256": sha256, "tokenSecretRef": {"name": "hub", "key": "TOKEN"}});
        check(&project, on(dataset, json!({}))).await
    };

    let report = fetch("/set/t.jsonl", &sha256).await.json();
    assert_eq!(
        report["batches"][0]["families"][""]["example"]["attachments"],
        json!(["a #1.txt", "far.txt"]),
        "{report}"
    );
    assert!(asked.lock().unwrap().iter().all(|(_, token)| token.as_deref() == Some("Bearer sesame")));
    assert_eq!(*mirrored.lock().unwrap(), [("/hop".into(), None), ("/blob".into(), None)]);

    fetch("/set/t.jsonl", &"0".repeat(64)).await.assert_fails_saying(&["DatasetInvalid", &sha256]);
    let refused = fetch("/private.jsonl?signature=hush", &sha256).await;
    refused.assert_fails_saying(&["403", "tokenSecretRef"]);
    assert!(!format!("{refused:?}").contains("hush"));
}

#[tokio::test]
async fn a_namespaces_role_stores_only_its_own_datasets_and_changes_none() {
    let project = Project::new().await;
    let credential = project.store().await.admit_tenant("mine").await.unwrap();
    let mut url = url::Url::parse(&project.database_url).unwrap();
    url.set_username(&credential.role).and_then(|()| url.set_password(Some(&credential.password))).unwrap();
    project.write("t.jsonl", lines([json!({"question": "Read it", "file_name": "t.jsonl"})]));
    let load = async |namespace| {
        let (url, dataset) = (url.as_str(), r#"{"path": "t.jsonl"}"#);
        project
            .evalyard(&[
                "loader",
                "--database-url",
                url,
                "--namespace",
                namespace,
                "--request",
                "r",
                "--dataset",
                dataset,
            ])
            .await
    };
    load("theirs").await.assert_fails_saying(&["may not store"]);
    load("mine").await.ok();
    let stored = "SELECT namespace FROM tasks JOIN files USING (namespace) JOIN loads USING (namespace)";
    assert_eq!(project.sql(stored).await, json!([["mine"]]));
    let append = sql(url.as_str(), "SELECT add_tasks(dataset_key, 1, '[]')::text FROM datasets").await;
    assert!(append.unwrap_err().to_string().contains("cannot be changed"));
}
