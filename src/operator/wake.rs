//! What starts a reconciliation, besides a change in the cluster: commits, and a periodic sweep.

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::Result;
use futures::{
    TryFutureExt,
    channel::mpsc::{self, UnboundedReceiver, UnboundedSender},
};
use kube::ResourceExt;
use kube_runtime::reflector::ObjectRef;
use tokio::{sync::Notify, time::timeout};

use super::{
    Context,
    cache::{Batch, Campaign, Team},
};

/// A busy batch commits hundreds of times a second; this is how often that wakes it.
const COMMITS_SETTLE: Duration = Duration::from_millis(40);
const SWEEP_EVERY: Duration = Duration::from_secs(15);
/// A connection that the network dropped without a word would be waited on for good.
const GIVE_UP_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Wake {
    batches: UnboundedSender<ObjectRef<Batch>>,
    teams: UnboundedSender<ObjectRef<Team>>,
    campaigns: UnboundedSender<ObjectRef<Campaign>>,
    sweep: Arc<Notify>,
}

pub struct Triggers {
    pub batches: UnboundedReceiver<ObjectRef<Batch>>,
    pub teams: UnboundedReceiver<ObjectRef<Team>>,
    pub campaigns: UnboundedReceiver<ObjectRef<Campaign>>,
}

// Sending fails only once the controllers have stopped.
impl Wake {
    pub fn new() -> (Self, Triggers) {
        let (batches, teams, campaigns) = (mpsc::unbounded(), mpsc::unbounded(), mpsc::unbounded());
        let wake = Self { batches: batches.0, teams: teams.0, campaigns: campaigns.0, sweep: Arc::default() };
        (wake, Triggers { batches: batches.1, teams: teams.1, campaigns: campaigns.1 })
    }

    pub fn batch(&self, batch: ObjectRef<Batch>) {
        let _ = self.batches.unbounded_send(batch);
    }

    pub fn team(&self, team: ObjectRef<Team>) {
        let _ = self.teams.unbounded_send(team);
    }

    pub fn campaign(&self, campaign: ObjectRef<Campaign>) {
        let _ = self.campaigns.unbounded_send(campaign);
    }

    pub fn sweep(&self) {
        self.sweep.notify_one();
    }
}

/// Wakes each batch whose workers have claimed or ended a run. Batches also poll, so nothing depends on this.
pub async fn on_commits(cx: &Context) {
    loop {
        if let Ok(Err(error)) = timeout(GIVE_UP_AFTER, listen(cx)).await {
            tracing::warn!("cannot listen to the database: {error:#}");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}

async fn listen(cx: &Context) -> Result<()> {
    let mut listener = cx.store.listen().await?;
    loop {
        let mut owners = HashSet::from([listener.recv().await?.payload().to_owned()]);
        wake_owners(cx, owners.drain());
        let settled = tokio::time::Instant::now() + COMMITS_SETTLE;
        while let Ok(notice) = tokio::time::timeout_at(settled, listener.recv()).await {
            owners.insert(notice?.payload().to_owned());
        }
        wake_owners(cx, owners.into_iter());
    }
}

/// Does what a finalizer would, without ever holding up a deletion: stops the work of batches that are gone, and
/// closes their books. It also finds finished batches that owe runs again.
pub async fn sweep(cx: &Context) {
    loop {
        if let Err(error) = timeout(GIVE_UP_AFTER, sweep_once(cx)).await.unwrap_or_else(|late| Err(late.into())) {
            tracing::warn!("cannot sweep: {error:#}");
        }
        let _ = timeout(SWEEP_EVERY, cx.wake.sweep.notified()).await;
    }
}

async fn sweep_once(cx: &Context) -> Result<()> {
    // Owners first: one that appears in between is then in the cache too.
    let owners = cx.store.owners(&cx.options.watch_namespaces).await?;
    let living: HashSet<_> = cx.caches.living_batches().filter_map(|batch| batch.uid()).collect();
    let campaigns = cx.caches.campaigns.state().into_iter().filter_map(|campaign| campaign.uid());
    cx.memory.keep_only(&living.iter().cloned().chain(campaigns).collect());
    let (kept, gone): (Vec<_>, Vec<_>) = owners.into_iter().partition(|(owner, _)| living.contains(owner));
    for (owner, _) in gone {
        cx.store.disown(&owner).await?;
    }
    for key in cx.store.abandoned_batches().await? {
        let closed = cx.store.release_lost_runs(key, None).and_then(|()| cx.store.summarise(key));
        if let Err(error) = closed.await {
            tracing::warn!(key, "cannot close the books of a batch: {error:#}");
        }
    }
    wake_owners(cx, kept.into_iter().filter_map(|(owner, owes_runs)| owes_runs.then_some(owner)));
    Ok(())
}

fn wake_owners(cx: &Context, owners: impl Iterator<Item = String>) {
    for batch in owners.filter_map(|owner| cx.caches.living_batch(&owner)) {
        cx.memory.update(&*batch, |memo| memo.stirred = true);
        cx.wake.batch(ObjectRef::from_obj(&batch));
    }
}
