//! Queries that take as long in a full database as in one that holds a single batch.

use anyhow::Result;
use serde::de::DeserializeOwned;
use sqlx::{Postgres, Transaction, postgres::PgArguments, query::QueryScalar, types::Json};

use super::Store;

/// One batch can be a millionth of a table or most of it, so the planner's averages mislead it. Left alone, it scans
/// whole tables, or spends longer on compiling and starting workers than the query takes.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0";

type JsonQuery<'a, T> = QueryScalar<'a, Postgres, Json<T>, PgArguments>;

impl Store {
    /// The database as of one moment, read through indexes.
    pub(super) async fn snapshot(&self) -> Result<Transaction<'static, Postgres>> {
        Ok(self.pool.0.begin_with(BEGIN).await?)
    }

    /// Runs a query that gives each row as JSON.
    pub(super) async fn rows<T>(&self, query: JsonQuery<'_, T>) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        let mut snapshot = self.snapshot().await?;
        let rows = query.fetch_all(&mut *snapshot).await?;
        snapshot.commit().await?;
        Ok(rows.into_iter().map(|Json(row)| row).collect())
    }

    pub(super) async fn row<T>(&self, query: JsonQuery<'_, T>) -> Result<Option<T>>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        Ok(self.rows(query).await?.pop())
    }
}
