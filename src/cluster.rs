//! Kubernetes access that the command line and the operator share.

mod database;
mod tunnel;

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use kube::{
    Api, Client, Config,
    api::{Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};

pub use self::{
    database::{WORKER_SECRET, WORKER_SECRET_KEY, reachable_from_any_namespace, verify_with},
    tunnel::Tunnel,
};
use crate::api::EvalBatch;

const PATIENCE: Duration = Duration::from_secs(15);

/// A context of the user's kubeconfig.
pub struct KubeContext {
    pub name: String,
    kubeconfig: Kubeconfig,
}

impl KubeContext {
    /// The context called `name`, or else the current one. `None` if there is no kubeconfig, or it selects none.
    pub fn find(name: Option<&str>) -> Result<Option<Self>> {
        let files: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
            Some(paths) => env::split_paths(&paths).collect(),
            None => dirs::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        let mut kubeconfig = Kubeconfig::default();
        // As kubectl does, pass over the files that do not exist.
        for file in files.iter().filter(|file| file.exists()) {
            let merged = Kubeconfig::read_from(file).and_then(|next| kubeconfig.merge(next));
            kubeconfig = merged.with_context(|| format!("cannot read the kubeconfig {}", file.display()))?;
        }
        let name = name.map(String::from).or(kubeconfig.current_context.clone()).filter(|name| !name.is_empty());
        Ok(name.map(|name| Self { name, kubeconfig }))
    }

    pub fn namespace(&self) -> Option<String> {
        let named = self.kubeconfig.contexts.iter().find(|context| context.name == self.name)?;
        named.context.as_ref()?.namespace.clone().filter(|namespace| !namespace.is_empty())
    }

    pub async fn connect(self) -> Result<Cluster> {
        let options = KubeConfigOptions { context: Some(self.name), ..Default::default() };
        let config = Config::from_custom_kubeconfig(self.kubeconfig, &options).await?;
        #[allow(deprecated, reason = "it is the one provider of this build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        Ok(Cluster { client: config.try_into()? })
    }
}

/// A cluster, with the rights of the kubeconfig's user.
pub struct Cluster {
    client: Client,
}

impl Cluster {
    /// Raises the `retryGeneration` of the EvalBatch with this UID. False if it no longer exists.
    pub async fn raise_retry_generation(&self, namespace: &str, name: &str, uid: &str) -> Result<bool> {
        let batches = Api::<EvalBatch>::namespaced(self.client.clone(), namespace);
        let found = answer(batches.get_opt(name)).await?.filter(|batch| batch.metadata.uid.as_deref() == Some(uid));
        let Some(batch) = found else { return Ok(false) };
        let patch = serde_json::json!({"spec": {"retryGeneration": batch.spec.retry_generation + 1}});
        answer(batches.patch(name, &PatchParams::default(), &Patch::Merge(patch))).await?;
        Ok(true)
    }
}

async fn answer<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    match tokio::time::timeout(PATIENCE, request).await {
        Ok(Err(kube::Error::Api(status))) => Err(anyhow!("{}", status.message)),
        Ok(outcome) => Ok(outcome?),
        Err(_) => Err(anyhow!("the API server did not answer within {} s", PATIENCE.as_secs())),
    }
}
