//! `evalyard experiment`

use std::slice;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use jiff::Timestamp;

use super::{
    database::{Database, Location},
    output::{Cell, Output, Page, Table, note},
};
use crate::{
    report::{experiment, nearest},
    stats::Finding,
    store::Experiment,
};

#[derive(clap::Args)]
pub struct Experiments {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Write down a hypothesis, best before the second batch has run
    Propose(Proposal),
    /// Settle it by the paired comparison of its two batches
    Conclude {
        name: String,
        /// The batch with the change, if the proposal named none
        #[arg(long, value_name = "BATCH")]
        after: Option<String>,
    },
    /// Show every hypothesis and how it came out
    List,
}

#[derive(clap::Args)]
struct Proposal {
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// What you changed, and why it should matter
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    hypothesis: String,
    /// The batch without the change
    #[arg(long, value_name = "BATCH")]
    before: String,
    /// The batch with it, which need not exist yet
    #[arg(long, value_name = "BATCH")]
    after: Option<String>,
    /// The hypothesis is that the change does harm
    #[arg(long)]
    expect_worse: bool,
}

impl Experiments {
    pub async fn run(self) -> Result<()> {
        let experiment = match self.step {
            Step::Propose(proposal) => propose(&self.location.write().await?, proposal).await?,
            Step::Conclude { name, after } => conclude(&self.location.write().await?, &name, after).await?,
            Step::List => {
                let database = self.location.read().await?;
                let experiments = database.store.experiments(&database.namespace).await?;
                if experiments.is_empty() {
                    note(&format!("There is no experiment in the namespace {}.", database.namespace));
                }
                return self.output.print(&experiments, |experiments| page(experiments));
            }
        };
        self.output.print(&experiment, |experiment| page(slice::from_ref(experiment)))
    }
}

async fn propose(database: &Database, proposal: Proposal) -> Result<Experiment> {
    let experiment = Experiment {
        batch_before: database.batch(&proposal.before).await?.batch_id,
        batch_after: proposal.after,
        name: proposal.name,
        hypothesis: proposal.hypothesis,
        expected: if proposal.expect_worse { Finding::Worse } else { Finding::Better },
        proposed_at: Timestamp::now(),
        outcome: None,
        conclusion: None,
        paired: None,
        concluded_at: None,
    };
    let is_new = database.store.propose(&database.namespace, &experiment).await?;
    ensure!(is_new, "there is an experiment {:?} already; choose another name", experiment.name);
    Ok(experiment)
}

async fn conclude(database: &Database, name: &str, after: Option<String>) -> Result<Experiment> {
    let all = database.store.experiments(&database.namespace).await?;
    let Some(found) = all.iter().find(|experiment| experiment.name == name) else {
        match nearest(name, all.iter().map(|experiment| experiment.name.as_str())) {
            Some(other) => bail!("there is no experiment {name:?}; did you mean {other:?}?"),
            None => bail!("there is no experiment {name:?}; `experiment list` shows them"),
        }
    };
    let after = after.or(found.batch_after.clone()).context("name the batch with the change: --after BATCH")?;
    let (before, after) = (database.batch(&found.batch_before).await?, database.batch(&after).await?);
    // Trying batches until one supports the hypothesis would prove anything. A name that came to nothing may be mended.
    if let Some(named) = &found.batch_after {
        let exists = database.store.find_batch(&database.namespace, named).await?.map(|batch| batch.batch_id);
        let settled_by = exists.or(found.outcome.map(|_| named.clone()));
        ensure!(
            settled_by.is_none_or(|id| id == after.batch_id),
            "{name:?} is about {named}; for {}, propose another experiment",
            after.batch_id
        );
    }
    experiment::conclude(&database.store, found.clone(), &before, &after).await
}

fn page(experiments: &[Experiment]) -> Page {
    let rows = experiments.iter().map(|experiment| {
        let paired = experiment.paired.as_ref();
        [
            experiment.proposed_at.into(),
            (&experiment.name).into(),
            (&experiment.batch_before).into(),
            experiment.batch_after.as_ref().into(),
            experiment.expected.to_string().into(),
            experiment.outcome.map_or("proposed".into(), |outcome| outcome.to_string()).into(),
            paired.map(|paired| paired.tasks).into(),
            Cell::number(paired.map(|paired| paired.difference), |difference| format!("{difference:+.3}")),
            Cell::rate(paired.map(|paired| paired.p_value)),
            Cell::excerpt(Some(&experiment.hypothesis)),
        ]
    });
    let header = ["date", "name", "before", "after", "expected", "outcome", "tasks", "difference", "p", "hypothesis"];
    let mut page = Page::from(Table::new(&header, rows));
    for (name, conclusion) in experiments.iter().filter_map(|one| Some((&one.name, one.conclusion.as_ref()?))) {
        page.text(format!("{name}: {conclusion}"));
    }
    page
}
