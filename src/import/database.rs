//! The PostgreSQL database of another harness.

use std::collections::HashMap;

use anyhow::{Context, Result};
use futures::StreamExt;
use serde_json::json;

use super::{
    Importer, Report, Stored,
    batch::{self, Foreign},
    columns,
};
use crate::store::ForeignDatabase;

pub async fn import(importer: &Importer<'_>, url: &str, report: &mut Report) -> Result<()> {
    let mut source = ForeignDatabase::open(url).await?;
    let tables =
        [("tasks", columns::TASKS), ("teams", columns::TEAMS), ("runs", columns::RUNS), ("events", columns::EVENTS)];
    for (table, read) in tables {
        let is_read = |column: &&str| columns::names(read).chain(["id", "run_id", "event_id"]).any(|it| it == *column);
        let unread: Vec<_> = source.columns(table).filter(|column| !is_read(column)).collect();
        if !unread.is_empty() {
            report.skip(format!("{table}.{}", unread.join(", ")), "Evalyard has no such column");
        }
    }
    for table in source.other_tables().await? {
        report.skip(format!("the table {table}"), "only tasks, teams, runs and events are read");
    }
    if let stray @ 1.. = source.stray_events().await? {
        report.skip(format!("{stray} events"), "they belong to no run");
    }

    for (id, runs) in source.batches().await? {
        let Some(id) = id else {
            report.skip(format!("{runs} runs"), "they have no batch_id");
            continue;
        };
        let Some(batch_id) = importer.admit(&id, report) else { continue };
        match import_batch(importer, &mut source, &id, batch_id.clone()).await {
            Ok(stored) => importer.record(batch_id, stored, report).await?,
            Err(error) => report.fail(id, &error),
        }
    }
    Ok(())
}

async fn import_batch(
    importer: &Importer<'_>,
    source: &mut ForeignDatabase,
    id: &str,
    batch_id: String,
) -> Result<Stored> {
    let (run_ids, runs): (Vec<_>, Vec<_>) = source.runs(id).await?.into_iter().unzip();
    let places: HashMap<_, _> = run_ids.into_iter().zip(0..).collect();
    let foreign = Foreign {
        batch_id,
        origin: format!("the database {}", source.name()),
        dataset: source.name().into(),
        scoring: json!({"scorer": "imported"}),
        tasks: source.named_by_runs("tasks", "task_id", id).await?,
        teams: source.named_by_runs("teams", "team_id", id).await?,
        runs,
        scores: Vec::new(),
    };
    let events = source.events(id).map(|row| {
        let (run_id, event) = row?;
        Ok((*places.get(&run_id).context("an event's run is missing")?, event))
    });
    batch::store(importer, foreign, events).await
}
