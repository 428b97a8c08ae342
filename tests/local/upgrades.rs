//! What one version stored, or is still writing, when the next one comes.

use std::{fs, path::Path};

use evalyard::model::loopback::{Server, says};
use futures::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::watch;

use crate::harness::{Project, Ran, batch, pick};

/// A dump from each release, by its version. `UPDATE_DUMP=1` writes that of this one.
const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/local/upgrades");

/// A finished batch and one that has not started. Their manifests never change, since the dumps hold their results.
fn manifests(project: &Project, suspend: bool) -> [Value; 3] {
    let team = project.team(json!({"model": {"price": {"inputPerMillion": 1, "outputPerMillion": 2}}}));
    [team, batch("finished", 3, json!({"attempts": 2})), batch("waiting", 2, json!({"suspend": suspend}))]
}

async fn write_dump() {
    let project = Project::new().await;
    project.run(&manifests(&project, true)).await.ok();
    project.evalyard(&["rescore", "finished", "--scorer", "Numeric"]).await.ok();
    project.evalyard(&["label", "finished", "t1", "--attempt=1", "--root-cause", "none"]).await.ok();
    let file = format!("--file={RELEASED}/{}.dump", env!("CARGO_PKG_VERSION"));
    Ran::of(project.client("pg_dump").args(["--format=custom", "--no-owner", &file])).await.ok();
}

/// Keeps each row as JSON, in a schema of its own.
const SET_ASIDE: &str = "
    CREATE SCHEMA before;
    CREATE TABLE before.rows (of text, row jsonb);
    CREATE FUNCTION before.rows_of(name text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
    BEGIN RETURN QUERY EXECUTE format('SELECT to_jsonb(t) FROM %I t', name); END $$;
    INSERT INTO before.rows SELECT tablename, before.rows_of(tablename) FROM pg_tables WHERE schemaname = 'public'";

async fn open(dump: &Path) {
    let project = Project::new().await;
    Ran::of(project.client("pg_restore").args(["--no-owner", "--exit-on-error"]).arg(dump)).await.ok();
    project.execute(SET_ASIDE).await;
    project.evalyard(&["init-db"]).await.ok();
    let lost = "SELECT of, row FROM before.rows WHERE NOT EXISTS (SELECT FROM before.rows_of(of) now WHERE now @> row)";
    assert_eq!(project.sql(lost).await, json!([]), "{dump:?}");
    assert_eq!(project.sql("SELECT count(*) FROM before.rows WHERE of = 'events'").await, json!([[30]]));
    assert!(project.evalyard(&["trace", "finished", "t3"]).await.ok().contains("FINAL ANSWER: 1003"));

    // The same manifests still name the same batches, so only the one that waited spends.
    let ran = project.run(&manifests(&project, false)).await.json();
    let counts = [0, 1].map(|index| pick(&ran["items"][index]["status"], &["phase", "passed"]));
    assert_eq!(counts, [json!(["Completed", 6]), json!(["Completed", 2])]);
    assert_eq!(project.served().await["calls"], 4);
}

#[tokio::test]
async fn the_dump_of_each_release_opens_whole_and_resumes() {
    if std::env::var_os("UPDATE_DUMP").is_some() {
        write_dump().await;
    }
    let dumps: Vec<_> = fs::read_dir(RELEASED).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(dumps.iter().any(|dump| dump.ends_with(concat!(env!("CARGO_PKG_VERSION"), ".dump"))), "set UPDATE_DUMP=1");
    for dump in dumps {
        open(&dump).await;
    }
}

#[tokio::test]
async fn a_worker_finishes_its_runs_across_a_migration() {
    let project = Project::new().await;
    let (migrated, gate) = watch::channel(false);
    let model = Server::start(move |_| {
        let mut gate = gate.clone();
        async move { gate.wait_for(|migrated| *migrated).await.map(|_| says("FINAL ANSWER: 1001")).unwrap() }
    });
    let model = model.await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": model.base_url}}));
    let resources = [team, batch("sums", 12, json!({"execution": {"parallelism": 4}}))];

    // It changes every table that a worker writes, and keeps them locked while the replies arrive.
    let migrate = async {
        project.until("SELECT count(*) = 4 FROM events").await;
        let later = "ADD COLUMN later text NOT NULL DEFAULT 'new'";
        let alter =
            ["batches", "queue", "runs", "tries", "events"].map(|table| format!("ALTER TABLE {table} {later};"));
        let record = "INSERT INTO _sqlx_migrations VALUES (999, 'later', now(), true, '', 0)";
        let mut connection = PgConnection::connect(&project.database_url).await.unwrap();
        let mut migration = connection.begin().await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(alter.concat() + record)).execute(&mut *migration).await.unwrap();
        migrated.send_replace(true);
        project.until("SELECT count(*) > 0 FROM pg_locks WHERE relation = 'batches'::regclass AND NOT granted").await;
        migration.commit().await.unwrap();
    };
    let (ran, ()) = tokio::join!(project.run(&resources), migrate);
    assert_eq!(pick(&ran.status(), &["phase", "completed"]), json!(["Completed", 12]));
    assert_eq!(project.sql("SELECT count(*), min(later) FROM tries").await, json!([[12, "new"]]));
    assert_eq!(project.sql("SELECT count(*) FROM events").await, json!([[36]]));
}

#[tokio::test]
async fn several_processes_may_migrate_at_once() {
    let project = Project::new().await;
    for ran in join_all((0..6).map(async |_| Ran::of(&mut project.command(&["init-db"])).await)).await {
        ran.ok();
    }
    assert_eq!(project.sql("SELECT count(*) FROM message_types").await, json!([[7]]));
}

#[tokio::test]
async fn a_newer_schema_is_refused() {
    let project = Project::new().await;
    project.evalyard(&["init-db"]).await.ok();
    project.execute("INSERT INTO _sqlx_migrations VALUES (999, 'later', now(), true, '', 0)").await;
    project.evalyard(&["init-db"]).await.assert_fails_saying(&["schema version 999", "newer Evalyard"]);
}
