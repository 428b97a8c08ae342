//! All SQL. The schema, and the functions through which workers write, are in `migrations/`.

mod batches;
mod breakdown;
mod browse;
mod budgets;
mod calls;
mod campaigns;
mod catalogue;
mod claims;
mod datasets;
mod experiments;
mod export;
mod files;
mod foreign;
mod grounding;
mod history;
mod import;
mod json;
mod pairs;
mod pool;
pub mod private;
mod profiles;
mod progress;
mod prune;
mod rates;
mod reading;
mod runs;
mod scores;
mod summary;
mod tenants;
mod timings;
mod traces;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use sqlx::{
    ConnectOptions, Connection, PgConnection, Postgres,
    migrate::{MigrateError, Migrator},
    postgres::{PgArguments, PgListener, PgPoolOptions},
    query::QueryScalar,
    types::Json,
};

pub use batches::{BatchKey, BatchRecord, Census, Family, LOCAL_OWNER, NewBatch, Settings, TeamVersion};
pub use breakdown::{AgentUse, Breakdown, Percentiles, ToolUse};
pub use browse::{Beat, Beside, Mention, SearchedRun, TaskFilter, TaskStates};
pub use budgets::SharedBudget;
pub use calls::{CallReceipt, CallReport, Gates, PermitRequest};
pub use campaigns::{Grid, GridCell, Place, Rounds, Spent};
pub use catalogue::{BatchFilter, CatalogueRow};
pub use claims::{
    Claim, Claimant, Commit, Demand, Outcome, Receipt, Setback, StoredEvent, TryEnd, TryId, TryReport,
    WorkerConnection, WorkerSettings,
};
pub use datasets::{DatasetVersion, Load};
pub use experiments::{Experiment, ExperimentOutcome};
pub use export::{EXPORT_VERSION, Export, Rows};
pub use files::StoredFiles;
pub use foreign::ForeignDatabase;
pub use grounding::{Citation, Evidence, GroundingSummary, Quote, RunGrounding, ToolExchange};
pub use history::Placement;
pub use import::{Arrival, Fingerprint, ImportedBatch, Restore, Traces};
pub use json::as_stored;
pub use pairs::{AddedTasks, Change, Comparison, MovedTask, SpendPerRun};
pub use pool::PEM_CERTIFICATE;
pub use profiles::{HistoryEntry, Seed};
pub use progress::{DeadWorker, Hindrance, Progress};
pub use prune::Footprint;
pub use rates::Rates;
pub use runs::{FailureGroup, RunFilter, RunRow, RunState};
pub use scores::{Score, StoredAnswer};
pub use tenants::Credential;
pub use timings::Timings;
pub use traces::{EventRow, TaskRow, TryRow};

use self::pool::{Pool, connect_options};

/// Row-level security through views needs it.
const OLDEST_SERVER: u32 = 15;

const UNDEFINED_TABLE: &str = "42P01";

/// The results database. Only its owner can write through this.
#[derive(Clone)]
pub struct Store {
    pool: Pool,
}

impl Store {
    /// Connects on first use.
    pub fn new(url: &str) -> Result<Self> {
        let pool = PgPoolOptions::new().max_connections(6).acquire_timeout(Duration::from_secs(5));
        Ok(Self { pool: Pool(pool.connect_lazy_with(connect_options(url)?)) })
    }

    async fn connect(&self) -> Result<PgConnection> {
        // The pool would hide the cause of a refused connection behind its own timeout.
        let options = self.pool.0.connect_options();
        let connect = tokio::time::timeout(Duration::from_secs(10), options.connect());
        let connection = async { anyhow::Ok(connect.await??) }
            .await
            .with_context(|| format!("cannot connect to the database {}", self.describe()))?;
        let version = connection.server_version_num().context("the database does not say its version")? / 10000;
        ensure!(
            version >= OLDEST_SERVER,
            "the database is PostgreSQL {version}; Evalyard needs {OLDEST_SERVER} or later"
        );
        Ok(connection)
    }

    /// Fails unless the schema is this version's. Any role that may read the results can check.
    pub async fn check_schema(&self) -> Result<()> {
        let mut connection = self.connect().await?;
        let query = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
        let found: Option<i64> = match query.fetch_one(&mut *connection.begin().await?).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(UNDEFINED_TABLE) => None,
            found => found.context("cannot read the schema's version")?,
        };
        let (name, known) = (self.describe(), migrations().iter().map(|migration| migration.version).max());
        ensure!(found.is_some(), "the database {name} holds no results; `evalyard init-db` creates the tables");
        ensure!(found <= known, "the database {name} is from a newer Evalyard; upgrade this one");
        ensure!(found == known, "the database {name} is from an older Evalyard; upgrade its operator, or run init-db");
        Ok(connection.close().await?)
    }

    /// Brings the schema up to date. Any number of processes may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        let mut connection = self.connect().await?;
        let mut transaction = connection.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('evalyard migrations'))").execute(&mut *transaction).await?;
        match migrations().run_direct(None, &mut *transaction, false).await {
            Err(MigrateError::VersionMissing(version)) => {
                bail!("the database has schema version {version}, from a newer Evalyard; upgrade this one")
            }
            outcome => outcome.context("cannot migrate the database")?,
        }
        transaction.commit().await?;
        Ok(connection.close().await?)
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT").execute(&self.pool).await?;
        Ok(())
    }

    /// Names the database, without its password.
    pub fn describe(&self) -> String {
        let options = self.pool.0.connect_options();
        let database = options.get_database().unwrap_or(options.get_username());
        format!("{}:{}/{database}", options.get_host(), options.get_port())
    }

    /// Hears of each claim and result. The payload is the batch's owner. Some may be missed.
    pub async fn listen(&self) -> Result<PgListener> {
        let mut listener = PgListener::connect_with(&self.pool.0).await?;
        listener.listen("evalyard").await?;
        Ok(listener)
    }

    /// Runs a query that gives at most one row, as JSON.
    async fn fetch<T>(&self, query: QueryScalar<'_, Postgres, Json<T>, PgArguments>) -> Result<Option<T>>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        Ok(query.fetch_optional(&self.pool).await?.map(|Json(row)| row))
    }
}

fn migrations() -> Migrator {
    let mut migrations = sqlx::migrate!();
    // Its own lock would be session state.
    migrations.set_locking(false);
    migrations
}
