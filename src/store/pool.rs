//! Connections that keep no session state, so that they also work through PgBouncer in transaction mode.
//!
//! sqlx parses a statement and runs it in two round trips, between which such a pooler may switch servers. So no
//! statement has a name, and each runs inside a transaction.

use anyhow::{Context, Result, ensure};
use futures::{TryStreamExt, future::BoxFuture, stream::BoxStream};
use sqlx::{
    ConnectOptions, Describe, Either, Execute, Executor, PgPool, PgTransaction, Postgres, SqlStr,
    postgres::{PgConnectOptions, PgQueryResult, PgRow, PgStatement, PgTypeInfo},
};

/// Where a URL's `sslrootcert` has this, it is the certificates themselves and not the name of their file.
pub const PEM_CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----";

pub fn connect_options(url: &str) -> Result<PgConnectOptions> {
    let advice = "the database URL must look like postgres://user:password@host:5432/database";
    ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), advice);
    let url: url::Url = url.parse().context(advice)?;
    let mut options = PgConnectOptions::from_url(&url).context(advice)?;
    if let Some((_, pem)) =
        url.query_pairs().find(|(name, text)| name == "sslrootcert" && text.contains(PEM_CERTIFICATE))
    {
        options = options.ssl_root_cert_from_pem(pem.as_bytes().into());
    }
    // PgBouncer refuses `extra_float_digits`, and since PostgreSQL 12 the default loses nothing.
    let options = options.statement_cache_capacity(0).extra_float_digits(None);
    Ok(options.application_name("evalyard").disable_statement_logging())
}

/// Runs each query in a transaction of its own.
#[derive(Clone, Debug)]
pub struct Pool(pub PgPool);

impl Pool {
    pub async fn begin(&self) -> sqlx::Result<PgTransaction<'static>> {
        self.0.begin().await
    }
}

impl<'p> Executor<'p> for &'p Pool {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        Box::pin(async_stream::try_stream! {
            let mut transaction = self.begin().await?;
            let mut rows = transaction.fetch_many(query);
            while let Some(row) = rows.try_next().await? {
                yield row;
            }
            drop(rows);
            transaction.commit().await?;
        })
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        Box::pin(async move { Ok(self.fetch_all(query).await?.into_iter().next()) })
    }

    fn prepare_with<'e>(self, sql: SqlStr, types: &'e [PgTypeInfo]) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'p: 'e,
    {
        self.0.prepare_with(sql, types)
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'p: 'e,
    {
        self.0.describe(sql)
    }
}
