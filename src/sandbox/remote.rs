//! The worker's end of a sidecar's socket.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    net::UnixStream,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Error, Exit, File, Limits, Output, Process,
    wire::{self, Request},
};
use crate::api;

/// A sidecar may still be starting, or restarting after the kubelet's first delay of 10 s.
const PATIENCE: Duration = Duration::from_secs(30);
const PIPE_SIZE: usize = 64 << 10;

pub struct Folder {
    socket: PathBuf,
    path: PathBuf,
    /// The sidecar removes the folder when this closes.
    _hold: UnixStream,
}

impl Folder {
    pub async fn create(socket: PathBuf, settings: &api::Sandbox, files: &[File]) -> Result<Self, Error> {
        let mut stream = ask(&socket, Request::Folder { settings: settings.clone() }).await?;
        wire::write_files(&mut stream, files).await.map_err(lost)?;
        Ok(Self { socket, path: answer(&mut stream).await?, _hold: stream })
    }

    pub async fn run(&self, limits: Limits, command: Vec<String>, input: &[u8]) -> Result<Output, Error> {
        let mut stream = ask(&self.socket, Request::Run { folder: self.path.clone(), limits, command }).await?;
        wire::write_frame(&mut stream, input).await.map_err(lost)?;
        answer(&mut stream).await
    }
}

pub async fn find(socket: &Path, command: &[String], path: Option<String>) -> Result<(), Error> {
    answer(&mut ask(socket, Request::Find { command: command.to_vec(), path }).await?).await
}

pub async fn start(
    socket: &Path,
    command: &[String],
    env: BTreeMap<String, String>,
    files: &[File],
) -> Result<Process, Error> {
    let mut stream = ask(socket, Request::Start { command: command.to_vec(), env }).await?;
    wire::write_files(&mut stream, files).await.map_err(lost)?;
    answer::<()>(&mut stream).await?;

    let ((stdin, input), (output, stdout)) = (tokio::io::duplex(PIPE_SIZE), tokio::io::duplex(PIPE_SIZE));
    let relay = AbortOnDropHandle::new(tokio::spawn(async move {
        let (mut from, mut to) = stream.split();
        let send = async {
            // If the sidecar has gone, the other half finds out why.
            let _ = wire::write_stream(&mut to, input).await;
            std::future::pending().await
        };
        let receive = async {
            wire::read_stream(&mut from, output).await.map_err(lost)?;
            wire::read::<Result<Exit, Error>>(&mut from).await.map_err(lost)?
        };
        tokio::select! {
            exit = receive => exit,
            never = send => never,
        }
    }));
    let exit = Box::pin(async { relay.await.map_err(|error| lost(error.into()))? });
    Ok(Process { stdin: Box::new(stdin), stdout: Box::new(stdout), exit })
}

pub async fn ask(socket: &Path, request: Request) -> Result<UnixStream, Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut stream = loop {
        match UnixStream::connect(socket).await {
            Ok(stream) => break stream,
            Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(10)).await,
            Err(error) => {
                let problem = format!("no sidecar answers at {}: {error}; see the pod's events", socket.display());
                return Err(Error::Unavailable(problem));
            }
        }
    };
    wire::write(&mut stream, &request).await.map_err(lost)?;
    Ok(stream)
}

pub async fn answer<T: serde::de::DeserializeOwned>(stream: &mut UnixStream) -> Result<T, Error> {
    wire::read(stream).await.map_err(lost)?
}

pub fn lost(error: io::Error) -> Error {
    Error::Unavailable(format!(
        "its sidecar stopped ({error}); if it ran out of memory, raise execution.pod.sidecarResources"
    ))
}
