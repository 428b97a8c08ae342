//! `evalyard retry`

use std::{env, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{
    database::{Database, Location},
    figures::{RATE_COLUMNS, rate_cells},
    output::{Output, Page, Table, note},
    run,
    signals::Signals,
};
use crate::{
    api::Verdict,
    batch::{self, Finish},
    sandbox::Sandbox,
    store::{BatchRecord, LOCAL_OWNER, Rates},
    team::Team,
};

#[derive(clap::Args)]
pub struct Retry {
    /// The batch's id or name
    batch: String,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Retried {
    batch_id: String,
    retried: u64,
    /// As they stand when the command ends.
    #[serde(flatten)]
    rates: Rates,
    /// The new verdict, if this command ran the runs itself.
    verdict: Option<Verdict>,
}

impl Retry {
    pub async fn run(self) -> Result<ExitCode> {
        let database = self.location.read().await?;
        let batch = database.batch(&self.batch).await?;
        let before = Rates::from(&database.store.count(batch.batch_key).await?);
        let (id, mut verdict, mut code) = (&batch.batch_id, None, ExitCode::SUCCESS);
        match batch.settings.owner.as_deref() {
            _ if before.crashed == 0 => note(&format!("No run of {id} has crashed, so there is nothing to retry.")),
            _ if batch.imported_from().is_some() => bail!("{id} was imported, so there is no team to run it with"),
            None => bail!("no EvalBatch has the batchId {id:?} now; apply its manifest again, and then retry"),
            Some(LOCAL_OWNER) => {
                ensure!(database.cluster().is_none(), "{id} was run by `evalyard run`; retry it with --database-url");
                ensure!(
                    before.unfinished() == 0 && !batch.settings.paused,
                    "{id} is unfinished or suspended; `evalyard run` on its manifest goes on with it, and retries too"
                );
                (verdict, code) = run_here(&database, &batch).await?;
            }
            Some(uid) => hand_to_operator(&database, &batch, uid).await?,
        }
        let rates = Rates::from(&database.store.count(batch.batch_key).await?);
        self.output.print(&Retried { batch_id: id.clone(), retried: before.crashed, rates, verdict }, page)?;
        Ok(code)
    }
}

async fn hand_to_operator(database: &Database, batch: &BatchRecord, uid: &str) -> Result<()> {
    let (namespace, name) = (&batch.namespace, &batch.settings.name);
    match database.cluster() {
        // This needs no more than the right to edit the EvalBatch.
        Some(cluster) => {
            let exists = cluster.raise_retry_generation(namespace, name, uid).await?;
            ensure!(exists, "the EvalBatch {name} was deleted; apply its manifest again, and then retry");
        }
        None => requeue(database, batch).await?,
    }
    note(&format!("The operator will run them again. To watch: kubectl -n {namespace} get evalbatch {name} --watch"));
    Ok(())
}

async fn requeue(database: &Database, batch: &BatchRecord) -> Result<()> {
    database
        .store
        .retry_crashed(batch.batch_key)
        .await
        .context("cannot queue the runs; that needs the tables' owner")?;
    database.store.summarise(batch.batch_key).await.map(drop)
}

async fn run_here(database: &Database, batch: &BatchRecord) -> Result<(Option<Verdict>, ExitCode)> {
    let (store, folder) = (&database.store, env::current_dir()?);
    let sandbox = Sandbox::local(&folder, [folder.clone()]);
    Team::new(&batch.settings.team, &run::key, &sandbox).map_err(anyhow::Error::msg)?;
    requeue(database, batch).await?;
    let stop = Signals::new()?.into_stop();
    run::progress::show_during(store, batch, &stop, run::work(database, batch, &sandbox, &stop)).await?;

    let (progress, summary) = (store.progress(batch.batch_key, 0).await?, store.summarise(batch.batch_key).await?);
    if progress.owes_runs() {
        let cause = progress
            .outage
            .map(|outage| outage.to_string())
            .or(progress.last_crash.filter(|_| progress.hindrance.is_some()));
        note(&format!(
            "Stopped: {}. `evalyard run` on its manifest goes on from here.",
            cause.unwrap_or("interrupted".into())
        ));
        return Ok((None, ExitCode::FAILURE));
    }
    let verdict = match batch::conclude_again(store, batch, &summary).await? {
        Some(Finish::Judged { judgement, .. }) => Some(judgement.verdict),
        _ => None,
    };
    let is_enforced = store.history_entry(batch).await?.and_then(|entry| entry.gate).is_some_and(|gate| gate.enforce);
    let gate_failed = is_enforced && verdict.is_some_and(|verdict| !verdict.passes());
    Ok((verdict, if gate_failed { ExitCode::from(run::GATE_FAILED) } else { ExitCode::SUCCESS }))
}

fn page(Retried { batch_id, retried, rates, verdict }: &Retried) -> Page {
    let verdict = verdict.map(|verdict| verdict.to_string());
    let row = [&[batch_id.into(), (*retried).into()][..], &rate_cells(rates), &[verdict.into()]].concat();
    Table::new(&[&["batch", "retried"][..], &RATE_COLUMNS, &["verdict"]].concat(), [row]).into()
}
