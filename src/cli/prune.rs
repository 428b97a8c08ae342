//! `evalyard prune`

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::{
    batches::Selection,
    database::Location,
    output::{Output, Page, Table, note},
};
use crate::store::{BatchFilter, Footprint};

#[derive(clap::Args)]
pub struct Prune {
    what: What,

    #[command(flatten)]
    selection: Selection,

    /// Delete; without this, only show what would go
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    /// The events; runs, rates and verdicts stay
    Traces,
    /// Everything, the entry in the history too
    Batches,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pruned {
    batch_id: String,
    created_at: Timestamp,
    #[serde(flatten)]
    footprint: Footprint,
    deleted: bool,
    kept_because: Option<String>,
}

impl Prune {
    pub async fn run(self) -> Result<()> {
        let filter = BatchFilter::from(self.selection);
        let unbounded = BatchFilter { exclude: filter.exclude.clone(), ..BatchFilter::default() };
        ensure!(filter != unbounded, "say which batches: ids, a pattern such as '*smoke*' or '*', or --older-than 30d");
        let database = if self.yes { self.location.write().await? } else { self.location.read().await? };
        let store = &database.store;

        let mut all = Vec::new();
        for row in store.catalogue(&database.namespace, &filter, None, u32::MAX).await? {
            let Some(footprint) = store.footprint(row.batch_key).await? else { continue };
            let mut kept_because = match &footprint.eval_batch {
                _ if footprint.running => Some("it is running".into()),
                Some(name) if self.what == What::Batches => {
                    Some(format!("the EvalBatch {name} would run it again; delete that first"))
                }
                _ => None,
            };
            let deleting = self.yes && kept_because.is_none();
            let deleted = match self.what {
                What::Traces => deleting && store.prune_traces(row.batch_key).await?,
                What::Batches => deleting && store.prune_batch(row.batch_key).await?,
            };
            if deleting && !deleted {
                kept_because = Some("it started meanwhile".into());
            }
            all.push(Pruned { batch_id: row.batch_id, created_at: row.created_at, footprint, deleted, kept_because });
        }
        self.output.print(&all, |all| page(all, self.what))?;
        if all.is_empty() {
            note(&format!("No batch in the namespace {} matches.", database.namespace));
        } else if !self.yes {
            note("Nothing was deleted. To delete, add --yes.");
        }
        Ok(())
    }
}

fn page(all: &[Pruned], what: What) -> Page {
    let thing = if what == What::Traces { "its events" } else { "the batch" };
    let rows = all.iter().map(|Pruned { batch_id, created_at, footprint, deleted, kept_because }| {
        let action = match kept_because {
            Some(reason) => format!("kept: {reason}"),
            None if *deleted => format!("deleted {thing}"),
            None => format!("would delete {thing}"),
        };
        [(*created_at).into(), batch_id.into(), footprint.runs.into(), footprint.events.into(), action.into()]
    });
    Table::new(&["date", "batch", "runs", "events", "action"], rows).into()
}
