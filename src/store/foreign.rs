//! Reads another harness's database, as of one moment, in a transaction that cannot write.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde_json::Value;
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, types::Json};

type IdentifiedRows<'a> = BoxStream<'a, Result<(Option<String>, Value)>>;

const TABLES: [&str; 4] = ["tasks", "teams", "runs", "events"];

/// The transaction stays open for as long as storing takes.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL timezone = 'UTC';
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";

/// Its queries are put together from this file's constants alone. Ids are compared as text, whatever their types.
pub struct ForeignDatabase {
    connection: PgConnection,
    name: String,
    /// The type of each table's columns.
    columns: BTreeMap<(String, String), String>,
}

impl ForeignDatabase {
    pub async fn open(url: &str) -> Result<Self> {
        let options = super::connect_options(url)?;
        let connect = tokio::time::timeout(Duration::from_secs(10), options.connect());
        let mut connection = async { anyhow::Ok(connect.await??) }
            .await
            .with_context(|| format!("cannot connect to {}:{}", options.get_host(), options.get_port()))?;
        sqlx::raw_sql(BEGIN).execute(&mut connection).await?;
        let name = sqlx::query_scalar("SELECT current_database()::text").fetch_one(&mut connection).await?;
        let query = sqlx::query_as(
            "SELECT name, attname::text, atttypid::regtype::text FROM unnest($1::text[]) name
             JOIN pg_attribute ON attrelid = to_regclass(name) AND attnum > 0 AND NOT attisdropped",
        );
        let columns: Vec<(String, String, String)> = query.bind(&TABLES[..]).fetch_all(&mut connection).await?;
        let columns = columns.into_iter().map(|(table, column, kind)| ((table, column), kind)).collect();
        let source = Self { connection, name, columns };

        let name = &source.name;
        ensure!(
            source.columns("runs").next().is_some(),
            "{name} has no table runs; for another schema, add ?options=-csearch_path%3DNAME to the URL"
        );
        ensure!(
            source.kind("runs", "namespace").and(source.kind("runs", "dataset_key")).is_none(),
            "{name} is Evalyard's own; move its batches with `export --all`, and import those files"
        );
        for (table, column) in [("runs", "batch_id"), ("runs", "task_id")] {
            let found = source.columns(table).collect::<Vec<_>>().join(", ");
            ensure!(source.kind(table, column).is_some(), "{table} has no column {column} (found: {found})");
        }
        ensure!(
            source.columns("events").next().is_none() || source.events_of_runs().is_some(),
            "nothing ties events to runs; each of the two needs a column run_id"
        );
        Ok(source)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn columns(&self, table: &str) -> impl Iterator<Item = &str> {
        self.columns.keys().filter(move |(of, _)| of == table).map(|(_, column)| column.as_str())
    }

    /// The other tables of the schema that `runs` is in.
    pub async fn other_tables(&mut self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT relname::text FROM pg_class
             WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('runs'))
                 AND relkind IN ('r', 'p') AND NOT relispartition AND relname::text <> ALL ($1) ORDER BY 1",
        );
        Ok(query.bind(&TABLES[..]).fetch_all(&mut self.connection).await?)
    }

    /// How many events belong to no run.
    pub async fn stray_events(&mut self) -> Result<i64> {
        let Some(tied) = self.events_of_runs() else { return Ok(0) };
        let query = format!("SELECT count(*) FROM events e WHERE NOT EXISTS (SELECT FROM runs r WHERE {tied})");
        Ok(sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut self.connection).await?)
    }

    /// Each batch id, with its number of runs.
    pub async fn batches(&mut self) -> Result<Vec<(Option<String>, i64)>> {
        let query = sqlx::query_as("SELECT nullif(batch_id::text, ''), count(*) FROM runs GROUP BY 1 ORDER BY 1");
        Ok(query.fetch_all(&mut self.connection).await?)
    }

    /// Each with its id.
    pub async fn runs(&mut self, batch_id: &str) -> Result<Vec<(Option<String>, Value)>> {
        let id = self.key("runs", "run_id").map_or("NULL::text".into(), |key| format!("r.{key}"));
        let query = format!("SELECT {id}::text, to_json(r.*) FROM runs r WHERE r.batch_id::text = $1 ORDER BY {id}");
        self.rows(Some(query), batch_id).try_collect().await
    }

    /// The rows of `table` that the batch's runs name in `column`. None, if either is missing.
    pub async fn named_by_runs(
        &mut self,
        table: &'static str,
        column: &'static str,
        batch_id: &str,
    ) -> Result<Vec<Value>> {
        let query = self.kind("runs", column).and(self.key(table, column)).map(|key| {
            format!(
                "SELECT x.{key}::text, to_json(x.*) FROM {table} x
                 WHERE x.{key}::text IN (SELECT {column}::text FROM runs WHERE batch_id::text = $1)"
            )
        });
        let with_id = |(id, mut row): (Option<String>, Value)| {
            row[column] = id.into();
            row
        };
        self.rows(query, batch_id).map_ok(with_id).try_collect().await
    }

    /// Each with its run's id, and those of one run in order.
    pub fn events(&mut self, batch_id: &str) -> IdentifiedRows<'_> {
        let order = ["try", "seq", "ts", "event_id", "id"].into_iter().filter(|it| self.kind("events", it).is_some());
        // By length first, so that a number kept as text sorts as a number.
        let order: String = order
            .map(|it| if it == "ts" { ", e.ts".into() } else { format!(", length(e.{it}::text), e.{it}") })
            .collect();
        let query = self.events_of_runs().zip(self.key("runs", "run_id")).map(|(tied, key)| {
            format!(
                "SELECT r.{key}::text, to_json(e.*) FROM events e JOIN runs r ON {tied}
                 WHERE r.batch_id::text = $1 ORDER BY r.{key}{order}"
            )
        });
        self.rows(query, batch_id)
    }

    fn rows(&mut self, query: Option<String>, batch_id: &str) -> IdentifiedRows<'_> {
        let connection = &mut self.connection;
        let rows =
            query.map(move |query| sqlx::query_as(AssertSqlSafe(query)).bind(batch_id.to_owned()).fetch(connection));
        let rows = stream::iter(rows).flatten();
        rows.map(|row| row.map(|(id, Json(row))| (id, row)).context("cannot read the source")).boxed()
    }

    fn kind(&self, table: &str, column: &str) -> Option<&String> {
        self.columns.get(&(table.into(), column.into()))
    }

    /// The column that holds a table's ids.
    fn key(&self, table: &str, usual: &'static str) -> Option<&'static str> {
        [usual, "id"].into_iter().find(|column| self.kind(table, column).is_some())
    }

    /// The condition that joins `e` to `r`. It casts only if it must, since a cast rules out the source's index.
    fn events_of_runs(&self) -> Option<String> {
        let key = self.key("runs", "run_id")?;
        let cast = if self.kind("events", "run_id")? == self.kind("runs", key)? { "" } else { "::text" };
        Some(format!("e.run_id{cast} = r.{key}{cast}"))
    }
}
