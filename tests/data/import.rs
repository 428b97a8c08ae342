//! A database rebuilt from the catalogue of another harness.

use std::collections::HashMap;

use serde_json::json;

use crate::harness::Project;

/// Each batch runs up to 7 tasks, as often as it takes, and numbers no attempt.
const TABLES: &str = "
    CREATE TABLE tasks AS SELECT 't' || n AS task_id, 'Question ' || n AS question, n AS gold_answer FROM generate_series(0, 6) n;
    CREATE TABLE teams AS SELECT DISTINCT team AS team_id, '[]' AS agents FROM catalogue;
    CREATE TABLE runs AS
    SELECT gen_random_uuid() AS run_id, batch_id, team AS team_id, 't' || n % 7 AS task_id, NULL::int AS attempt,
        CASE WHEN n > runs - running THEN 'running' WHEN n > runs - running - crashed THEN 'crashed' ELSE 'completed' END AS status,
        n <= passed AS success, NULL::int AS overhead_tokens, date + interval '23 hours' + n * interval '1 minute' AS started_at
    FROM catalogue, generate_series(1, runs) n;
    CREATE TABLE events AS SELECT run_id, 0 AS seq, 'final_answer' AS message_type, started_at AS ts FROM runs";

#[tokio::test]
async fn the_catalogue_imports_with_its_published_figures() {
    let reader = csv::Reader::from_path(crate::data("catalogue.csv")).unwrap();
    let rows: Vec<HashMap<String, String>> = reader.into_deserialize().map(Result::unwrap).collect();
    let project = Project::new().await;
    let catalogue = format!(
        "CREATE SCHEMA old; SET search_path = old;
         CREATE TABLE catalogue AS SELECT * FROM json_to_recordset('{}')
             AS (date date, batch_id text, team text, runs int, passed int, crashed int, running int); {TABLES}",
        json!(rows)
    );
    project.execute(&catalogue).await;
    let mut url = url::Url::parse(&project.database_url).unwrap();
    url.query_pairs_mut().append_pair("options", "-csearch_path=old");
    project.evalyard(&["import", url.as_str()]).await.ok();

    let listed = project.evalyard(&["batches", "-o", "csv"]).await;
    let listed = csv::Reader::from_reader(listed.ok().as_bytes()).into_deserialize().map(Result::unwrap);
    let listed: HashMap<_, _> = listed.map(|row: HashMap<String, String>| (row["batch"].clone(), row)).collect();
    assert_eq!(listed.len(), 164);
    for row in &rows {
        let shown = &listed[&row["batch_id"]];
        assert!(shown["date"].starts_with(&row["date"]), "{shown:?}");
        for column in ["team", "runs", "passed", "crashed"] {
            assert_eq!(shown[column], row[column], "{shown:?}");
        }
        // They published two places.
        let [ours, theirs] = [&shown["pass@1"], &row["pass_at_1"]].map(|rate| rate.parse::<f64>().unwrap());
        assert!((ours - theirs).abs() < 0.006, "{shown:?}");
    }
    assert_eq!(project.sql("SELECT count(*) FROM events").await, json!([[2703]]));
}
