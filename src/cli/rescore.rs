//! `evalyard rescore`: grades a batch's stored answers with another scorer.

use anyhow::Result;

use super::{
    database::Location,
    output::{Cell, Output, Page, Table},
    scorer::{self, ScorerOptions},
};
use crate::{
    batch::{self, Rescored},
    sandbox::Sandbox,
};

#[derive(clap::Args)]
pub struct Rescore {
    /// The batch's id or name
    batch: String,

    /// Only the runs of this family
    #[arg(long)]
    family: Option<String>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    scorer: ScorerOptions,

    #[command(flatten)]
    location: Location,
}

impl Rescore {
    pub async fn run(self) -> Result<()> {
        let (scoring, scorer) = self.scorer.build(&Sandbox::default())?;
        let database = self.location.write().await?;
        let record = database.batch(&self.batch).await?;
        let rescore = batch::Rescore {
            scoring: &scoring,
            scorer: &scorer,
            family: self.family.as_deref(),
            width: scorer::width(),
        };
        self.output.print(&rescore.run(&database.store, &record).await?, page)
    }
}

fn page(result: &Rescored) -> Page {
    let Rescored { graded, passed, pass_at_1, now_right, now_wrong, .. } = result;
    let first = |rate| format!("{rate:.3} on the same runs; {now_right} are now right and {now_wrong} now wrong");
    let changes = result.changes.iter().map(|change| {
        let now = if change.success { "right" } else { "wrong" };
        [Cell::from(&change.task_id), change.attempt.into(), now.into(), Cell::excerpt(Some(&change.answer))]
    });
    let mut page = Page::default();
    page.facts([
        ("Batch", Some(result.batch_id.clone())),
        ("Scorer", Some(result.scorer.clone())),
        ("pass@1", Some(format!("{pass_at_1:.3} ({passed} of {graded} runs)"))),
        ("95% interval", result.interval.map(|interval| format!("{:.3} to {:.3}", interval.low, interval.high))),
        ("Mean score", Some(format!("{:.3}", result.mean_score))),
        ("First pass@1", result.first_pass_at_1.map(first)),
        ("Runs left out", (!result.ungradable.is_empty()).then(|| result.left_out())),
    ])
    .table(Table::new(&["task", "attempt", "now", "answer"], changes))
    .text("The table `scores` has every grade. The batch's own result and verdict are unchanged.");
    page
}
