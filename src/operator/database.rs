//! How the operator and each namespace's workers get into the database.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client, Resource,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use super::{Context, NAME, Options, call};
pub use crate::cluster::{WORKER_SECRET, WORKER_SECRET_KEY};
use crate::{
    batch::Hold,
    cluster::{reachable_from_any_namespace, verify_with},
    store::Credential,
};

const MIGRATION_WAIT: Duration = Duration::from_secs(10);
const FIRST_DEADLINE: Duration = Duration::from_secs(45);

/// The database's URL, with its password, in a form that works from any namespace.
pub async fn url(client: &Client, options: &Options) -> Result<Url> {
    let mut url = reachable_from_any_namespace(&options.database_url, client.default_namespace())?;
    if let Some(name) = &options.password_secret {
        let password = password(client, name).await.with_context(|| format!("cannot use the Secret {name}"))?;
        url.query_pairs_mut().append_pair("password", &password);
    }
    if let Some(pem) = &options.database_ca {
        verify_with(&mut url, pem)?;
    }
    Ok(url)
}

/// Waits for the database, however long that takes.
pub async fn migrate(cx: &Context) {
    let mut reported = String::new();
    while let Err(error) = cx.store.migrate().await {
        let error = format!("{error:#}");
        if error != reported {
            tracing::warn!("waiting for the database: {error}");
        }
        reported = error;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    tracing::info!(database = cx.store.describe(), "the schema is up to date");
    cx.migrated.set(()).expect("it migrates once");
}

/// Makes a pass over `resource` once the schema is ready, within a deadline, since a network can drop a connection
/// without a word. Each overrun doubles the next deadline, so that a pass which is only slow gets through.
pub async fn pass<T>(
    cx: &Context,
    resource: &impl Resource,
    work: impl Future<Output = Result<T, Hold>>,
) -> Result<T, Hold> {
    if !cx.migrated.initialized() {
        cx.store.ping().await?;
        let migrated = timeout(MIGRATION_WAIT, cx.migrated.wait()).await;
        migrated.map_err(|_| anyhow!("the database is not migrated yet; the operator's log says why"))?;
    }
    let deadline = FIRST_DEADLINE * 2u32.pow(cx.memory.read(resource).overruns.min(6));
    let outcome = timeout(deadline, work).await;
    cx.memory.update(resource, |memo| memo.overruns = if outcome.is_ok() { 0 } else { memo.overruns + 1 });
    outcome.map_err(|elapsed| anyhow!(sqlx::Error::Io(elapsed.into())))?
}

/// Gives the namespace its database role, and the Secret through which its workers use it.
pub async fn admit(cx: &Context, namespace: &str) -> Result<()> {
    let url = worker_url(&cx.database_url, &cx.store.admit_tenant(namespace).await?)?;
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": WORKER_SECRET, "labels": {"app.kubernetes.io/name": NAME}},
        "data": {WORKER_SECRET_KEY: ByteString(url.to_string().into_bytes())},
    });
    let secrets = Api::<Secret>::namespaced(cx.client.clone(), namespace);
    call(secrets.patch(WORKER_SECRET, &PatchParams::apply(NAME).force(), &Patch::Apply(secret)))
        .await
        .with_context(|| format!("cannot write the Secret {WORKER_SECRET}"))?;
    Ok(())
}

fn worker_url(operator: &Url, credential: &Credential) -> Result<Url> {
    let mut url = operator.clone();
    // Without a name, the database would be the one named after the worker's role.
    if url.path().len() <= 1 {
        url.set_path(operator.username());
    }
    url.set_username(&credential.role)
        .and_then(|()| url.set_password(Some(&credential.password)))
        .map_err(|()| anyhow!("the database URL needs a host that pods can reach"))?;
    url.set_query(None);
    // Only what is known to be no secret of the operator's.
    for (name, value) in operator.query_pairs() {
        if ["sslmode", "ssl-mode", "sslrootcert", "host", "port", "dbname", "options"].contains(&&*name) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
    }
    Ok(url)
}

async fn password(client: &Client, name: &str) -> Result<String> {
    let secrets = Api::<Secret>::default_namespaced(client.clone());
    loop {
        if let Some(secret) = call(secrets.get_opt(name)).await? {
            let password =
                secret.data.and_then(|mut data| data.remove("password")).context("it has no key password")?;
            return Ok(String::from_utf8(password.0)?);
        }
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|error| anyhow!("cannot make a password: {error}"))?;
        let secret = serde_json::from_value(json!({
            "metadata": {"name": name, "labels": {"app.kubernetes.io/name": NAME}},
            "stringData": {"password": hex::encode(random)},
        }))?;
        match call(secrets.create(&PostParams::default(), &secret)).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {}
            created => drop(created?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workers_url_holds_nothing_of_the_operators_login() {
        let operator = "postgres://admin:hunter2@db.example:5433?sslmode=require&password=hunter3&user=root";
        let credential = Credential { role: "tenant".into(), password: "pw".into() };
        let url = worker_url(&operator.parse().unwrap(), &credential).unwrap();
        assert_eq!(url.as_str(), "postgres://tenant:pw@db.example:5433/admin?sslmode=require");
    }
}
