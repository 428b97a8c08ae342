//! The commands that run in pods.

use std::{env, net::SocketAddr};

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tracing_subscriber::{EnvFilter, filter::LevelFilter};

use super::signals::Signals;
use crate::{
    api::SecretKeyRef,
    model::scripted,
    operator,
    sandbox::Sandbox,
    store::{BatchKey, Claimant},
    worker,
};

pub async fn operator(options: operator::Options) -> Result<()> {
    log_as_json();
    let mut signals = Signals::new()?;
    operator::run(options, signals.next()).await
}

#[derive(clap::Args)]
pub struct Worker {
    /// The results database
    #[arg(long, env = "EVALYARD_DATABASE_URL", hide_env_values = true)]
    database_url: String,

    /// The `batch_key` of the batch
    #[arg(long)]
    batch: BatchKey,

    /// Claim runs only while the EvalBatch with this UID owns the batch
    #[arg(long)]
    owner: String,

    /// A name that no other worker has
    #[arg(long, env = "EVALYARD_WORKER_NAME")]
    name: String,

    /// Take only the attempts of the task at this position
    #[arg(long)]
    task: Option<i32>,

    /// How many workers share the batch's parallelism
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(i32).range(1..))]
    workers: i32,
}

impl Worker {
    pub async fn run(self) -> Result<()> {
        log_as_json();
        let tasks = self.task.map_or(Claimant::ALL_TASKS, |position| position..=position);
        let claimant =
            Claimant { batch_key: self.batch, owner: self.owner, name: self.name, tasks, workers: self.workers };
        worker::work(&self.database_url, claimant, &pod_secret, &Sandbox::in_pod(), &Signals::new()?.into_stop()).await
    }
}

#[derive(clap::Args)]
pub struct ScriptedModel {
    /// Where to listen
    #[arg(long, default_value = "127.0.0.1:8000")]
    listen: SocketAddr,
}

impl ScriptedModel {
    pub async fn run(self) -> Result<()> {
        let mut signals = Signals::new()?;
        let listener =
            TcpListener::bind(self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        eprintln!("A scripted model answers at http://{}/v1", listener.local_addr()?);
        tokio::select! {
            served = scripted::serve(listener) => Ok(served?),
            () = signals.next() => Ok(()),
        }
    }
}

/// The value of a Secret that the operator put into this pod's environment.
pub fn pod_secret(secret: &SecretKeyRef) -> Result<String, String> {
    env::var(worker::key_variable(secret)).map_err(|_| format!("this pod was not given the Secret {}", secret.name))
}

fn log_as_json() {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    tracing_subscriber::fmt().json().flatten_event(true).with_env_filter(filter).with_writer(std::io::stderr).init();
}
