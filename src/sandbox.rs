//! Runs code that a model wrote, confined, and the user's own programs, apart from the worker.
//!
//! `host` does the work, in child processes. In a pod, each call goes over a Unix socket to a sidecar, which hands it
//! to its own `host`.

#[cfg_attr(not(target_os = "linux"), path = "sandbox/unsupported.rs")]
mod confinement;
mod execution;
mod folder;
mod host;
mod output;
mod presence;
mod process;
mod remote;
mod session;
pub mod sidecar;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod view;
mod wire;
mod workspace;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use output::{Ending, Output};
pub use process::{Exit, Process};
pub use sidecar::Sidecar;
pub use workspace::Workspace;

use self::host::Host;
use crate::api::{self, Program};

/// Names the folder that holds the files given to a program.
pub const FILES_VARIABLE: &str = "EVALYARD_FILES";

/// A failure to run something. Code that ran and failed is an `Output`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The fault is not in what was run, so the batch must be blocked rather than scored.
    #[error("{0}")]
    Unavailable(String),
    /// The call asked for something that cannot be done, such as a command with a NUL in it.
    #[error("{0}")]
    Failed(String),
}

/// A file to put in a fresh folder.
#[derive(Clone, Debug)]
pub struct File {
    /// A relative path, with no `..`.
    pub name: String,
    pub content: Bytes,
}

/// What may differ between the executions in one folder.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub timeout: api::Duration,
    /// In bytes, for each of standard output and standard error.
    pub max_output: u64,
}

/// A worker's way to run things. It starts nothing until asked, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Sandbox(Place);

#[derive(Clone, Debug)]
enum Place {
    Here(Arc<Host>),
    /// The folder that holds the sidecars' sockets.
    Sidecars(PathBuf),
}

/// Runs things on this machine, with programs starting in the current folder.
impl Default for Sandbox {
    fn default() -> Self {
        Self::local(Path::new("."), [])
    }
}

impl Sandbox {
    /// Runs things on this machine. Programs start in `folder`. Confined code reads neither that nor `private`, even
    /// where they lie among the system's files.
    pub fn local(folder: &Path, private: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(Place::Here(Arc::new(Host::on_machine(folder, private))))
    }

    /// Runs things in the sidecars of this pod.
    pub fn in_pod() -> Self {
        Self(Place::Sidecars(sidecar::SOCKETS.into()))
    }

    /// Fails if a program is not there to be started. It runs nothing.
    pub async fn find(&self, program: &Program) -> Result<(), Error> {
        let path = program.literals().find(|(name, _)| *name == "PATH").map(|(_, path)| path.clone());
        match &self.0 {
            Place::Here(host) => host.find(&program.command, path),
            Place::Sidecars(sockets) => {
                remote::find(&Sidecar::Program(program.clone()).socket(sockets), &program.command, path).await
            }
        }
    }

    /// A fresh folder that holds `files`, in which code runs under `settings`.
    pub async fn folder(&self, settings: &api::Sandbox, files: &[File]) -> Result<Folder, Error> {
        let site = match &self.0 {
            Place::Here(host) => Site::Here(host.folder(settings, files).await?),
            Place::Sidecars(sockets) => {
                let socket = Sidecar::Sandbox { image: settings.image.clone() }.socket(sockets);
                Site::Sidecar(remote::Folder::create(socket, settings, files).await?)
            }
        };
        Ok(Folder { site, limits: Limits { timeout: settings.timeout, max_output: settings.max_output.0 } })
    }

    /// Starts a program. If there are `files`, it finds them in the folder that `FILES_VARIABLE` names.
    pub async fn start(&self, program: &Program, files: &[File]) -> Result<Process, Error> {
        self.start_with(program, BTreeMap::new(), files).await
    }

    /// A fresh folder that holds `files`, where `program` runs.
    pub async fn workspace(&self, program: &Program, files: &[File]) -> Result<Workspace, Error> {
        match &self.0 {
            Place::Here(_) => Workspace::here(files).await,
            Place::Sidecars(sockets) => {
                Workspace::in_sidecar(&Sidecar::Program(program.clone()).socket(sockets), files).await
            }
        }
    }

    /// As `start`, with variables for this one start.
    pub async fn start_with(
        &self,
        program: &Program,
        mut env: BTreeMap<String, String>,
        files: &[File],
    ) -> Result<Process, Error> {
        env.extend(program.literals().map(|(name, value)| (name.clone(), value.clone())));
        match &self.0 {
            Place::Here(host) => {
                for (name, secret) in program.secrets() {
                    let unset =
                        format!("the program's {name} comes from {0}, which is not set; export {0}", secret.key);
                    env.insert(name.clone(), env::var(&secret.key).map_err(|_| Error::Unavailable(unset))?);
                }
                host.start(&program.command, &env, files).await
            }
            // Its container has the Secrets, which the worker never sees.
            Place::Sidecars(sockets) => {
                remote::start(&Sidecar::Program(program.clone()).socket(sockets), &program.command, env, files).await
            }
        }
    }
}

/// A folder for confined code. Dropping it removes it.
pub struct Folder {
    site: Site,
    limits: Limits,
}

enum Site {
    Here(host::Folder),
    Sidecar(remote::Folder),
}

impl Folder {
    /// Runs `command`, such as `["python3", "-"]`, confined to this folder and with `input` on its standard input.
    ///
    /// Files stay for the next call, but no process outlives this one or its future. When many calls are under way it
    /// first waits its turn, which does not count toward the sandbox's timeout.
    pub async fn run(&self, command: &[&str], input: &[u8]) -> Result<Output, Error> {
        self.run_within(self.limits, command, input).await
    }

    /// As `run`, with other limits than the sandbox's.
    pub async fn run_within(&self, limits: Limits, command: &[&str], input: &[u8]) -> Result<Output, Error> {
        let command: Vec<_> = command.iter().map(|&word| word.to_owned()).collect();
        match &self.site {
            Site::Here(folder) => folder.run(limits, &command, input).await,
            Site::Sidecar(folder) => folder.run(limits, command, input).await,
        }
    }
}
