//! Leader election. A lease fences nothing: while two operators overlap, stable names and the database keep them right.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use kube::{Client, Config};
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder};

/// How long a leader that died keeps the others waiting.
const LEASE_SECONDS: u64 = 20;
/// How long before its end the lease is renewed.
const GRACE_SECONDS: u64 = 10;

pub struct Lease(LeaseManager);

impl Lease {
    /// The Lease `name` in the operator's namespace. Under its old `identity`, a restarted leader goes on at once.
    pub async fn new(mut config: Config, name: &str, identity: Option<&str>) -> Result<Self> {
        // The read timeout also runs while a connection is idle, so it must be well above the time between requests.
        let limit = Some(Duration::from_secs(LEASE_SECONDS + GRACE_SECONDS));
        (config.connect_timeout, config.read_timeout, config.write_timeout) = (limit, limit, limit);
        let namespace = config.default_namespace.clone();
        let mut builder = LeaseManagerBuilder::new(Client::try_from(config)?, name)
            .with_namespace(namespace)
            .with_duration(LEASE_SECONDS)
            .with_grace(GRACE_SECONDS);
        if let Some(identity) = identity {
            builder = builder.with_identity(identity);
        }
        Ok(Self(builder.build().await.with_context(|| format!("cannot use the Lease {name}"))?))
    }

    /// Waits for the lease, then does `work` until another replica has it.
    pub async fn lead(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.changed().await;
        tracing::info!("this replica leads");
        tokio::select! {
            outcome = work => outcome,
            () = self.changed() => bail!("another replica has taken the lease"),
        }
    }

    /// Outlasts an outage of the API server. A leader that exited would be restarted ever more slowly, and be away for
    /// minutes after it.
    async fn changed(&self) {
        while let Err(error) = self.0.changed().await {
            tracing::warn!("cannot reach the lease: {error}");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    /// Lets the next operator start without waiting for the lease to end.
    pub async fn release(&self) {
        if let Err(error) = self.0.release().await {
            tracing::warn!("cannot release the lease: {error}");
        }
    }
}
