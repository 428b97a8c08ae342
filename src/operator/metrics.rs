//! Prometheus metrics. Those of resources are built at each scrape from their status and their stored runs, so they
//! agree with both, survive a restart, and go when the resource goes. A standby knows of no resource.

mod resources;
mod scrape;

use std::{collections::HashMap, time::Duration};

use kube::ResourceExt;
use prometheus::{Histogram, IntCounter, Registry, Result, TextEncoder, histogram_opts};
use tokio::{sync::Mutex, time::timeout};

use self::scrape::Scrape;
use super::Context;
use crate::{
    api::{EvalBatch, Phase},
    store::{Store, Timings},
};

/// Well within the ten seconds that Prometheus waits.
const DATABASE_PATIENCE: Duration = Duration::from_secs(3);

pub struct Metrics {
    registry: Registry,
    pub reconcile_seconds: Histogram,
    pub reconcile_errors: IntCounter,
    timings: Mutex<TimingsByUid>,
}

/// Each with the `resourceVersion` at which it was read.
type TimingsByUid = HashMap<Option<String>, (Option<String>, Timings)>;

impl Metrics {
    pub fn new() -> Result<Self> {
        let reconcile_seconds = Histogram::with_opts(histogram_opts!(
            "evalyard_reconcile_duration_seconds",
            "Time taken by one pass over a batch.",
            vec![0.001, 0.01, 0.1, 1.0, 10.0]
        ))?;
        let reconcile_errors = IntCounter::new("evalyard_reconcile_errors_total", "Passes that failed.")?;
        let registry = Registry::new();
        registry.register(Box::new(reconcile_seconds.clone()))?;
        registry.register(Box::new(reconcile_errors.clone()))?;
        Ok(Self { registry, reconcile_seconds, reconcile_errors, timings: Mutex::default() })
    }
}

pub async fn render(cx: &Context) -> Result<Vec<String>> {
    let (batches, campaigns) = (cx.caches.batches.state(), cx.caches.campaigns.state());
    let batches: Vec<_> = batches.iter().filter_map(|batch| batch.0.as_ref().ok()).collect();
    let database_up = matches!(timeout(DATABASE_PATIENCE, cx.store.ping()).await, Ok(Ok(())));
    let mut timings = cx.metrics.timings.lock().await;
    // What is left unread keeps its last value, and the next scrape goes on from there.
    if database_up && let Ok(Err(error)) = timeout(DATABASE_PATIENCE, refresh(&cx.store, &batches, &mut timings)).await
    {
        tracing::warn!("cannot read the durations of runs: {error:#}");
    }

    let mut scrape = Scrape::default();
    let mut operator = scrape.of(&[]);
    operator.gauge("leader", "1 in the replica that holds the lease.", f64::from(cx.leading.get().is_some()));
    operator.gauge("database_up", "1 while the database answers.", f64::from(database_up));
    operator.flag("build_info", "The operator's version.", &[("version", env!("CARGO_PKG_VERSION"))]);
    let queued = cx.caches.queued_jobs();
    for batch in &batches {
        let timings = timings.get(&batch.metadata.uid).map(|(_, timings)| timings);
        let queued_jobs = batch.uid().and_then(|uid| queued.get(&uid).copied()).unwrap_or(0);
        resources::batch(&mut scrape, batch, timings, queued_jobs);
    }
    resources::profiles(&mut scrape, &batches);
    for campaign in campaigns.iter().filter_map(|campaign| campaign.0.as_ref().ok()) {
        resources::campaign(&mut scrape, campaign);
    }
    let mut pieces = scrape.finish();
    pieces.push(TextEncoder::new().encode_to_string(&cx.metrics.registry.gather())?);
    Ok(pieces)
}

/// A batch at rest costs one query in the life of the operator.
async fn refresh(store: &Store, batches: &[&EvalBatch], known: &mut TimingsByUid) -> anyhow::Result<()> {
    let living: std::collections::HashSet<_> = batches.iter().map(|batch| &batch.metadata.uid).collect();
    known.retain(|uid, _| living.contains(uid));
    for batch in batches {
        let running = batch.status.as_ref().is_some_and(|status| status.phase == Phase::Running);
        let read_at = known.get(&batch.metadata.uid).map(|(version, _)| version);
        if (running || read_at != Some(&batch.metadata.resource_version))
            && let Some(timings) = store.timings(&batch.uid().unwrap_or_default()).await?
        {
            known.insert(batch.uid(), (batch.resource_version(), timings));
        }
    }
    Ok(())
}
