//! Finds the results database.

use anyhow::Result;

use crate::store::{
    Store,
    private::{self, PrivateDatabase},
};

#[derive(clap::Args)]
pub struct DatabaseOptions {
    /// The results database; by default a private PostgreSQL in your data folder
    #[arg(long, env = "EVALYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

/// A database with an up-to-date schema. A private one stops when this is dropped.
pub struct Database {
    pub store: Store,
    pub url: String,
    _private: Option<PrivateDatabase>,
}

impl DatabaseOptions {
    /// Says on standard error which database it is.
    pub async fn open(self) -> Result<Database> {
        let (url, private, name) = match self.database_url.filter(|url| !url.is_empty()) {
            Some(url) => (url, None, None),
            None => {
                let folder = private::default_folder()?;
                let private = private::start(&folder).await?;
                (private.url().to_owned(), Some(private), Some(format!("private, in {}", folder.display())))
            }
        };
        let store = Store::new(&url)?;
        store.migrate().await?;
        eprintln!("Database: {}", name.unwrap_or_else(|| store.describe()));
        Ok(Database { store, url, _private: private })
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
        eprintln!("The schema is up to date.");
        Ok(())
    }
}
