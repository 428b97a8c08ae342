//! `evalyard import`

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::{
    database::Location,
    figures::{RATE_COLUMNS, rate_cells},
    output::{Output, Page, Table},
};
use crate::import::{Importer, Pattern, Report};

#[derive(clap::Args)]
pub struct Import {
    /// A postgres:// URL, an Inspect log, a file from `export`, or a folder of such files
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,

    /// Leave out the batches whose id matches, such as '*smoke*'; may be repeated
    #[arg(long, visible_alias = "skip", value_name = "PATTERN")]
    exclude: Vec<Pattern>,

    /// Only the batches whose id matches; may be repeated
    #[arg(long, value_name = "PATTERN")]
    only: Vec<Pattern>,

    /// Put this before each batch id, to keep it apart from a batch that is here already
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,

    /// The zone of timestamps that name none, such as Europe/Paris
    #[arg(long, default_value = "UTC", value_name = "ZONE", value_parser = |name: &str| TimeZone::get(name))]
    time_zone: TimeZone,

    /// The scorer of an Inspect log that decides success [default: the one that Inspect shows first]
    #[arg(long, value_name = "NAME")]
    scorer: Option<String>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl Import {
    pub async fn run(self) -> Result<()> {
        let database = self.location.write().await?;
        let importer = Importer {
            store: &database.store,
            namespace: &database.namespace,
            prefix: self.prefix.as_deref().unwrap_or_default(),
            only: &self.only,
            exclude: &self.exclude,
            time_zone: self.time_zone,
            scorer: self.scorer.as_deref(),
        };
        let mut report = Report::default();
        for source in &self.sources {
            importer.import(source, &mut report).await;
        }
        self.output.print(&report, page)?;
        let failures = report.left_out.iter().filter(|left_out| left_out.failed);
        let failures: Vec<_> = failures.map(|failure| format!("{}: {}", failure.what, failure.why)).collect();
        ensure!(failures.is_empty(), "cannot import {}", failures.join("\nnor "));
        Ok(())
    }
}

fn page(Report { batches, left_out }: &Report) -> Page {
    let rows = batches.iter().map(|batch| {
        let state = if batch.new { "imported" } else { "already there" };
        [&[(&batch.batch_id).into(), state.into()][..], &rate_cells(&batch.rates)[..5]].concat()
    });
    let mut page = Page::from(Table::new(&[&["batch", "state"][..], &RATE_COLUMNS[..5]].concat(), rows));
    let notes = batches.iter().flat_map(|batch| batch.notes.iter().map(|note| [(&batch.batch_id).into(), note.into()]));
    page.table(Table::new(&["batch", "note"], notes));
    // Failures go to standard error.
    let skipped = left_out.iter().filter(|left_out| !left_out.failed);
    page.table(Table::new(&["left_out", "why"], skipped.map(|one| [(&one.what).into(), (&one.why).into()])));
    let new = || batches.iter().filter(|batch| batch.new);
    let (count, runs) = (new().count(), new().map(|batch| batch.rates.total).sum::<u64>());
    page.text(format!("Batches imported: {count}, with {runs} runs. Already there: {}.", batches.len() - count));
    page
}
