//! The commands that make a sidecar out of a user's image.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};

use super::signals::Signals;
use crate::sandbox::sidecar;

#[derive(clap::Subcommand)]
pub enum Sidecar {
    /// Copy this program to where a container of another image can run it
    Install { to: PathBuf },
    /// Run what the worker asks for on this Unix socket
    Serve { socket: PathBuf },
}

impl Sidecar {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Install { to } => {
                fs::copy(env::current_exe()?, &to).map(drop).with_context(|| format!("cannot write {}", to.display()))
            }
            Self::Serve { socket } => {
                let mut signals = Signals::new()?;
                tokio::select! {
                    served = sidecar::serve(&socket) => served.with_context(|| format!("cannot serve {}", socket.display())),
                    // Kubernetes signals a sidecar only after the worker has ended, so there is nothing to wait for.
                    () = signals.next() => Ok(()),
                }
            }
        }
    }
}
