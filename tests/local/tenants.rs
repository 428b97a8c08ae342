//! A namespace's role reaches that namespace's rows and no others.

use evalyard::store::Demand;
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::harness::{
    Project, batch, sql,
    worker::{Worker, completed, queue},
};

async fn url_of(project: &Project, namespace: &str) -> String {
    let credential = project.store().await.admit_tenant(namespace).await.unwrap();
    project.database_url.replacen("evalyard@", &format!("{}:{}@", credential.role, credential.password), 1)
}

#[tokio::test]
async fn a_tenant_reads_no_row_of_another_in_any_table_or_view() {
    let project = Project::new().await;
    project.run(&[project.team(json!({})), batch("done", 2, json!({}))]).await.ok();
    queue(&project, "default", 2, json!({})).await;
    let (owner, stranger) = (url_of(&project, "default").await, url_of(&project, "other").await);

    let relations = "SELECT table_name FROM information_schema.tables
                     WHERE table_schema = 'public' AND table_name NOT IN ('message_types', '_sqlx_migrations')";
    for row in project.sql(relations).await.as_array().unwrap() {
        let all = format!("SELECT * FROM {} t ORDER BY t::text", row[0].as_str().unwrap());
        match sql(&stranger, &all).await {
            Ok(rows) => {
                assert_eq!(rows, json!([]), "{all}");
                assert_eq!(sql(&owner, &all).await.unwrap(), project.sql(&all).await, "{all}");
            }
            Err(error) => assert!(error.to_string().contains("permission denied"), "{all}: {error}"),
        }
    }
    assert_eq!(sql(&owner, "SELECT count(*) FROM runs").await.unwrap(), json!([[2]]));
}

#[tokio::test]
async fn a_tenant_writes_only_its_own_claims() {
    let project = Project::new().await;
    let (ours, theirs) = (queue(&project, "ours", 1, json!({})).await, queue(&project, "theirs", 1, json!({})).await);
    let their_claim = Worker::new(&url_of(&project, "theirs").await, theirs, "w").claim().await.claims.remove(0);
    let url = url_of(&project, "ours").await;

    assert_eq!(Worker::new(&url, theirs, "w").claim().await.demand, Demand::Gone);
    for key in [ours, theirs] {
        Worker::new(&url, key, "w").report(&their_claim, completed(true)).await;
    }
    assert_eq!(project.sql("SELECT status, (SELECT count(*) FROM events) FROM runs").await, json!([["running", 0]]));

    let mut connection = PgConnection::connect(&url).await.unwrap();
    let release = format!("SELECT release_lost_tries({theirs}, 'w', '', false)");
    for statement in ["UPDATE runs SET score = 1", "DELETE FROM queue", "SELECT admit_tenant('theirs')", &release] {
        let error = sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap_err();
        assert!(error.to_string().contains("permission denied"), "{statement}: {error}");
    }
}
