//! Claim, stream, score, commit. A Job's pod and `evalyard run` run this same loop.
//!
//! Runs are tasks that send notes to one writer. Each turn, the writer commits all that has gathered and claims more
//! in the same call, so the busier it is, the larger its commits.

mod calls;
mod ledger;
mod meter;
mod run;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use self::{
    ledger::Ledger,
    run::{Clearance, Note, Runner},
};
use crate::{
    api::{EvalTeamSpec, Scoring, SecretKeyRef, canonical},
    sandbox::{Sandbox, Sidecar},
    scoring::Scorer,
    store::{Claimant, Demand, Gates, Receipt, Setback, TryId, WorkerConnection},
    team::Team,
};

/// A quarter of the lease that the database grants.
const RENEW_EVERY: Duration = Duration::from_secs(5);
/// A model call starts only this soon after a renewal, while the lease certainly holds.
const TRUST_LEASE_FOR: Duration = Duration::from_secs(15);
/// How long events wait for a result to share a commit with.
const GATHER_FOR: Duration = Duration::from_millis(250);
/// How often a worker with nothing to do asks for a free slot.
const ASK_EVERY: Duration = Duration::from_millis(50);
/// How long an unused connection is kept. Connecting costs the server far more than a commit does.
const RELEASE_AFTER: Duration = Duration::from_secs(2);
/// The same when the server is short of connections. A worker that waits for a slot still keeps its own.
const CROWDED_RELEASE_AFTER: Duration = Duration::from_millis(60);
/// How often a worker that is running something asks for a free slot. It hears of most from its own results.
const ASK_WHILE_BUSY_EVERY: Duration = Duration::from_secs(1);
/// How long a worker that holds nothing waits for the database. One that holds results waits for good.
const IDLE_PATIENCE: Duration = Duration::from_secs(40);
/// How often a call that the database refused is sent again, so that one stray error loses no result.
const MAX_REFUSALS: u32 = 3;

/// Gives the value of a key, or says why it cannot.
pub type Secrets = dyn Fn(&SecretKeyRef) -> Result<String, String> + Send + Sync;

/// The environment variable in which a worker's pod gets a key.
pub fn key_variable(secret: &SecretKeyRef) -> String {
    format!("EVALYARD_KEY_{}", canonical::hash(&serde_json::json!(secret)).to_uppercase())
}

/// The containers that a worker's pod needs besides its own.
pub fn sidecars(team: &EvalTeamSpec, scoring: &Scoring) -> BTreeSet<Sidecar> {
    crate::team::sidecars(team).chain(crate::scoring::sidecars(scoring)).collect()
}

/// How to end a worker early. Either way its runs go back to the queue and use up no retry.
#[derive(Clone, Default)]
pub struct Stop {
    /// Start no more model calls, but keep the replies to those in flight.
    pub drain: CancellationToken,
    /// Abandon the calls in flight too.
    pub abort: CancellationToken,
}

/// Works until none of the claimant's tasks has a run that may start, or until stopped.
pub async fn work(
    database_url: &str,
    claimant: Claimant,
    secrets: &Secrets,
    sandbox: &Sandbox,
    stop: &Stop,
) -> Result<()> {
    let (notes, inbox) = mpsc::unbounded_channel();
    let now = Instant::now();
    let mut worker = Worker {
        connection: WorkerConnection::new(database_url)?,
        claimant,
        secrets,
        sandbox,
        stop: Stop { drain: stop.drain.child_token(), abort: stop.abort.child_token() },
        notes,
        inbox,
        ledger: Ledger::default(),
        runner: None,
        clearance: watch::Sender::new(Clearance { until: now, gates: Gates::default() }),
        demand: Demand::Queued,
        crowded: false,
        last_commit: now,
        renew_at: now,
    };
    let outcome = worker.turn_until_done().await;
    worker.stop.abort.cancel();
    worker.connection.release().await;
    outcome
}

struct Worker<'a> {
    connection: WorkerConnection,
    claimant: Claimant,
    secrets: &'a Secrets,
    sandbox: &'a Sandbox,
    stop: Stop,
    notes: mpsc::UnboundedSender<(TryId, Note)>,
    inbox: mpsc::UnboundedReceiver<(TryId, Note)>,
    ledger: Ledger,
    /// With the version of the settings that it was built from.
    runner: Option<(Arc<Runner>, i32)>,
    clearance: watch::Sender<Clearance>,
    demand: Demand,
    /// The server is short of connections.
    crowded: bool,
    last_commit: Instant,
    renew_at: Instant,
}

impl Worker<'_> {
    async fn turn_until_done(&mut self) -> Result<()> {
        let (mut failures, mut refusals) = (0, 0);
        loop {
            let error = match self.turn().await {
                Ok(()) if self.ledger.is_empty() && !self.wants_more() => return Ok(()),
                Ok(()) => {
                    (failures, refusals) = (0, 0);
                    self.gather().await;
                    continue;
                }
                Err(error) => error,
            };
            let setback = error.downcast_ref().map(Setback::of);
            let is_out_of_patience = match setback {
                None => true,
                Some(Setback::Crowded) => false,
                Some(Setback::Outage) => self.ledger.is_empty() && self.last_commit.elapsed() > IDLE_PATIENCE,
                Some(Setback::Refusal) => {
                    refusals += 1;
                    refusals > MAX_REFUSALS
                }
            };
            let is_stopping = self.stop.drain.is_cancelled() && self.ledger.is_empty()
                || self.stop.abort.is_cancelled() && failures > 3;
            if is_out_of_patience || is_stopping {
                return Err(error);
            }
            if failures == 0 {
                tracing::warn!("waiting for the database: {error:#}");
            }
            failures += 1;
            // The failed commit may have gone through, and granted claims that only a renewal finds.
            self.renew_at = Instant::now();
            tokio::time::sleep(Duration::from_millis(fastrand::u64(10..50 << failures.min(5)))).await;
        }
    }

    fn wants_more(&self) -> bool {
        self.demand == Demand::Queued && !self.stop.drain.is_cancelled()
    }

    async fn turn(&mut self) -> Result<()> {
        if self.runner.is_none() {
            // Before the first claim, so that a missing key holds up no run.
            self.runner = self.build_runner().await?;
        }
        while !self.ledger.is_full()
            && let Ok((id, note)) = self.inbox.try_recv()
        {
            self.ledger.record(id, note);
        }

        let sent_at = Instant::now();
        let renew = sent_at >= self.renew_at;
        let commit = self.ledger.commit(renew, !self.stop.drain.is_cancelled());
        let mut receipt = self.connection.commit(&self.claimant, &commit).await?;
        self.last_commit = Instant::now();
        self.ledger.settle(&receipt.lost);
        if renew {
            self.renew_at = sent_at + RENEW_EVERY;
        }
        self.ledger.calls.settle(std::mem::take(&mut receipt.calls), |gates| {
            let until = self.renew_at - RENEW_EVERY + TRUST_LEASE_FOR;
            self.clearance.send_replace(Clearance { until, gates });
        });
        self.follow(receipt).await
    }

    async fn follow(&mut self, receipt: Receipt) -> Result<()> {
        self.demand = receipt.demand;
        self.crowded = receipt.crowded.unwrap_or(self.crowded);
        match receipt.demand {
            Demand::Gone => self.stop.abort.cancel(),
            Demand::Unwanted => self.stop.drain.cancel(),
            Demand::Queued | Demand::Drained | Demand::Hindered => {}
        }
        if receipt.claims.is_empty() {
            return Ok(());
        }
        if self.runner.as_ref().is_none_or(|(_, version)| *version != receipt.settings_version) {
            match self.build_runner().await {
                Ok(Some(runner)) => self.runner = Some(runner),
                // Most likely the new settings need a key that only a new pod gets.
                failed => {
                    tracing::warn!(error = failed.err().map(|error| format!("{error:#}")), "handing over");
                    self.stop.drain.cancel();
                }
            }
        }
        let (runner, _) = self.runner.as_ref().context("the batch is no longer stored")?;
        for claim in receipt.claims {
            let abort = self.stop.abort.child_token();
            self.ledger.open((claim.run_id, claim.r#try), abort.clone());
            tokio::spawn(runner.clone().run(claim, abort));
        }
        Ok(())
    }

    async fn build_runner(&mut self) -> Result<Option<(Arc<Runner>, i32)>> {
        let Some(settings) = self.connection.settings(self.claimant.batch_key).await? else { return Ok(None) };
        let runner = Runner {
            team: Team::new(&settings.team, self.secrets, self.sandbox)?,
            scorer: Scorer::new(&settings.scoring, self.sandbox).map_err(|problem| anyhow!(problem))?,
            files: Arc::new(self.connection.files(self.claimant.batch_key)),
            notes: self.notes.clone(),
            drain: self.stop.drain.clone(),
            clearance: self.clearance.subscribe(),
        };
        Ok(Some((Arc::new(runner), settings.settings_version)))
    }

    /// Takes in notes until the next commit is due.
    async fn gather(&mut self) {
        let mut due = self.renew_at;
        if self.wants_more() {
            due = due.min(self.last_commit + if self.ledger.is_empty() { ASK_EVERY } else { ASK_WHILE_BUSY_EVERY });
        }
        if let Some(ask_at) = self.ledger.calls.ask_at() {
            due = due.min(ask_at);
        }
        let mut release_at = Some(self.last_commit + if self.crowded { CROWDED_RELEASE_AFTER } else { RELEASE_AFTER });
        while !self.ledger.is_urgent() {
            tokio::select! {
                Some((id, note)) = self.inbox.recv() => {
                    self.ledger.record(id, note);
                    due = due.min(Instant::now() + GATHER_FOR);
                }
                () = sleep_until(due) => return,
                () = sleep_until(release_at.unwrap_or(due)), if release_at.is_some() => {
                    release_at = None;
                    self.connection.release().await;
                }
            }
        }
    }
}
