//! The controllers, the Jobs that they make, and the metrics.

mod batches;
mod cache;
mod database;
mod environment;
mod jobs;
mod memory;
mod metrics;
mod plan;
mod prompts;
mod server;
mod staff;
mod status;
mod teams;
mod wake;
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
use url::Url;

use self::{cache::Caches, memory::Memory, metrics::Metrics, wake::Wake};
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
    /// Set once the schema is up to date.
    migrated: OnceLock<()>,
    caches: Caches,
    wake: Wake,
    memory: Memory,
    events: Recorder,
    metrics: Metrics,
}

/// Runs until `shutdown`. A reconciliation can be cut off anywhere, so there is nothing to wait for.
pub async fn run(options: Options, shutdown: impl Future<Output = ()>) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let mut config = kube::Config::infer().await.context("cannot find a Kubernetes cluster")?;
    // Longer than a watch stays silent; the client has no limit of its own.
    config.read_timeout = Some(Duration::from_secs(300));
    let client = Client::try_from(config)?;
    let database_url = database::url(&client, &options).await?;

    let (wake, batch_triggers, team_triggers) = Wake::new();
    let cx = Arc::new(Context {
        store: Store::new(database_url.as_str())?,
        database_url,
        migrated: OnceLock::new(),
        caches: Caches::start(&client, &wake),
        wake,
        memory: Memory::default(),
        events: Recorder::new(client.clone(), Reporter { controller: NAME.into(), instance: None }),
        metrics: Metrics::new()?,
        options,
        client,
    });

    let controllers = async {
        cx.caches.wait_until_ready().await?;
        let batches = controller(&cx.caches.batches, batch_triggers);
        let teams = controller(&cx.caches.teams, team_triggers);
        tokio::join!(
            batches.run(batches::reconcile, batches::retry, cx.clone()).count(),
            teams.run(teams::reconcile, teams::retry, cx.clone()).count(),
            async {
                database::migrate(&cx).await;
                tokio::join!(wake::on_commits(&cx), wake::sweep(&cx));
            },
        );
        Ok(())
    };
    tokio::select! {
        outcome = controllers => outcome,
        outcome = server::serve(listener, cx.clone()) => outcome,
        () = shutdown => Ok(()),
    }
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
