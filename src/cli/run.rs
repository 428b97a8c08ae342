//! `evalyard run`: the operator's steps and the worker's loop, in one process.

pub mod campaigns;
pub mod environment;
mod next;
pub mod progress;
mod results;
mod revision;
pub mod shared;

use std::{env, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kube::ResourceExt;

pub use self::results::GATE_FAILED;
use self::{environment::Files, revision::Prepared, shared::Shared};
use super::{
    database::{DEFAULT_NAMESPACE, Database, DatabaseOptions},
    output,
    signals::Signals,
};
use crate::{
    api::{BlockReason, EvalBatch, Manifests, SecretKeyRef},
    batch::{self, Environment, Hold, Observation, Standing},
    sandbox::Sandbox,
    store::{BatchRecord, Claimant, LOCAL_OWNER, Store},
    team::Team,
    tools::Toolbox,
    worker::{self, Stop},
};

/// How often to look at runs that another command holds.
const WATCH_OTHERS_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Run {
    /// Manifests: files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", required = true, num_args = 1.., value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The namespace of resources that name none
    #[arg(short, long, default_value = DEFAULT_NAMESPACE)]
    namespace: String,

    /// Measure again as the next revision, even if nothing has changed
    #[arg(long)]
    fresh: bool,

    /// json prints a List of the batches with their status, as kubectl would
    #[arg(short, long, value_enum, default_value_t)]
    output: results::Format,

    #[command(flatten)]
    database: DatabaseOptions,
}

impl Run {
    pub async fn run(self) -> Result<ExitCode> {
        let mut manifests = Manifests::read(&self.files)?.within(&self.namespace);
        let plain = manifests.batches.len();
        ensure!(
            plain + manifests.campaigns.len() > 0,
            "the manifests hold no EvalBatch or EvalCampaign; add one, or name its file with -f"
        );
        manifests.warnings.iter().for_each(|warning| super::output::note(&format!("warning: {warning}")));
        let again = self.again()?;
        let database = self.database.open().await?;
        let store = &database.store;
        let shared = &Shared::default();
        let laid_out = campaigns::lay_out(store, &mut manifests, shared, self.fresh).await?;

        // Every batch is checked before any spends.
        let mut batches = Vec::new();
        for (batch, folder) in &manifests.batches {
            let files = Files { manifests: &manifests, batch, folder, shared };
            // A fresh cell is one of a new round, and has its id already.
            let prepared = prepare(store, &files, self.fresh && batches.len() < plain, &batches).await;
            batches.push((files, prepared));
        }
        let all_ready = batches.iter().all(|(_, prepared)| prepared.record.is_ok());

        let stop = Signals::new()?.into_stop();
        let ready = batches.iter().filter_map(|(files, prepared)| Some((files, prepared.record.as_ref().ok()?)));
        for (files, record) in ready.filter(|_| all_ready) {
            if !record.settings.paused && !stop.drain.is_cancelled() {
                store.retry_crashed(record.batch_key).await?;
                progress::show_during(store, record, &stop, work(&database, record, &files.sandbox(), &stop)).await?;
            }
        }

        let mut finished = Vec::new();
        for (files, prepared) in batches {
            finished.push(finish(store, &files, prepared).await?);
        }
        let mut grids = Vec::new();
        for campaign in laid_out {
            grids.push(campaigns::finish(store, campaign, &finished[plain..]).await?);
        }
        let code = results::print(&finished, &grids, self.output, &again)?;
        if let Some(suggestion) = next::suggestion(&database, &finished[..plain]) {
            output::note(&suggestion);
        }
        Ok(code)
    }

    /// This command as it must be typed to resume. In another namespace or database, every run would be paid for again.
    fn again(&self) -> Result<String> {
        let files: Vec<_> = self.files.iter().map(|file| file.to_string_lossy()).collect();
        let mut words: Vec<_> = files.iter().map(|file| &**file).collect();
        if self.namespace != DEFAULT_NAMESPACE {
            words.extend(["-n", &self.namespace]);
        }
        // The URL may hold a password.
        let database = if self.database.is_on_the_command_line() { " --database-url <the same>" } else { "" };
        Ok(format!("{} run -f {}{database}", super::program(), shlex::try_join(words)?))
    }
}

async fn prepare(store: &Store, files: &Files<'_>, fresh: bool, earlier: &[(Files<'_>, Prepared)]) -> Prepared {
    let mut prepared = revision::prepare(store, files, fresh, earlier.iter().map(|(_, other)| &other.batch)).await;
    if let Ok(record) = &prepared.record
        && let Err(hold) = check_before_spending(store, files, record).await
    {
        prepared.record = Err(hold);
    }
    prepared
}

/// A cluster can wait for a key or a baseline to be applied; a command cannot.
async fn check_before_spending(store: &Store, files: &Files<'_>, record: &BatchRecord) -> Result<(), Hold> {
    let spec = &files.batch.spec;
    batch::check_exclusions(&record.census, spec.scoring.max_excluded)?;
    if store.progress(record.batch_key, 0).await?.owes_runs() {
        Toolbox::new(&record.settings.team, &key, &files.sandbox())
            .map_err(|problem| BlockReason::ToolUnavailable.because(problem))?;
        Team::new(&record.settings.team, &key, &files.sandbox())
            .map_err(|problem| BlockReason::ModelUnavailable.because(problem))?;
    }
    if let Some(baseline) = &spec.gate.baseline {
        let names_it = |batch: &EvalBatch| [batch.batch_id(), batch.name_any()].contains(baseline);
        let coming = files.manifests.batches.iter().any(|(batch, _)| names_it(batch));
        if !coming && store.find_batch(&record.namespace, baseline).await?.is_none() {
            let problem = format!("gate.baseline names {baseline:?}, but there is no such batch; run it first");
            return Err(BlockReason::BatchInvalid.because(problem).into());
        }
    }
    Ok(())
}

pub fn key(secret: &SecretKeyRef) -> Result<String, String> {
    let found = env::var(&secret.key).ok().filter(|key| !key.is_empty());
    found.ok_or_else(|| format!("the key comes from the environment variable {}, which is not set", secret.key))
}

/// Works until the batch owes nothing, cannot go on, or is stopped.
pub async fn work(database: &Database, record: &BatchRecord, sandbox: &Sandbox, stop: &Stop) -> Result<()> {
    let claimant = Claimant {
        batch_key: record.batch_key,
        owner: LOCAL_OWNER.into(),
        name: format!("local-{}-{:08x}", std::process::id(), fastrand::u32(..)),
        tasks: Claimant::ALL_TASKS,
        workers: 1,
    };
    let store = &database.store;
    loop {
        let progress = store.progress(record.batch_key, 0).await?;
        if !progress.owes_runs() || progress.hindrance.is_some() || stop.drain.is_cancelled() {
            return Ok(());
        }
        let current = store.batch(&record.namespace, &record.batch_id).await?;
        let owner = current.context("the batch is no longer stored")?.settings.owner;
        ensure!(owner == record.settings.owner, "an EvalBatch on a cluster has taken over {}", record.batch_id);

        if progress.expired {
            store.release_lost_runs(record.batch_key, None).await?;
        }
        if progress.queued.is_empty() || progress.in_flight >= record.settings.parallelism || progress.is_probing() {
            // Another command holds them, or one that was killed and whose leases must run out.
            tokio::time::sleep(WATCH_OTHERS_EVERY).await;
        } else {
            worker::work(&database.url, claimant.clone(), &key, sandbox, stop).await?;
        }
    }
}

async fn finish(store: &Store, files: &Files<'_>, prepared: Prepared) -> Result<results::Finished> {
    let Prepared { mut batch, record, previous } = prepared;
    let (mut summary, mut change) = (None, None);
    let (record, standing) = match record {
        Err(Hold::Blocked(block)) if block.reason == BlockReason::TooManyExcluded => {
            // It was prepared, so its status can count what is left out.
            let record = store.batch(&batch.namespace().unwrap_or_default(), &batch.batch_id()).await?;
            if let Some(record) = &record {
                summary = Some(store.summarise(record.batch_key).await?);
            }
            (record, Standing::Held(block.into()))
        }
        Err(hold) => (None, Standing::Held(hold)),
        Ok(record) => {
            let progress = store.progress(record.batch_key, 0).await?;
            let summary = summary.insert(store.summarise(record.batch_key).await?);
            let standing = match batch::standing(&batch.spec, &record, &progress) {
                Some(standing) => standing,
                None => batch::conclude(store, &batch.spec, &record, summary)
                    .await
                    .map_or_else(Standing::Held, Standing::Finished),
            };
            if let (Standing::Finished(_), Some(previous)) = (&standing, &previous) {
                change = Some(batch::baseline(store, previous, &record).await?);
            }
            (Some(record), standing)
        }
    };
    if let Standing::Held(Hold::Failed(error)) = standing {
        bail!(error);
    }
    let team = files.team().ok();
    let seen =
        Observation { standing: &standing, record: record.as_ref(), summary: summary.as_ref(), team: team.as_ref() };
    batch.status = Some(batch::status(&batch, &seen, Timestamp::now()));
    Ok(results::Finished { batch, change })
}
