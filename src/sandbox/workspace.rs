//! A folder beside a user's program: files for it to read, and a journal that the worker reads as it grows.

use std::{
    io::{self, SeekFrom},
    path::{Path, PathBuf},
};

use tokio::{
    io::{AsyncReadExt, AsyncSeekExt},
    net::UnixStream,
};

use super::{Error, File, folder::Scratch, remote, wire};

const FILES: &str = "files";
const JOURNAL: &str = "events.jsonl";
const MAX_READ_BYTES: u64 = 1 << 20;

/// Its paths are as the program sees them. Dropping it removes it.
pub struct Workspace {
    root: PathBuf,
    site: Site,
}

enum Site {
    Here { _scratch: Scratch, read: u64 },
    Sidecar(UnixStream),
}

impl Workspace {
    pub(super) async fn here(files: &[File]) -> Result<Self, Error> {
        let files = files.iter().map(|file| File { name: format!("{FILES}/{}", file.name), ..file.clone() });
        let journal = File { name: JOURNAL.into(), content: Default::default() };
        let scratch = Scratch::holding(&Vec::from_iter(files.chain([journal]))).await?;
        Ok(Self { root: scratch.path().to_owned(), site: Site::Here { _scratch: scratch, read: 0 } })
    }

    pub(super) async fn in_sidecar(socket: &Path, files: &[File]) -> Result<Self, Error> {
        let mut stream = remote::ask(socket, wire::Request::Workspace).await?;
        wire::write_files(&mut stream, files).await.map_err(remote::lost)?;
        Ok(Self { root: remote::answer(&mut stream).await?, site: Site::Sidecar(stream) })
    }

    /// The sidecar's end of [`Self::in_sidecar`].
    pub(super) async fn serve(mut stream: UnixStream) -> io::Result<()> {
        let made = Self::here(&wire::read_files(&mut stream).await?).await;
        wire::write(&mut stream, &made.as_ref().map(|workspace| &workspace.root)).await?;
        let Ok(mut workspace) = made else { return Ok(()) };
        loop {
            wire::read_frame(&mut stream).await?;
            wire::write_frame(&mut stream, &workspace.read_journal().await.unwrap_or_default()).await?;
        }
    }

    pub fn files(&self) -> PathBuf {
        self.root.join(FILES)
    }

    pub fn journal(&self) -> PathBuf {
        self.root.join(JOURNAL)
    }

    /// The next part of the journal, which is empty if nothing has been added. Not cancel-safe.
    pub async fn read_journal(&mut self) -> Result<Vec<u8>, Error> {
        let journal = self.journal();
        match &mut self.site {
            Site::Here { read, .. } => {
                // A program is free to remove its journal.
                let part = read_from(&journal, *read).await.unwrap_or_default();
                *read += part.len() as u64;
                Ok(part)
            }
            Site::Sidecar(stream) => {
                wire::write_frame(stream, &[]).await.map_err(remote::lost)?;
                wire::read_frame(stream).await.map_err(remote::lost)
            }
        }
    }
}

async fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut part) = (tokio::fs::File::open(path).await?, Vec::new());
    file.seek(SeekFrom::Start(offset)).await?;
    file.take(MAX_READ_BYTES).read_to_end(&mut part).await?;
    Ok(part)
}
