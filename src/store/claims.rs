//! A worker's side of the database: one call that stores what happened and claims what is next.

use std::{collections::BTreeMap, io, ops::RangeInclusive, sync::Arc, time::Duration};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{
    ConnectOptions, Connection, Executor, PgConnection, Postgres, Row,
    postgres::{PgArguments, PgConnectOptions},
    query::QueryScalar,
    types::Json,
};
use tokio::sync::Mutex;

use super::{BatchKey, CallReceipt, CallReport, connect_options, json::json};
use crate::{
    api::{Block, EvalTeamSpec, Scoring},
    dataset::Task,
    scoring::Grade,
    team::{Conclusion, Ending, Event},
    tools::Sign,
};

/// Past this a connection counts as dead. A network can drop one without a word.
const PATIENCE: Duration = Duration::from_secs(30);

/// Who claims, and which runs.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub batch_key: BatchKey,
    /// It claims only while the batch has this owner.
    pub owner: String,
    /// Unique among workers.
    pub name: String,
    /// The positions of the tasks that it may take.
    pub tasks: RangeInclusive<i32>,
    /// How many workers share the batch's parallelism evenly, itself included.
    pub workers: i32,
}

impl Claimant {
    pub const ALL_TASKS: RangeInclusive<i32> = 1..=i32::MAX;
}

/// A run and the number of one of its tries.
pub type TryId = (i64, i32);

#[derive(Debug, Deserialize)]
pub struct Claim {
    pub run_id: i64,
    pub r#try: i32,
    pub attempt: u32,
    pub task: Task,
}

/// An event as the `events` table has it.
#[derive(Serialize)]
pub struct StoredEvent<'a> {
    pub run_id: i64,
    pub r#try: i32,
    pub seq: u32,
    pub ts: Timestamp,
    #[serde(flatten)]
    pub event: &'a Event,
}

/// How a try ended. Only a completed one has a grade.
#[derive(Debug)]
pub enum Outcome {
    Completed {
        conclusion: Conclusion,
        /// `None` in an unscored batch.
        grade: Option<Grade>,
    },
    Crashed {
        cause: String,
    },
    /// A whole endpoint is out. The run goes again, and uses up no retry.
    Blocked(Block),
    /// The worker is stopping. The run goes again, and uses up no retry.
    Interrupted,
}

/// A try's totals so far. Sending one twice does no harm.
#[derive(Debug, Default, Serialize)]
pub struct TryReport {
    pub run_id: i64,
    pub r#try: i32,
    pub events: u32,
    /// In the events.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// All that providers reported.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub usage_incomplete: bool,
    /// A model call has succeeded.
    pub answered: bool,
    pub tool_errors: u32,
    pub cached_replies: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, LatestSigns>,
    #[serde(flatten)]
    pub end: Option<TryEnd>,
}

/// What a try has seen of one tool.
#[derive(Debug, Default, Serialize)]
pub struct LatestSigns {
    worked_at: Option<Timestamp>,
    failed_at: Option<Timestamp>,
    doubt: Option<String>,
}

impl TryReport {
    pub fn add_sign(&mut self, Sign { tool, at, doubt }: Sign) {
        let latest = self.tools.entry(tool).or_default();
        let time = if doubt.is_some() { &mut latest.failed_at } else { &mut latest.worked_at };
        *time = Some(at).max(*time);
        latest.doubt = doubt.or(latest.doubt.take());
    }
}

#[derive(Debug, Default, Serialize)]
pub struct TryEnd {
    outcome: &'static str,
    ended_at: Timestamp,
    latency_ms: u128,
    total_turns: Option<u32>,
    terminated_by: Option<Ending>,
    final_answer: Option<String>,
    format_valid: Option<bool>,
    success: Option<bool>,
    score: Option<f64>,
    error: Option<String>,
    outage: Option<Block>,
}

impl Outcome {
    pub fn after(self, latency: Duration) -> TryEnd {
        let end = TryEnd { ended_at: Timestamp::now(), latency_ms: latency.as_millis(), ..TryEnd::default() };
        match self {
            Self::Completed { conclusion, grade } => TryEnd {
                outcome: "completed",
                total_turns: Some(conclusion.turns),
                terminated_by: Some(conclusion.ending),
                final_answer: Some(conclusion.answer.text),
                format_valid: Some(conclusion.answer.format_valid),
                success: grade.map(|grade| grade.success),
                score: grade.map(|grade| grade.score),
                ..end
            },
            Self::Crashed { cause } => TryEnd { outcome: "crashed", error: Some(cause), ..end },
            Self::Blocked(block) => {
                TryEnd { outcome: "blocked", error: Some(block.message.clone()), outage: Some(block), ..end }
            }
            Self::Interrupted => TryEnd { outcome: "interrupted", ..end },
        }
    }
}

impl StoredEvent<'_> {
    pub fn encode(&self) -> String {
        json(self)
    }
}

#[derive(Default)]
pub struct Commit<'a> {
    /// Encoded [`StoredEvent`]s. The try of each must be among `reports`.
    pub events: &'a [String],
    pub reports: Vec<&'a TryReport>,
    /// All the tries that the worker holds, to renew their leases.
    pub holding: Option<Vec<TryId>>,
    pub claim: bool,
    pub calls: Option<&'a CallReport>,
}

#[derive(Debug, Deserialize)]
pub struct Receipt {
    #[serde(default)]
    pub claims: Vec<Claim>,
    /// Tries in `holding` that have been taken away.
    #[serde(default)]
    pub lost: Vec<TryId>,
    /// Rises when the team's addresses, keys or prices change.
    #[serde(default)]
    pub settings_version: i32,
    #[serde(default)]
    pub calls: CallReceipt,
    /// Whether the server is short of connections. It says so only at a renewal.
    pub crowded: Option<bool>,
    #[serde(rename = "batch")]
    pub demand: Demand,
}

/// What the batch wants of this worker.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    /// Runs wait for a free slot.
    Queued,
    /// None of its tasks has a run waiting.
    Drained,
    /// No run may start now; those in flight should finish.
    Hindered,
    /// It was deleted or has another owner: spend no more.
    Unwanted,
    /// It was prepared afresh: nothing can be stored.
    Gone,
}

#[derive(Deserialize)]
pub struct WorkerSettings {
    pub team: EvalTeamSpec,
    pub scoring: Scoring,
    pub settings_version: i32,
}

/// Why a call to the database failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setback {
    /// The server is up, but other workers have all its connections.
    Crowded,
    /// The same call may succeed later.
    Outage,
    /// It will most likely fail again.
    Refusal,
}

impl Setback {
    pub fn of(error: &sqlx::Error) -> Self {
        // Connection, rollback, resources, operator intervention; a standby; and our own timeout.
        let passing = ["08", "40", "53", "57", "25006", "25P03"];
        match error {
            sqlx::Error::Database(error) => match error.code().as_deref() {
                Some("53300") => Self::Crowded,
                Some(code) if passing.iter().any(|class| code.starts_with(class)) => Self::Outage,
                _ => Self::Refusal,
            },
            sqlx::Error::Io(_) | sqlx::Error::Protocol(_) | sqlx::Error::Tls(_) => Self::Outage,
            _ => Self::Refusal,
        }
    }
}

/// At most one connection, opened when needed. It keeps no session state. Clones share it, and take turns.
#[derive(Clone)]
pub struct WorkerConnection {
    options: PgConnectOptions,
    connection: Arc<Mutex<Option<PgConnection>>>,
}

impl WorkerConnection {
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { options: connect_options(url)?, connection: Arc::default() })
    }

    /// `None` if the batch is gone.
    pub async fn settings(&mut self, key: BatchKey) -> sqlx::Result<Option<WorkerSettings>> {
        let query = sqlx::query_scalar(
            "SELECT (SELECT to_jsonb(s) FROM (SELECT team, scoring, settings_version FROM batches WHERE batch_key = $1) s)",
        );
        let settings: Option<Json<WorkerSettings>> = self.call(query.bind(key)).await?;
        Ok(settings.map(|Json(settings)| settings))
    }

    /// All or nothing. After an error, send the same again with `holding` set.
    pub async fn commit(&mut self, claimant: &Claimant, commit: &Commit<'_>) -> sqlx::Result<Receipt> {
        let query =
            sqlx::query_scalar("SELECT worker_commit($1, $2, $3, $4, $5, $6::json, $7::json, $8, $9, $10::jsonb)")
                .bind(claimant.batch_key)
                .bind(&claimant.owner)
                .bind(&claimant.name)
                .bind(claimant.tasks.start())
                .bind(claimant.tasks.end())
                .bind(format!("[{}]", commit.events.join(",")))
                .bind(json(&commit.reports))
                .bind(commit.holding.as_ref().map(Json))
                .bind(commit.claim.then_some(claimant.workers))
                .bind(commit.calls.map(json));
        self.call(query).await.map(|Json(receipt)| receipt)
    }

    /// Gives the server its connection back, so that more workers than `max_connections` can run.
    pub async fn release(&mut self) {
        if let Some(connection) = self.connection.lock().await.take() {
            // It is being dropped either way.
            let _ = tokio::time::timeout(Duration::from_secs(1), connection.close()).await;
        }
    }

    pub(super) async fn call<T>(&self, query: QueryScalar<'_, Postgres, T, PgArguments>) -> sqlx::Result<T>
    where
        T: for<'r> sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> + Send + Unpin,
    {
        let mut idle = self.connection.lock().await;
        let call = async {
            let mut connection = match idle.take() {
                Some(connection) => connection,
                None => self.options.connect().await?,
            };
            // A worker that freezes before it commits must not keep the batch's row locked.
            let begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'";
            let mut transaction = connection.begin_with(begin).await?;
            let row = transaction.fetch_one(query).await?;
            transaction.commit().await?;
            *idle = Some(connection);
            row.try_get(0)
        };
        tokio::time::timeout(PATIENCE, call).await.map_err(io::Error::from)?
    }
}
