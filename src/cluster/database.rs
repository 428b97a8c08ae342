//! Where an installation keeps the URL of its database.

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};
use kube::{Api, ResourceExt, api::ListParams};
use url::Url;

use super::{Cluster, answer};
use crate::store::PEM_CERTIFICATE;

/// In each namespace that has a batch: the URL, under `WORKER_SECRET_KEY`, of that namespace's role.
pub const WORKER_SECRET: &str = "evalyard-database";
pub const WORKER_SECRET_KEY: &str = "url";

const OPERATOR: &str = "app.kubernetes.io/name=evalyard,app.kubernetes.io/component=operator";

/// `url`, with a host that is only a Service's name completed by the namespace in which it was written.
pub fn reachable_from_any_namespace(url: &str, namespace: &str) -> Result<Url> {
    let mut url = Url::parse(url.trim()).context("the database URL is not a URL")?;
    if let Some(host) = url.host_str().filter(|host| !host.contains(['.', ':']) && *host != "localhost") {
        url.set_host(Some(&format!("{host}.{namespace}.svc")))?;
    }
    Ok(url)
}

/// Makes `url` verify the server. It gets the CA's certificates themselves, since pods in other namespaces have
/// nothing but the URL.
pub fn verify_with(url: &mut Url, pem: &str) -> Result<()> {
    ensure!(pem.contains(PEM_CERTIFICATE), "the database's CA holds no PEM certificate; mend database.caSecret");
    ensure!(!pem.contains("PRIVATE KEY"), "the database's CA holds a private key, which workers would get; remove it");
    // Under any other mode, the certificate would not be checked at all.
    if !url.query_pairs().any(|(name, mode)| name == "sslmode" && mode == "verify-ca") {
        url.query_pairs_mut().append_pair("sslmode", "verify-full");
    }
    url.query_pairs_mut().append_pair("sslrootcert", pem);
    Ok(())
}

impl Cluster {
    /// Logs in as the namespace's own role. A namespace that never had a batch has none, so there as the owner.
    pub async fn reader_url(&self, namespace: &str) -> Result<Url> {
        match self.secret(namespace, WORKER_SECRET, WORKER_SECRET_KEY).await? {
            Some(url) => reachable_from_any_namespace(&url, namespace),
            None => self.owner_url().await.with_context(|| format!("no batch has run in the namespace {namespace}")),
        }
    }

    /// Logs in as the operator does.
    pub async fn owner_url(&self) -> Result<Url> {
        let deployments = Api::<Deployment>::all(self.client.clone());
        let found = answer(deployments.list(&ListParams::default().labels(OPERATOR))).await;
        let found = found.context("cannot look for the operator, whose login owns the database")?.items;
        let operator = match &found[..] {
            [operator] => operator,
            [] => bail!("Evalyard is not installed there"),
            several => {
                let namespaces: Vec<_> = several.iter().filter_map(ResourceExt::namespace).collect();
                bail!("Evalyard is installed more than once, in {}", namespaces.join(" and "))
            }
        };
        let namespace = operator.namespace().unwrap_or_default();
        let url = self.variable(operator, "EVALYARD_DATABASE_URL").await?.context("the operator names no database")?;
        let mut url = reachable_from_any_namespace(&url, &namespace)?;
        if let Some(name) = self.variable(operator, "EVALYARD_PASSWORD_SECRET").await? {
            let password = self.secret(&namespace, &name, "password").await?;
            url.query_pairs_mut().append_pair("password", &password.context("the operator has not started yet")?);
        }
        if let Some(pem) = self.variable(operator, "EVALYARD_DATABASE_CA").await? {
            verify_with(&mut url, &pem)?;
        }
        Ok(url)
    }

    async fn variable(&self, deployment: &Deployment, name: &str) -> Result<Option<String>> {
        let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
        let mut variables = pod.iter().flat_map(|pod| &pod.containers).flat_map(|container| &container.env).flatten();
        let Some(variable) = variables.find(|variable| variable.name == name) else { return Ok(None) };
        match variable.value_from.as_ref().and_then(|source| source.secret_key_ref.as_ref()) {
            Some(secret) => self.secret(&deployment.namespace().unwrap_or_default(), &secret.name, &secret.key).await,
            None => Ok(variable.value.clone()),
        }
    }

    async fn secret(&self, namespace: &str, name: &str, key: &str) -> Result<Option<String>> {
        let secret = answer(Api::<Secret>::namespaced(self.client.clone(), namespace).get_opt(name)).await?;
        let value = secret.and_then(|secret| secret.data?.remove(key));
        Ok(value.map(|value| String::from_utf8(value.0)).transpose()?)
    }
}
