//! `evalyard check`: all that is known of a batch before anything is spent.

mod page;
mod report;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use kube::ResourceExt;

use self::report::{BatchReport, Report, SEARCH_TOOL};
use super::{
    database::{Database, Location},
    output::{Output, note},
    run::{campaigns, environment::Files, shared::Shared},
};
use crate::{
    api::{BlockReason, EvalTeam, Manifests},
    batch::{self, Hold},
    campaign, team,
};

#[derive(clap::Args)]
pub struct Check {
    /// Manifests: files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    location: Location,
}

impl Check {
    pub async fn run(self) -> Result<ExitCode> {
        let manifests = Manifests::read(&self.files)?;
        ensure!(
            !manifests.batches.is_empty() || !manifests.teams.is_empty() || !manifests.campaigns.is_empty(),
            "the manifests hold no EvalTeam, EvalBatch or EvalCampaign; add one, or name its file with -f"
        );
        let needs_database = manifests.batches.iter().any(|(batch, _)| batch.spec.dataset.is_stored())
            || manifests.campaigns.iter().any(|(campaign, _)| campaign.spec.template.0.dataset.is_stored());
        let database = if needs_database { Some(self.location.read().await?) } else { None };
        let namespace = database.as_ref().map_or(self.location.namespace(), |database| &database.namespace);
        let mut manifests = manifests.within(namespace);

        let shared = &Shared::default();
        let mut problems = add_cells(&mut manifests, shared, database.as_ref()).await?;
        problems.extend(manifests.teams.iter().filter_map(|team| team_problem(&manifests, team)));
        let mut report = Report { ok: true, problems, warnings: manifests.warnings.clone(), batches: Vec::new() };
        for (batch, folder) in &manifests.batches {
            let mut found = BatchReport::new(batch);
            let files = Files { manifests: &manifests, batch, folder, shared };
            let checked = check(&files, database.as_ref(), &mut found).await;
            let namesake = report
                .batches
                .iter()
                .find(|other| (&other.namespace, &other.batch_id) == (&found.namespace, &found.batch_id));
            found.blocked = match (checked, namesake) {
                (Err(Hold::Failed(error)), _) => return Err(error),
                (Err(Hold::Blocked(block)), _) => Some(block),
                (Err(waiting), _) => Some(BlockReason::TeamInvalid.because(waiting)),
                (Ok(()), Some(other)) => Some(
                    BlockReason::BatchIdInUse
                        .because(format!("the EvalBatch {} has this batchId too; set another", other.name)),
                ),
                (Ok(()), None) => None,
            };
            report.problems.extend(
                found.blocked.iter().map(|block| format!("{}: {}: {}", found.name, block.reason, block.message)),
            );
            if found.unsearched > 0 {
                report.warnings.push(format!(
                    "{}: the team cannot see the documents of {} tasks; if it should, give an agent the tool {SEARCH_TOOL}",
                    found.name, found.unsearched
                ));
            }
            report.batches.push(found);
        }

        report.ok = report.problems.is_empty();
        self.output.print(&report, page::of)?;
        report.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        report.problems.iter().for_each(|problem| note(&format!("error: {problem}")));
        Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Adds the first round of each campaign to the batches. Returns the problems of those that have no grid.
async fn add_cells(manifests: &mut Manifests, shared: &Shared, database: Option<&Database>) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for (campaign, folder) in manifests.campaigns.clone() {
        let store = database.map(|database| &database.store);
        let inputs = campaigns::inputs(manifests, &campaign, &folder, shared, store).await;
        match inputs.and_then(|inputs| Ok(campaign::cells(&campaign, &inputs, None)?)) {
            Ok(cells) => manifests.batches.extend(cells.into_iter().map(|cell| (cell.batch, folder.clone()))),
            Err(Hold::Failed(error)) => return Err(error),
            Err(hold) => problems.push(format!("{}: {hold}", campaign.name_any())),
        }
    }
    Ok(problems)
}

/// A team that a batch names is checked with that batch.
fn team_problem(manifests: &Manifests, team: &EvalTeam) -> Option<String> {
    let (name, namespace) = (team.name_any(), team.namespace());
    if manifests.batches.iter().any(|(batch, _)| batch.spec.team == name && batch.namespace() == namespace) {
        return None;
    }
    let maps = || manifests.config_maps.iter().filter(|map| map.namespace() == namespace);
    let resolved = team::resolve(&team.spec, |name| maps().find(|map| map.name_any() == name));
    let problem = resolved.and_then(|spec| Ok(team::validate(&spec)?)).err()?;
    Some(format!("team {name}: {problem}"))
}

/// Fills in as much of `report` as can be known, even of a batch that would be blocked.
async fn check(files: &Files<'_>, database: Option<&Database>, report: &mut BatchReport) -> Result<(), Hold> {
    let (spec, censuses) = (&files.batch.spec, &files.shared.censuses);
    let team = batch::resolve_team(spec, files)?;
    batch::check_prices(spec.budget, &team)?;
    match (files.read_dataset().await?, database) {
        (Some(read), _) => {
            let tasks = || stream::iter((1..).zip(read.iter())).map(|(position, task)| Ok((position, task?)));
            report.survey(spec, &team, (read.version(), read.scorer()), tasks, &*read, censuses).await
        }
        (None, Some(Database { store, .. })) => {
            let stored = batch::stored_dataset(store, files.batch).await?;
            let files = store.files(&report.namespace);
            report
                .survey(spec, &team, (&stored.version, stored.scorer), || store.tasks(&stored), &files, censuses)
                .await
        }
        (None, None) => unreachable!("the database is opened for any stored dataset"),
    }
}
