//! `evalyard grounding`

use anyhow::Result;

use super::{
    database::Location,
    figures,
    output::{Cell, Output, Page, Table},
};
use crate::{
    report::grounding::{self, Grounding},
    store::RunGrounding,
};

#[derive(clap::Args)]
pub struct CheckGrounding {
    /// The batch's id or name
    batch: String,

    /// The most runs to list, least grounded first; all are checked [default: 30 in a table, else all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl CheckGrounding {
    pub async fn run(self) -> Result<()> {
        let database = self.location.write().await?;
        let (batch, listed) = (database.batch(&self.batch).await?, self.output.limit(self.limit, 30));
        self.output.print(&grounding::check_batch(&database.store, &batch, listed).await?, page)
    }
}

fn page(Grounding { batch_id, completed, summary, runs }: &Grounding) -> Page {
    let table = Table::of_records(runs.iter().map(|run| {
        vec![
            ("task", (&run.task_id).into()),
            ("attempt", run.attempt.into()),
            ("score", Cell::rate(run.score)),
            ("cited", run.cited.into()),
            ("retrieved", run.cited_and_retrieved.into()),
            ("quotes", run.quotes.into()),
            ("found", run.quotes_found.into()),
            ("facts_retrieved", Cell::rate(run.facts_retrieved)),
            ("facts_cited", Cell::rate(run.facts_cited)),
            ("unsupported", Cell::excerpt(unsupported(run).as_deref())),
        ]
    }));
    let mut page = Page::from(table.clone().without_empty_columns());
    page.csv(table).text(format!("Grounding of {batch_id}: {}.", figures::grounding(summary, *completed)));
    page
}

fn unsupported(run: &RunGrounding) -> Option<String> {
    let sources = run.citations.iter().filter(|one| !one.retrieved).map(|one| format!("[{}]", one.source));
    let quotes = run.citations.iter().flat_map(|one| &one.quotes).filter(|quote| !quote.found);
    sources.chain(quotes.map(|quote| format!("\"{}\"", quote.text))).reduce(|all, next| format!("{all} {next}"))
}
