//! The PostgreSQL that `evalyard run` starts for itself, from the installed programs.
//!
//! It listens only on a Unix socket, inside a folder that no other user can enter. Three file locks, which the kernel
//! releases however a process ends, let commands share it:
//!
//! - `turn.lock` is held by the one command that is starting or stopping the server.
//! - `users.lock` is shared by every command that uses the server. The last to leave stops it.
//! - The data folder is locked by the server's own processes, for as long as any of them lives.

mod programs;
mod server;
#[cfg(test)]
mod tests;

use std::{
    fs::{DirBuilder, File},
    os::unix::fs::{DirBuilderExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::Context;
use server::{PORT, SUPERUSER, Server};
use tempfile::TempDir;

/// The whole path of a socket must fit in 103 bytes on macOS, and 107 on Linux.
const LONGEST_SOCKET_FOLDER: usize = 85;

/// A share in the running server. Dropping the last one, in any process, stops the server and waits for it.
#[derive(Debug)]
pub struct PrivateDatabase {
    url: String,
    server: Server,
    turn: File,
    users: File,
    _shortcut: Option<TempDir>,
}

/// Evalyard's place in the user's data folder, such as `~/.local/share/evalyard`.
pub fn default_folder() -> anyhow::Result<PathBuf> {
    let data =
        dirs::data_local_dir().context("there is no home folder to keep results in; set HOME or --database-url")?;
    Ok(data.join("evalyard"))
}

/// Joins the server whose data is under `folder`, creating and starting it if need be.
pub async fn start(folder: &Path) -> anyhow::Result<PrivateDatabase> {
    let home = std::path::absolute(folder)?.join("postgresql");
    tokio::task::spawn_blocking(move || PrivateDatabase::join(&home))
        .await?
        .with_context(|| format!("cannot start the private PostgreSQL in {}", folder.display()))
}

impl PrivateDatabase {
    /// Logs in as the superuser. Any other role needs its password.
    pub fn url(&self) -> &str {
        &self.url
    }

    fn join(home: &Path) -> anyhow::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(home)?;
        let data = home.join("data");
        let (sockets, shortcut) = short_path_to(&data)?;
        // libpq, unlike a web form, does not read `+` as a space.
        let host = url::form_urlencoded::byte_serialize(sockets.as_bytes()).collect::<String>().replace('+', "%20");
        let database = Self {
            url: format!("postgres://{SUPERUSER}@localhost:{PORT}/postgres?host={host}&sslmode=disable"),
            server: Server::new(data, Path::new(&sockets), home.join("server.log")),
            turn: File::create(home.join("turn.lock"))?,
            users: File::create(home.join("users.lock"))?,
            _shortcut: shortcut,
        };
        database.turn.lock()?;
        database.users.lock_shared()?;
        database.server.start()?;
        database.turn.unlock()?;
        Ok(database)
    }

    fn leave(&self) -> anyhow::Result<()> {
        self.turn.lock()?;
        self.users.unlock()?;
        if self.users.try_lock().is_ok() {
            self.users.unlock()?;
            self.server.stop()?;
        }
        Ok(())
    }
}

impl Drop for PrivateDatabase {
    fn drop(&mut self) {
        if let Err(error) = self.leave() {
            tracing::warn!("the private PostgreSQL may still be running: {error:#}");
        }
    }
}

/// A path to `folder` that fits in a socket address and a URL, and the temporary link that it goes through, if any.
fn short_path_to(folder: &Path) -> anyhow::Result<(String, Option<TempDir>)> {
    // libpq splits a host at commas.
    if let Some(path) = folder.to_str().filter(|path| path.len() <= LONGEST_SOCKET_FOLDER && !path.contains(',')) {
        return Ok((path.into(), None));
    }
    // TMPDIR may itself be too long.
    let shortcut = tempfile::Builder::new().prefix("evalyard-").tempdir_in("/tmp")?;
    let link = shortcut.path().join("data");
    symlink(folder, &link)?;
    Ok((link.display().to_string(), Some(shortcut)))
}
