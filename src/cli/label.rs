//! `evalyard label`

use anyhow::{Result, ensure};

use super::{
    database::Location,
    output::{Output, Table},
};
use crate::{report::trace::Attempts, store::RunState};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("labels").required(true).multiple(true))]
pub struct Label {
    /// The batch's id or name
    batch: String,

    /// The task's id
    task: String,

    /// By default, every attempt at the task that failed
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,

    /// Where the run went wrong, in a word that `failures` groups by; '' clears it
    #[arg(long, visible_alias = "stage", value_name = "TEXT", group = "labels")]
    failure_stage: Option<String>,

    /// Why it went wrong; '' clears it
    #[arg(long, visible_alias = "cause", value_name = "TEXT", group = "labels")]
    root_cause: Option<String>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl Label {
    pub async fn run(self) -> Result<()> {
        let database = self.location.write().await?;
        let (store, batch) = (&database.store, database.batch(&self.batch).await?);
        let attempts = Attempts::of(store, &batch, &self.task).await?;
        let ids: Vec<_> = match self.attempt {
            Some(_) => vec![attempts.run(self.attempt)?.run_id],
            None => attempts
                .runs
                .iter()
                .filter(|run| RunState::FAILURES.contains(&run.state))
                .map(|run| run.run_id)
                .collect(),
        };
        ensure!(!ids.is_empty(), "no attempt at {:?} failed; to label one all the same, add --attempt", self.task);
        store.label(&ids, self.failure_stage.as_deref(), self.root_cause.as_deref()).await?;

        let mut runs = Attempts::of(store, &batch, &self.task).await?.runs;
        runs.retain(|run| ids.contains(&run.run_id));
        self.output.print(&runs, |runs| {
            let rows = runs.iter().map(|run| {
                let (stage, cause) = (run.failure_stage.as_ref(), run.root_cause.as_ref());
                [(&run.task_id).into(), run.attempt.into(), run.state.to_string().into(), stage.into(), cause.into()]
            });
            Table::new(&["task", "attempt", "kind", "failure_stage", "root_cause"], rows).into()
        })
    }
}
