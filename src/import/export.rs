//! What `evalyard export` wrote.

use std::{
    collections::{BTreeMap, HashSet},
    io::BufRead,
};

use anyhow::{Context, Result, bail, ensure};
use futures::stream;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    Importer, Report, Stored, already_there,
    batch::{self, Foreign},
    columns,
};
use crate::store::{EXPORT_VERSION, Fingerprint, Restore, Rows};

#[derive(Deserialize)]
struct Header {
    evalyard_export: u32,
    batch_id: String,
}

/// A row of a table, or the count that ends a batch.
#[derive(Deserialize)]
struct Line {
    table: Option<String>,
    /// As written, so that no digit of a number is lost.
    row: Option<Box<RawValue>>,
    rows: Option<u64>,
}

struct Lines<R> {
    lines: std::io::Lines<R>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    fn new(reader: R) -> Self {
        Self { lines: reader.lines(), number: 0 }
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        for line in &mut self.lines {
            self.number += 1;
            let damaged = || format!("line {} is damaged; export the batch again", self.number);
            let line = line.with_context(damaged)?;
            if !line.trim().is_empty() {
                return serde_json::from_str(&line).map(Some).with_context(damaged);
            }
        }
        Ok(None)
    }

    /// Reads one batch to its end, giving its rows to `restore`.
    async fn batch(&mut self, mut restore: Option<&mut Restore>) -> Result<Fingerprint> {
        let (mut count, mut fingerprint, mut tables) = (0, None, &Rows::TABLES[..]);
        loop {
            let line = self.read()?.context("it is cut short; export the batch again")?;
            let (table, row) = match line {
                Line { table: Some(table), row: Some(row), .. } => (table, row),
                Line { rows: Some(rows), .. } if rows == count => return fingerprint.context("it holds no batch"),
                _ => bail!("rows are missing or added before line {}; export the batch again", self.number),
            };
            count += 1;
            let place = tables.iter().position(|(name, _)| *name == table);
            tables = &tables[place.with_context(|| format!("line {}: {table:.40?} is out of place", self.number))?..];
            let fields = || serde_json::from_str::<Value>(row.get());
            match table.as_str() {
                "batches" => fingerprint = Some(Fingerprint::at(Deserialize::deserialize(&fields()?["created_at"])?)),
                "runs" => fingerprint = Some(fingerprint.context("a run comes before its batch")?.with(&fields()?)),
                _ => {}
            }
            if let Some(restore) = &mut restore {
                restore.add(tables[0].0, row.get()).await?;
            }
        }
    }
}

/// The output of `--all`, for one batch or several end to end.
pub async fn import_whole(importer: &Importer<'_>, reader: impl BufRead, report: &mut Report) -> Result<()> {
    let mut lines = Lines::new(reader);
    while let Some(Header { evalyard_export, batch_id }) = lines.read()? {
        ensure!(evalyard_export == EXPORT_VERSION, "it is from another version of Evalyard; upgrade the older one");
        let Some(batch_id) = importer.admit(&batch_id, report) else {
            lines.batch(None).await?;
            continue;
        };
        let mut arrival = importer.store.arrival(importer.namespace, &batch_id).await?;
        if let Some(stored) = arrival.stored().await? {
            match already_there(stored, &lines.batch(None).await?) {
                Ok(stored) => importer.record(batch_id, stored, report).await?,
                Err(error) => report.fail(batch_id, &error),
            }
            continue;
        }
        let mut restore = arrival.restore(importer.prefix).await?;
        lines.batch(Some(&mut restore)).await?;
        let key = restore.commit().await?;
        let owes_runs = importer.store.progress(key, 0).await?.owes_runs();
        let notes = owes_runs.then(|| "it is unfinished, and goes on only when its manifest is applied".to_owned());
        importer.record(batch_id, Stored { key, new: true, notes: notes.into_iter().collect() }, report).await?;
    }
    Ok(())
}

/// The output without `--all`: each line is a run with the columns of its task.
pub async fn import_runs(importer: &Importer<'_>, reader: impl BufRead, report: &mut Report) -> Result<()> {
    let (mut lines, mut batches) = (Lines::new(reader), BTreeMap::<_, (Vec<_>, Vec<_>)>::new());
    while let Some(line) = lines.read::<Value>()? {
        let id = line["batch_id"].as_str().with_context(|| format!("line {} has no batch_id", lines.number))?;
        let (runs, tasks) = batches.entry(id.to_owned()).or_default();
        runs.push(columns::only(&line, columns::RUNS));
        tasks.push(columns::only(&line, columns::TASKS));
    }
    for (id, (runs, tasks)) in batches {
        let Some(batch_id) = importer.admit(&id, report) else { continue };
        let team_ids: HashSet<_> = runs.iter().map(|run| &run["team_id"]).collect();
        let team = |id: &Value| json!({"team_id": id, "name": id.as_str().and_then(|id| id.split('@').next())});
        let foreign = Foreign {
            batch_id: batch_id.clone(),
            origin: "an export of runs".into(),
            dataset: "imported".into(),
            scoring: json!({"scorer": "imported"}),
            tasks,
            teams: team_ids.into_iter().map(team).collect(),
            runs,
            scores: Vec::new(),
        };
        match batch::store(importer, foreign, stream::empty()).await {
            Ok(stored) => {
                report.skip(format!("the traces and conditions of {id}"), "only `export --all` writes them");
                importer.record(batch_id, stored, report).await?;
            }
            Err(error) => report.fail(id, &error),
        }
    }
    Ok(())
}
