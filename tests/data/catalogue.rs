//! The batches of another harness, with the pass rates that its author published.

use evalyard::store::Outcome;
use serde::Deserialize;
use serde_json::json;

use crate::harness::{
    Project, batch,
    worker::{Worker, completed},
};

#[derive(Deserialize)]
struct Row {
    batch_id: String,
    runs: u32,
    passed: usize,
    crashed: usize,
    running: usize,
    pass_at_1: f64,
}

#[tokio::test]
async fn every_batch_replayed_through_the_store_gives_its_published_rate() {
    let reader = csv::Reader::from_path(crate::data("catalogue.csv")).unwrap();
    let rows: Vec<Row> = reader.into_deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 164);

    let project = Project::new().await;
    let execution = json!({"parallelism": 1000, "retries": 0});
    let batches = rows.iter().enumerate().map(|(index, row)| {
        batch(&format!("b{index}"), row.runs, json!({"batchId": row.batch_id, "suspend": true, "execution": execution}))
    });
    project.run(&batches.chain([project.team(json!({}))]).collect::<Vec<_>>()).await.ok();
    project.execute("UPDATE batches SET paused = false").await;

    let store = project.store().await;
    for row in rows {
        let key = store.batch("default", &row.batch_id).await.unwrap().unwrap().batch_key;
        let mut worker = Worker::new(&project.database_url, key, "replay");
        for (index, claim) in worker.claim().await.claims.iter().skip(row.running).enumerate() {
            let outcome = match index.checked_sub(row.crashed) {
                None => Some(Outcome::Crashed { cause: "as published".into() }),
                Some(index) => completed(index < row.passed),
            };
            worker.report(claim, outcome).await;
        }
        let summary = store.summarise(key).await.unwrap();
        let counts =
            [summary.passed.unwrap(), summary.crashed, summary.running, summary.pending].map(|count| count as usize);
        assert_eq!(counts, [row.passed, row.crashed, row.running, 0], "{}", row.batch_id);
        // They published two places.
        assert!((summary.pass_at_1.unwrap() - row.pass_at_1).abs() < 0.006, "{}: {summary:?}", row.batch_id);
    }
}
