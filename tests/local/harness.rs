//! A folder, a database and a scripted model for each test.

pub mod worker;

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use evalyard::{
    api::canonical,
    model::loopback::Server,
    store::{Store, private},
};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::PgConnectOptions, types::Json};
use tempfile::TempDir;
use tokio::{process::Command, sync::Mutex};

/// Held by a test that needs all of a small machine, so that no two such starve each other.
pub static MACHINE: Mutex<()> = Mutex::const_new(());

pub struct Project {
    pub database_url: String,
    pub model: Server,
    folder: TempDir,
    _server: private::PrivateDatabase,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// Tests share a server. Each has a database named after it, which stays until its next run.
    pub async fn new() -> Self {
        let server = private::start(Path::new(env!("CARGO_TARGET_TMPDIR"))).await.unwrap();
        let name = format!("test_{}", canonical::hash(&json!(std::thread::current().name())));
        let mut admin = PgConnection::connect(server.url()).await.unwrap();
        for statement in [format!("DROP DATABASE IF EXISTS {name} (FORCE)"), format!("CREATE DATABASE {name}")] {
            sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut admin).await.unwrap();
        }
        let mut url = url::Url::parse(server.url()).unwrap();
        url.set_path(&name);
        let model = Server::scripted().await.unwrap();
        Self { database_url: url.into(), model, folder: TempDir::new().unwrap(), _server: server }
    }

    /// One of PostgreSQL's own programs, on this database.
    pub fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["--dbname", &self.database_url]);
        command
    }

    pub async fn store(&self) -> Store {
        let store = Store::new(&self.database_url).unwrap();
        store.migrate().await.unwrap();
        store
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes `eval.json`.
    pub fn declare(&self, resources: &[Value]) {
        self.write("eval.json", json!({"apiVersion": "v1", "kind": "List", "items": resources}).to_string());
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evalyard"));
        command.args(arguments).current_dir(self.folder.path()).kill_on_drop(true);
        command.env("EVALYARD_DATABASE_URL", &self.database_url).env("XDG_DATA_HOME", self.path("data"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn evalyard(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments)).await
    }

    /// `evalyard run -o json` on these resources.
    pub async fn run(&self, resources: &[Value]) -> Ran {
        self.declare(resources);
        self.evalyard(&["run", "-f", "eval.json", "-o", "json"]).await
    }

    /// The rows of a query, each as an array.
    pub async fn sql(&self, query: &str) -> Value {
        sql(&self.database_url, query).await.unwrap()
    }

    pub async fn execute(&self, statements: &str) {
        execute(&self.database_url, statements).await;
    }

    /// Waits until a query gives `true`. An error counts as not yet, since the tables may not exist.
    pub async fn until(&self, query: &str) {
        let holds = async {
            while sql(&self.database_url, query).await.ok() != Some(json!([[true]])) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(90), holds).await.unwrap_or_else(|_| panic!("never true: {query}"));
    }

    /// The scripted model's own count, or null if it was never called.
    pub async fn served(&self) -> Value {
        #[allow(deprecated, reason = "it is the one provider of this build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let stats = client.get(self.model.base_url.replace("/v1", "/stats")).send().await.unwrap();
        stats.json::<Value>().await.unwrap()["scripted"].take()
    }

    /// A lone agent with a calculator, on the scripted model. `spec` is merged in.
    pub fn team(&self, spec: Value) -> Value {
        let model = json!({"baseUrl": self.model.base_url, "name": "scripted"});
        let agents = json!([{"name": "solver", "prompt": "Solve it.", "tools": ["calculator"]}]);
        resource("EvalTeam", "solver", merged(json!({"model": model, "agents": agents}), spec))
    }
}

impl Ran {
    pub async fn of(command: &mut Command) -> Self {
        let output = tokio::time::timeout(Duration::from_secs(300), command.output()).await.unwrap().unwrap();
        output.into()
    }

    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// The status of the last batch that `run` printed.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.json()["items"].as_array().unwrap().last().unwrap()["status"].clone()
    }

    #[track_caller]
    pub fn assert_fails_saying(&self, phrases: &[&str]) {
        assert!(
            self.code == Some(1) && phrases.iter().all(|phrase| self.stderr.contains(phrase)),
            "{phrases:?} {self:#?}"
        );
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub async fn execute(url: &str, statements: &str) {
    let options: PgConnectOptions = url.parse().unwrap();
    let mut connection = PgConnection::connect_with(&options.extra_float_digits(None)).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
}

pub async fn sql(url: &str, query: &str) -> sqlx::Result<Value> {
    let wrapped = format!("SELECT (SELECT json_agg(value) FROM json_each(to_json(q))) FROM ({query}) q");
    let mut connection = PgConnection::connect(url).await?;
    let rows: Vec<Json<Value>> = sqlx::query_scalar(AssertSqlSafe(wrapped)).fetch_all(&mut connection).await?;
    Ok(rows.into_iter().map(|Json(row)| row).collect())
}

pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "evalyard.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A batch of `tasks` sums for the team `solver`. `spec` is merged in.
pub fn batch(name: &str, tasks: u32, spec: Value) -> Value {
    let tasks: Vec<_> = (1..=tasks).map(sum).collect();
    resource("EvalBatch", name, merged(json!({"team": "solver", "dataset": {"name": "sums", "tasks": tasks}}), spec))
}

pub fn sum(n: u32) -> Value {
    json!({"id": format!("t{n}"), "question": format!("What is {n} + 1000?"), "answer": n + 1000})
}

/// The part of a team's or a batch's spec that steers the scripted model.
pub fn script(script: Value) -> Value {
    json!({"model": {"extraBody": {"script": script}}})
}

/// A JSON merge patch: null removes a field.
pub fn merged(base: Value, patch: Value) -> Value {
    let (Value::Object(mut fields), Value::Object(changes)) = (base, &patch) else { return patch };
    for (name, change) in changes {
        let before = fields.remove(name).unwrap_or_default();
        if !change.is_null() {
            fields.insert(name.clone(), merged(before, change.clone()));
        }
    }
    fields.into()
}

/// The values of these fields of an object.
pub fn pick(object: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| object[field].clone()).collect()
}
