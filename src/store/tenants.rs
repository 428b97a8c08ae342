//! The database role of each namespace.

use anyhow::{Context, Result};

use super::Store;

pub struct Credential {
    pub role: String,
    pub password: String,
}

impl Store {
    /// The namespace whose role this is, if it is one.
    pub async fn own_namespace(&self) -> Result<Option<String>> {
        Ok(sqlx::query_scalar("SELECT tenant_namespace()").fetch_one(&self.pool).await?)
    }

    /// Makes the role that reaches only this namespace's rows, unless it exists.
    pub async fn admit_tenant(&self, namespace: &str) -> Result<Credential> {
        let (role, password) = sqlx::query_as("SELECT role_name, password FROM admit_tenant($1)")
            .bind(namespace)
            .fetch_one(&self.pool)
            .await
            .context("cannot make the namespace's database role; the operator's role needs CREATEROLE")?;
        Ok(Credential { role, password })
    }
}
