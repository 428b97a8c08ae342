//! Runs one query that a model wrote on a task's SQLite database. It can change nothing, reach no file, and take
//! only so much time and memory.

use std::{
    borrow::Cow,
    sync::LazyLock,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rusqlite::{
    Connection, ErrorCode,
    config::DbConfig,
    ffi,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    types::ValueRef,
};
use tokio::sync::Semaphore;

pub use rusqlite::types::Value as Cell;

/// For all queries of the process together: SQLite has no limit for one connection.
const HEAP_BYTES: i64 = 192 << 20;
const VALUE_BYTES: i32 = 16 << 20;
const RESULT_BYTES: usize = 64 << 20;

/// Pragmas that only describe the database. Some of the others set the state of the whole process.
const PRAGMAS: [&str; 8] = [
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "index_xinfo",
    "foreign_key_list",
    "data_version",
];

/// The two bytes of the header that are 2 for a file in WAL mode, which SQLite cannot open from memory.
const JOURNAL_VERSIONS: std::ops::Range<usize> = 18..20;

/// One query for each core, so that none spends its time waiting for the others.
static WIDTH: LazyLock<u32> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |n| n.get().min(8) as u32));
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*WIDTH as usize));

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    pub max_rows: usize,
}

#[derive(Debug, PartialEq)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// There were more rows than `max_rows`, or than fit in 64 MiB.
    pub truncated: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum QueryError {
    /// No fault of the query.
    #[error("the task's database cannot be read as SQLite: {0}")]
    Database(String),
    #[error("{0}")]
    Refused(String),
    #[error("the query ran for more than {0:?}")]
    TimedOut(Duration),
    #[error("the query needs more than {} MiB of memory", HEAP_BYTES >> 20)]
    OutOfMemory,
}

/// Runs `sql`, a single statement, on `database`, the content of a SQLite file.
pub async fn query(database: Bytes, sql: &str, limits: Limits) -> Result<Rows, QueryError> {
    match take_turn(1, database.clone(), sql.into(), limits).await {
        // The memory may have gone to another query.
        Err(QueryError::OutOfMemory) if *WIDTH > 1 => take_turn(*WIDTH, database, sql.into(), limits).await,
        result => result,
    }
}

async fn take_turn(turns: u32, database: Bytes, sql: String, limits: Limits) -> Result<Rows, QueryError> {
    let turn = TURNS.acquire_many(turns).await.expect("it is never closed");
    let work = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        run(&database, &sql, limits)
    });
    work.await.map_err(|error| QueryError::Database(error.to_string()))?
}

fn run(database: &[u8], sql: &str, limits: Limits) -> Result<Rows, QueryError> {
    let mut image = Cow::from(database);
    if image.get(JOURNAL_VERSIONS) == Some(&[2, 2]) {
        image.to_mut()[JOURNAL_VERSIONS].fill(1);
    }
    let failed = |otherwise: fn(String) -> QueryError, error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => QueryError::TimedOut(limits.timeout),
        Some(ErrorCode::OutOfMemory) => QueryError::OutOfMemory,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => QueryError::Database(error.to_string()),
        _ => otherwise(error.to_string()),
    };
    let mut connection = Connection::open_in_memory().map_err(|error| failed(QueryError::Database, error))?;
    // SAFETY: `image` is declared first, so it outlives the connection, and with this flag SQLite neither writes to
    // it nor frees it.
    let code = unsafe {
        let (start, size) = (image.as_ptr().cast_mut(), image.len() as i64);
        let flags = ffi::SQLITE_DESERIALIZE_READONLY;
        ffi::sqlite3_deserialize(connection.handle(), c"main".as_ptr(), start, size, size, flags)
    };
    if code != ffi::SQLITE_OK {
        return Err(failed(QueryError::Database, rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)));
    }
    confine(&mut connection, limits.timeout).map_err(|error| failed(QueryError::Database, error))?;

    let refused = |error| failed(QueryError::Refused, error);
    let mut statement = connection.prepare(sql).map_err(refused)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(QueryError::Refused("the database is read-only; write one SELECT statement".into()));
    }
    let columns: Vec<String> = statement.column_names().map(Into::into).collect();
    let (mut found, mut rows, mut bytes) = (statement.query([]).map_err(refused)?, Vec::new(), 0);
    while let Some(row) = found.next().map_err(refused)? {
        let values = (0..columns.len()).map(|column| row.get_ref_unwrap(column));
        bytes += values.clone().map(|value| size_of::<Cell>() + value.as_bytes().map_or(0, <[u8]>::len)).sum::<usize>();
        if rows.len() == limits.max_rows || bytes > RESULT_BYTES {
            return Ok(Rows { columns, rows, truncated: true });
        }
        rows.push(values.map(cell).collect());
    }
    Ok(Rows { columns, rows, truncated: false })
}

fn confine(connection: &mut Connection, timeout: Duration) -> rusqlite::Result<()> {
    connection.pragma_update(None, "hard_heap_limit", HEAP_BYTES)?;
    connection.pragma_update(None, "temp_store", "memory")?;
    // Reads the schema, so that a file that is no database is not taken for a bad query.
    connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    // Spider's queries put strings in double quotes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, VALUE_BYTES)?;
    connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
        AuthAction::Pragma { pragma_name, .. } if !PRAGMAS.contains(&&*pragma_name.to_lowercase()) => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }))?;
    let started = Instant::now();
    connection.progress_handler(1000, Some(move || started.elapsed() > timeout))
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Real(number) => Cell::Real(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Cell::Blob(bytes.into()),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    const LIMITS: Limits = Limits { timeout: Duration::from_secs(120), max_rows: 10 };
    const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

    /// The file that `script` makes.
    pub fn database(script: &str) -> Bytes {
        let file = tempfile::NamedTempFile::new().unwrap();
        Connection::open(file.path()).unwrap().execute_batch(script).unwrap();
        std::fs::read(file.path()).unwrap().into()
    }

    fn pets() -> Bytes {
        database("PRAGMA journal_mode = wal; CREATE TABLE pets (name, age); INSERT INTO pets VALUES ('Rex', 3)")
    }

    #[tokio::test]
    async fn a_file_in_wal_mode_is_read_and_strings_may_be_in_double_quotes() {
        let found = query(pets(), r#"SELECT age FROM pets WHERE name = "Rex"; -- three"#, LIMITS).await.unwrap();
        assert_eq!(found, Rows { columns: vec!["age".into()], rows: vec![vec![Cell::Integer(3)]], truncated: false });
        assert_eq!(query(pets(), "PRAGMA table_info(pets)", LIMITS).await.unwrap().rows.len(), 2);
    }

    #[tokio::test]
    async fn nothing_but_one_reading_statement_runs() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("copy.db");
        for sql in [
            "DELETE FROM pets RETURNING name",
            "CREATE TEMP TABLE t (a)",
            "SELECT 1; DROP TABLE pets",
            "PRAGMA hard_heap_limit = 1",
            "",
            &format!("ATTACH '{}' AS other", file.display()),
            &format!("VACUUM INTO '{}'", file.display()),
        ] {
            assert!(matches!(query(pets(), sql, LIMITS).await, Err(QueryError::Refused(_))), "{sql}");
        }
        assert!(!file.exists());
    }

    #[tokio::test]
    async fn a_query_without_end_runs_out_of_rows_time_or_memory() {
        let found = query(pets(), &format!("{ENDLESS} SELECT i FROM n"), LIMITS).await.unwrap();
        assert_eq!((found.rows.len(), found.truncated), (10, true));
        let brief = Limits { timeout: Duration::from_millis(20), ..LIMITS };
        let counted = query(pets(), &format!("{ENDLESS} SELECT count(*) FROM n"), brief).await;
        assert_eq!(counted, Err(QueryError::TimedOut(brief.timeout)));
        let sorted = format!("{ENDLESS} SELECT zeroblob(1000000 + i) FROM (SELECT i FROM n LIMIT 400) ORDER BY -i");
        assert_eq!(query(pets(), &sorted, LIMITS).await.err(), Some(QueryError::OutOfMemory));
    }

    #[tokio::test]
    async fn a_file_that_is_no_database_is_not_the_querys_fault() {
        let found = query(Bytes::from("name,age\n".repeat(100)), "SELECT 1", LIMITS).await;
        assert!(matches!(found, Err(QueryError::Database(_))), "{found:?}");
    }
}
