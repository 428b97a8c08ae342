//! Finds the results database, the namespace, and a batch in it.

use std::env;

use anyhow::{Context, Result, bail, ensure};

use super::output::note;
use crate::{
    cluster::{Cluster, KubeContext, Tunnel},
    report::nearest,
    store::{
        BatchRecord, Store,
        private::{self, PrivateDatabase},
    },
};

pub const DEFAULT_NAMESPACE: &str = "default";
const URL_VARIABLE: &str = "EVALYARD_DATABASE_URL";

/// For commands that never use a cluster.
#[derive(clap::Args)]
pub struct DatabaseOptions {
    /// The results database, as postgres://user:password@host:5432/database
    #[arg(long, env = URL_VARIABLE, hide_env_values = true, value_name = "URL", global = true)]
    database_url: Option<String>,
}

/// For commands that work on stored results, wherever those are.
#[derive(clap::Args)]
#[command(next_help_heading = "Where the results are")]
pub struct Location {
    #[command(flatten)]
    database: DatabaseOptions,

    /// Use the private database of `evalyard run`, and not the cluster's
    #[arg(long, global = true)]
    local: bool,

    /// The context of the kubeconfig; by default the current one
    #[arg(long, conflicts_with = "local", value_name = "NAME", global = true)]
    context: Option<String>,

    /// By default the kubeconfig's namespace; in the private database, `default`
    #[arg(short, long, global = true)]
    namespace: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// A database with this version's schema. A private one stops, and a tunnel closes, when this is dropped.
pub struct Database {
    pub store: Store,
    pub url: String,
    pub namespace: String,
    route: Route,
}

enum Route {
    Url,
    Private { _server: PrivateDatabase },
    Cluster { cluster: Cluster, _tunnel: Option<Tunnel> },
}

impl DatabaseOptions {
    /// The database at the URL, or else the private one. Says on standard error which.
    pub async fn open(self) -> Result<Database> {
        match self.url() {
            Some(url) => at_url(url, Access::Write).await,
            None => private().await,
        }
    }

    /// Whether the next command would use another database unless it too had the flag.
    pub fn is_on_the_command_line(&self) -> bool {
        self.url().is_some_and(|url| env::var(URL_VARIABLE) != Ok(url))
    }

    fn url(&self) -> Option<String> {
        self.database_url.clone().filter(|url| !url.is_empty())
    }
}

impl Location {
    /// The namespace, for a command that turns out to need no database.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)
    }

    /// Changes nothing, so a namespace's own role will do. Says on standard error which database it is.
    pub async fn read(&self) -> Result<Database> {
        self.open(Access::Read).await
    }

    /// As the owner of the tables. Says on standard error which database it is.
    pub async fn write(&self) -> Result<Database> {
        self.open(Access::Write).await
    }

    /// A flag outranks the environment, or `prune --local` would delete from a shared database.
    fn url(&self) -> Result<Option<String>> {
        let url = self.database.url();
        if !self.local && self.context.is_none() {
            return Ok(url);
        }
        ensure!(
            !self.database.is_on_the_command_line(),
            "--database-url, --local and --context each name a database; give one of them"
        );
        Ok(None)
    }

    async fn open(&self, access: Access) -> Result<Database> {
        let context = || if self.local { Ok(None) } else { KubeContext::find(self.context.as_deref()) };
        let mut database = if let Some(url) = self.url()? {
            let mut database = at_url(url, access).await?;
            let tenant = database.store.own_namespace().await?;
            // The URL is enough to work with, so a broken kubeconfig is no obstacle.
            database.namespace = tenant.or_else(|| context().ok()??.namespace()).unwrap_or(database.namespace);
            database
        } else if let Some(context) = context()? {
            let namespace = self.namespace.clone().or(context.namespace()).unwrap_or(DEFAULT_NAMESPACE.into());
            let name = context.name.clone();
            on_cluster(context, namespace, access).await.with_context(|| {
                format!("cannot use the database of the context {name} (to use another: --local or --database-url)")
            })?
        } else {
            private().await?
        };
        database.namespace = self.namespace.clone().unwrap_or(database.namespace);
        Ok(database)
    }
}

async fn at_url(url: String, access: Access) -> Result<Database> {
    let store = Store::new(&url)?;
    match access {
        Access::Read => store.check_schema().await?,
        Access::Write => store.migrate().await?,
    }
    note(&format!("Database: {}", store.describe()));
    Ok(Database { store, url, namespace: DEFAULT_NAMESPACE.into(), route: Route::Url })
}

async fn private() -> Result<Database> {
    let folder = private::default_folder()?;
    let server = private::start(&folder).await?;
    let url = server.url().to_owned();
    let store = Store::new(&url)?;
    store.migrate().await?;
    note(&format!("Database: private, in {}", folder.display()));
    Ok(Database { store, url, namespace: DEFAULT_NAMESPACE.into(), route: Route::Private { _server: server } })
}

async fn on_cluster(context: KubeContext, namespace: String, access: Access) -> Result<Database> {
    let name = context.name.clone();
    let cluster = context.connect().await?;
    let remote = match access {
        Access::Read => cluster.reader_url(&namespace).await?,
        Access::Write => cluster.owner_url().await?,
    };
    let tunnel = cluster.tunnel(&remote).await?;
    let url = tunnel.as_ref().map_or(&remote, |tunnel| &tunnel.url).to_string();
    let store = Store::new(&url)?;
    // Only the operator migrates its database.
    store.check_schema().await?;
    note(&format!("Database: {}, of the context {name}", remote.host_str().unwrap_or_default()));
    Ok(Database { store, url, namespace, route: Route::Cluster { cluster, _tunnel: tunnel } })
}

impl Database {
    /// The batch that `reference` names by id, or else the latest that it names by name.
    pub async fn batch(&self, reference: &str) -> Result<BatchRecord> {
        if let Some(batch) = self.store.find_batch(&self.namespace, reference).await? {
            return Ok(batch);
        }
        let known = self.store.batch_ids(&self.namespace, reference).await?;
        let here = known.iter().filter(|(namespace, _)| *namespace == self.namespace).map(|(_, id)| id.as_str());
        let advice = match (known.iter().find(|(namespace, _)| *namespace != self.namespace), nearest(reference, here))
        {
            (Some((other, _)), _) => format!("there is one in {other}, so add -n {other}"),
            (_, Some(id)) => format!("did you mean {id:?}?"),
            _ if self.cluster().is_some() => "for a batch of `evalyard run`, add --local".into(),
            _ => format!("`{}` lists them", self.command(&self.namespace, &["batches"])),
        };
        bail!("there is no batch {reference:?} in the namespace {}; {advice}", self.namespace)
    }

    /// The cluster through which the database was found.
    pub fn cluster(&self) -> Option<&Cluster> {
        match &self.route {
            Route::Cluster { cluster, .. } => Some(cluster),
            _ => None,
        }
    }

    /// A command line that does `arguments` in this database. It leaves out a URL, which may hold a password.
    pub fn command(&self, namespace: &str, arguments: &[&str]) -> String {
        let private = matches!(self.route, Route::Private { .. });
        let usual = if private { None } else { KubeContext::find(None).ok().flatten() };
        let mut words = arguments.to_vec();
        if namespace != usual.and_then(|context| context.namespace()).as_deref().unwrap_or(DEFAULT_NAMESPACE) {
            words.extend(["-n", namespace]);
        }
        words.extend(private.then_some("--local"));
        format!("{} {}", super::program(), shlex::try_join(words).unwrap_or_default())
    }
}

#[derive(clap::Args)]
pub struct InitDb {
    #[command(flatten)]
    database: DatabaseOptions,
}

impl InitDb {
    pub async fn run(self) -> Result<()> {
        self.database.open().await?;
        note("The schema is up to date.");
        Ok(())
    }
}
