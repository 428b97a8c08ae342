//! `evalyard failures`

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{
    database::Location,
    figures,
    output::{Cell, Output, Page, Table, note},
};
use crate::{
    report::failures::{self, Failures},
    store::RunState,
};

#[derive(clap::Args)]
pub struct ShowFailures {
    /// The batch's id or name
    batch: String,

    /// Only failures of these kinds
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(["wrong", "malformed", "crashed"]).try_map(|name| name.parse::<RunState>()))]
    kind: Vec<RunState>,

    /// The most runs to list; the groups count them all [default: 30 in a table, else all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl ShowFailures {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let batch = database.batch(&self.batch).await?;
        let kinds = if self.kind.is_empty() { &RunState::FAILURES } else { &self.kind[..] };
        let failures = failures::failures(&database.store, &batch, kinds, self.output.limit(self.limit, 30)).await?;
        self.output.print(&failures, page)?;
        if let Some(run) = failures.runs.first() {
            let command = database.command(&batch.namespace, &["trace", &batch.batch_id, &run.task_id]);
            note(&format!("\nTo read one: {command}"));
        }
        Ok(())
    }
}

fn page(Failures { batch_id, rates, groups, runs }: &Failures) -> Page {
    let failed: u64 = groups.iter().map(|group| group.runs).sum();
    let mut page = Page::default();
    page.heading(format!("{batch_id}: {failed} failed, of {}", figures::coverage(rates)));
    let groups = groups.iter().map(|group| {
        [
            group.state.to_string().into(),
            group.runs.into(),
            group.tasks.into(),
            group.terminated_by.as_ref().into(),
            if group.had_tool_errors { "yes" } else { "no" }.into(),
            group.failure_stage.as_ref().into(),
            (&group.example_task).into(),
            group.error.as_ref().into(),
        ]
    });
    page.table(Table::new(&["kind", "runs", "tasks", "ending", "tool_errors", "stage", "example", "error"], groups));

    let rows = runs.iter().map(|run| {
        let texts = [&run.final_answer, &run.gold_answer, &run.error, &run.failure_stage, &run.root_cause];
        let facts = [
            (&run.task_id).into(),
            run.attempt.into(),
            run.state.to_string().into(),
            run.terminated_by.as_ref().into(),
        ];
        [&facts[..], &texts.map(|text| Cell::excerpt(text.as_deref()))].concat()
    });
    let header = ["task", "attempt", "kind", "ending", "answer", "gold", "error", "failure_stage", "root_cause"];
    let table = Table::new(&header, rows);
    page.table(table.clone().without_empty_columns()).csv(table);
    if failed > runs.len() as u64 {
        page.text(format!("{} more; raise --limit to list them.", failed - runs.len() as u64));
    }
    page
}
