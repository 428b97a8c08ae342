//! `evalyard export`

mod junit;
mod submission;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    database::Location,
    output::{Stream, csv},
    terminal,
};
use crate::store::{BatchRecord, EXPORT_VERSION, Rates, Rows, RunFilter, RunRow, Store};

const RUNS_PER_PAGE: u32 = 2000;

#[derive(clap::Args)]
pub struct Export {
    /// The batch's id or name
    batch: String,

    #[arg(short = 'o', long = "output", visible_alias = "format", value_enum, default_value_t)]
    format: Format,

    /// The events of every try, and not the runs
    #[arg(long)]
    events: bool,

    /// All that is stored of the batch, its tasks and their files included, as JSON Lines
    #[arg(long, conflicts_with = "events")]
    all: bool,

    /// The attempt that goes into a submission [default: 1]
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,

    #[command(flatten)]
    location: Location,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// One object a line
    #[default]
    #[value(alias = "json")]
    Jsonl,
    Csv,
    /// JUnit XML, with a test case for each run
    Junit,
    /// A submission to the GAIA leaderboard
    Gaia,
    /// A prediction file for HotpotQA's evaluation
    Hotpotqa,
}

impl Export {
    pub async fn run(self) -> Result<()> {
        let holds_rows = matches!(self.format, Format::Jsonl | Format::Csv);
        let is_submission = matches!(self.format, Format::Gaia | Format::Hotpotqa);
        ensure!(!self.all || self.format == Format::Jsonl, "--all writes JSON Lines; leave out -o");
        ensure!(!self.events || holds_rows, "--events needs -o jsonl or -o csv");
        ensure!(self.attempt.is_none() || is_submission, "--attempt needs -o gaia or -o hotpotqa");

        let database = self.location.read().await?;
        let (store, batch) = (&database.store, &database.batch(&self.batch).await?);
        let (rows, attempt) = (if self.events { Rows::EVENTS } else { Rows::RUNS }, self.attempt.unwrap_or(1));
        let planned = batch.settings.attempts;
        ensure!((1..=planned).contains(&attempt), "the attempts of {} are 1 to {planned}", batch.batch_id);

        let out = &mut Stream::default();
        match self.format {
            Format::Jsonl if self.all => everything(store, batch, out).await?,
            Format::Jsonl => {
                store.export(batch).await?.objects(rows, |row| out.line(&terminal::json(&row))).await?;
            }
            Format::Csv => {
                let write = |row: Vec<Option<String>>| {
                    out.write(&csv::record(row.iter().map(|value| value.as_deref().unwrap_or("")))?)
                };
                store.export(batch).await?.records(rows, write).await?;
            }
            Format::Junit => junit::write(&Finished::of(store, batch).await?, out).await?,
            Format::Gaia => submission::gaia(&Finished::of(store, batch).await?, attempt, out).await?,
            Format::Hotpotqa => submission::hotpot_qa(&Finished::of(store, batch).await?, attempt, out).await?,
        }
        out.flush()
    }
}

/// The last line counts the rows, so that a reader can tell a file that was cut short.
async fn everything(store: &Store, batch: &BatchRecord, out: &mut Stream) -> Result<()> {
    let header = json!({"evalyard_export": EXPORT_VERSION, "namespace": batch.namespace, "batch_id": batch.batch_id});
    out.line(&terminal::json(&header.to_string()))?;
    let (mut export, mut written) = (store.export(batch).await?, 0);
    for (table, rows) in Rows::TABLES {
        let write = |row: String| out.line(&format!(r#"{{"table":"{table}","row":{}}}"#, terminal::json(&row)));
        written += export.objects(rows, write).await?;
    }
    out.line(&json!({"rows": written}).to_string())
}

/// A batch that owes no run. A file that left runs out would pass for the whole.
struct Finished<'a> {
    store: &'a Store,
    batch: &'a BatchRecord,
    rates: Rates,
}

impl<'a> Finished<'a> {
    async fn of(store: &'a Store, batch: &'a BatchRecord) -> Result<Self> {
        let rates = Rates::from(&store.count(batch.batch_key).await?);
        let (id, owed) = (&batch.batch_id, rates.unfinished());
        ensure!(
            owed == 0 || batch.imported_from().is_some(),
            "{id} still owes {owed} runs; wait for it, or export what there is with -o jsonl or -o csv"
        );
        Ok(Self { store, batch, rates })
    }

    async fn each_run(&self, mut each: impl FnMut(&RunRow) -> Result<()>) -> Result<()> {
        let mut filter = RunFilter::default();
        while let page @ [.., last] = &self.store.runs(self.batch, &filter, RUNS_PER_PAGE).await?[..] {
            page.iter().try_for_each(&mut each)?;
            filter.after = Some(last.cursor());
        }
        Ok(())
    }
}
