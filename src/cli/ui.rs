//! `evalyard ui`

use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::{database::Location, output::print, signals::Signals};
use crate::web::{Access, Viewer};

#[derive(clap::Args)]
pub struct Ui {
    /// Where to listen; on any address but loopback, readers need a token
    #[arg(long, default_value = "127.0.0.1:7878", value_name = "ADDRESS:PORT")]
    listen: SocketAddr,

    /// The token that readers need; by default one is made up where it is required
    #[arg(long, env = "EVALYARD_UI_TOKEN", hide_env_values = true)]
    token: Option<String>,

    #[command(flatten)]
    location: Location,
}

impl Ui {
    pub async fn run(self) -> Result<()> {
        let listener = TcpListener::bind(self.listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {} (to choose another: --listen)", self.listen))?;
        let access = Access::new(listener.local_addr()?, self.token.filter(|token| !token.is_empty()))?;
        let database = self.location.read().await?;
        // Returning, and not dying of the signal, lets a private database stop.
        let mut signals = Signals::new()?;
        print(&format!("The viewer is at {}\n", access.entrance()))?;
        let viewer = Viewer { store: database.store.clone(), namespace: database.namespace.clone() };
        tokio::select! {
            served = viewer.serve(listener, access) => Ok(served?),
            () = signals.next() => Ok(()),
        }
    }
}
