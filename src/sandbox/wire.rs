//! What a worker and a sidecar say to each other. They are the same binary, so there are no versions.
//!
//! A connection carries one request. What the request made, be it a folder or a process, lasts until the worker hangs
//! up, so nothing is left behind by a worker that is cancelled or killed.

use std::{collections::BTreeMap, io, path::PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::{File, Limits};
use crate::api;

/// Each is answered with a `Result<_, Error>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Whether the command could start, with this `PATH` if it has one of its own.
    Find { command: Vec<String>, path: Option<String> },
    /// Files follow. The answer is the folder's path.
    Folder { settings: api::Sandbox },
    /// A frame of input follows. The answer is an `Output`.
    Run { folder: PathBuf, limits: Limits, command: Vec<String> },
    /// Files follow. After the answer, input and output flow as streams, and an `Exit` comes last.
    Start { command: Vec<String>, env: BTreeMap<String, String> },
    /// Files follow. The answer is its path. After that, each frame is answered with the next part of its journal.
    Workspace,
}

/// The sidecar runs the user's code, so the worker does not take its word for how much memory to set aside.
pub async fn read_frame(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = from.read_u64().await?;
    let mut frame = Vec::new();
    let read = from.take(length).read_to_end(&mut frame).await?;
    if read as u64 == length { Ok(frame) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub async fn write_frame(to: &mut (impl AsyncWrite + Unpin), frame: &[u8]) -> io::Result<()> {
    to.write_u64(frame.len() as u64).await?;
    to.write_all(frame).await
}

pub async fn read<T: DeserializeOwned>(from: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    Ok(serde_json::from_slice(&read_frame(from).await?)?)
}

pub async fn write(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    write_frame(to, &serde_json::to_vec(message)?).await
}

pub async fn read_files(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<File>> {
    let mut files = Vec::new();
    for name in read::<Vec<String>>(from).await? {
        files.push(File { name, content: read_frame(from).await?.into() });
    }
    Ok(files)
}

pub async fn write_files(to: &mut (impl AsyncWrite + Unpin), files: &[File]) -> io::Result<()> {
    let names: Vec<_> = files.iter().map(|file| &file.name).collect();
    write(to, &names).await?;
    for file in files {
        write_frame(to, &file.content).await?;
    }
    Ok(())
}

/// Sends `source` as frames. An empty one marks its end.
pub async fn write_stream(to: &mut (impl AsyncWrite + Unpin), mut source: impl AsyncRead + Unpin) -> io::Result<()> {
    let mut buffer = vec![0; 32 << 10];
    loop {
        let length = source.read(&mut buffer).await?;
        write_frame(to, &buffer[..length]).await?;
        if length == 0 {
            return Ok(());
        }
    }
}

/// Reads a stream to its end, also when `sink` has stopped listening.
pub async fn read_stream(from: &mut (impl AsyncRead + Unpin), mut sink: impl AsyncWrite + Unpin) -> io::Result<()> {
    loop {
        let frame = read_frame(from).await?;
        if frame.is_empty() {
            return Ok(());
        }
        let _ = sink.write_all(&frame).await;
    }
}
