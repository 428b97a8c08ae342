//! The controllers, the Jobs that they make, and the metrics.

mod batches;
mod cache;
mod campaigns;
mod database;
mod environment;
mod jobs;
mod lease;
mod loader;
mod memory;
mod metrics;
mod plan;
mod prompts;
mod server;
mod sidecars;
mod staff;
mod status;
mod teams;
mod vigil;
mod wake;
mod watch;
mod workers;

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context as _, Result};
use futures::{Stream, StreamExt, stream};
use kube::{Client, Resource};
use kube_runtime::{
    Controller,
    controller::Config,
    events::{Recorder, Reporter},
    reflector::{self, ObjectRef},
};
use tokio::sync::SetOnce;
use url::Url;

use self::{cache::Caches, lease::Lease, memory::Memory, metrics::Metrics, wake::Wake, watch::Watches};
use crate::store::Store;

/// The field manager, and the source of Events.
const NAME: &str = "evalyard";

#[derive(clap::Args)]
pub struct Options {
    /// The results database. Its role must own it and have CREATEROLE
    #[arg(long, env = "EVALYARD_DATABASE_URL", hide_env_values = true)]
    database_url: String,

    /// Take the database's password from this Secret in the operator's namespace, making it if it is missing
    #[arg(long, env = "EVALYARD_PASSWORD_SECRET")]
    password_secret: Option<String>,

    /// Verify the database's certificate against these CA certificates, here and in every worker
    #[arg(long, env = "EVALYARD_DATABASE_CA", value_name = "PEM", allow_hyphen_values = true, hide_env_values = true)]
    database_ca: Option<String>,

    /// Serve only these namespaces; by default all
    #[arg(long, env = "EVALYARD_WATCH_NAMESPACES", value_delimiter = ',')]
    watch_namespaces: Vec<String>,

    /// The Lease, in the operator's namespace, that its replicas compete for
    #[arg(long, env = "EVALYARD_LEASE", default_value = NAME)]
    lease: String,

    /// This replica's name in the Lease; by default a random one
    #[arg(long, env = "EVALYARD_REPLICA")]
    replica: Option<String>,

    /// The image of the workers
    #[arg(long, env = "EVALYARD_WORKER_IMAGE")]
    worker_image: String,

    /// Its pull policy
    #[arg(long, env = "EVALYARD_WORKER_PULL_POLICY", default_value = "IfNotPresent")]
    worker_pull_policy: String,

    /// Secrets, in each batch's namespace, for pulling it
    #[arg(long, env = "EVALYARD_WORKER_PULL_SECRETS", value_delimiter = ',')]
    worker_pull_secrets: Vec<String>,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
}

/// What every reconciliation shares.
struct Context {
    options: Options,
    client: Client,
    store: Store,
    /// The database as pods in any namespace reach it.
    database_url: Url,
    /// Set once this replica has the lease. Until then its caches are empty.
    leading: OnceLock<()>,
    /// Set once the schema is up to date.
    migrated: SetOnce<()>,
    caches: Caches,
    wake: Wake,
    memory: Memory,
    events: Recorder,
    metrics: Metrics,
}

/// Runs until `shutdown`, or until it loses the lease. A reconciliation can be cut off anywhere, so there is nothing to wait for.
pub async fn run(options: Options, shutdown: impl Future<Output = ()>) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let mut config = kube::Config::infer().await.context("cannot find a Kubernetes cluster")?;
    let lease = Lease::new(config.clone(), &options.lease, options.replica.as_deref()).await?;
    // Longer than a watch stays silent; the client has no limit of its own.
    config.read_timeout = Some(Duration::from_secs(300));
    let client = Client::try_from(config)?;
    let database_url = database::url(&client, &options).await?;

    let (wake, triggers) = Wake::new();
    let mut watches = Watches::new(&client, &options.watch_namespaces, &wake);
    let cx = Arc::new(Context {
        store: Store::new(database_url.as_str())?,
        database_url,
        leading: OnceLock::new(),
        migrated: SetOnce::new(),
        caches: Caches::new(&mut watches),
        wake,
        memory: Memory::default(),
        events: Recorder::new(client.clone(), Reporter { controller: NAME.into(), instance: None }),
        metrics: Metrics::new()?,
        options,
        client,
    });

    let controllers = async {
        cx.leading.get_or_init(|| ());
        watches.start();
        cx.caches.wait_until_ready().await?;
        let batches = controller(&cx.caches.batches, triggers.batches);
        let teams = controller(&cx.caches.teams, triggers.teams);
        let campaigns = controller(&cx.caches.campaigns, triggers.campaigns);
        tokio::join!(
            batches.run(batches::reconcile, batches::retry, cx.clone()).count(),
            teams.run(teams::reconcile, teams::retry, cx.clone()).count(),
            campaigns.run(campaigns::reconcile, campaigns::retry, cx.clone()).count(),
            async {
                database::migrate(&cx).await;
                tokio::join!(wake::on_commits(&cx), wake::sweep(&cx));
            },
        );
        Ok(())
    };
    tokio::select! {
        outcome = lease.lead(controllers) => return outcome,
        outcome = server::serve(listener, cx.clone()) => return outcome,
        () = shutdown => {}
    }
    lease.release().await;
    Ok(())
}

fn controller<K>(
    cache: &reflector::Store<K>,
    triggers: impl Stream<Item = ObjectRef<K>> + Send + 'static,
) -> Controller<K>
where
    K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + serde::de::DeserializeOwned + Send + Sync + 'static,
{
    Controller::for_stream(stream::pending(), cache.clone())
        .with_config(Config::default().concurrency(8))
        .reconcile_on(triggers)
}

/// Gives a call to the API server a deadline, retries included.
async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    let limited = tokio::time::timeout(Duration::from_secs(15), request).await;
    limited.unwrap_or_else(|elapsed| Err(kube::Error::Service(elapsed.into())))
}
