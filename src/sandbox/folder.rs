//! A temporary folder that starts with given files.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use super::{Error, File};

/// Dropping it removes it.
pub struct Scratch(PathBuf);

impl Scratch {
    pub async fn holding(files: &[File]) -> Result<Self, Error> {
        let files = files.to_vec();
        let written = tokio::task::spawn_blocking(move || {
            let made = tempfile::Builder::new().prefix("evalyard-run-").permissions(private()).tempdir();
            let made = made.map_err(|error| Error::Unavailable(format!("cannot make a folder for a run: {error}")))?;
            let folder = Self(made.keep());
            for file in &files {
                let failed = |error| Error::Unavailable(format!("cannot write the file {:?}: {error}", file.name));
                folder.write(file).map_err(failed)?;
            }
            Ok(folder)
        });
        written.await.map_err(|error| Error::Unavailable(error.to_string()))?
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn reopen(&self) -> Result<(), Error> {
        fs::set_permissions(&self.0, private())
            .map_err(|error| Error::Unavailable(format!("the run's folder is gone: {error}")))
    }

    fn write(&self, file: &File) -> io::Result<()> {
        if !Path::new(&file.name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other("its name must be a relative path with no \"..\""));
        }
        let path = self.0.join(&file.name);
        fs::create_dir_all(path.parent().unwrap_or(&self.0))?;
        fs::write(path, &file.content)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.0).is_err() {
            unlock(&self.0);
            if let Err(error) = fs::remove_dir_all(&self.0) {
                tracing::warn!("cannot remove {}: {error}", self.0.display());
            }
        }
    }
}

/// Code may leave folders that even their owner cannot empty.
fn unlock(folder: &Path) {
    let _ = fs::set_permissions(folder, private());
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|entry| unlock(&entry.path()));
}

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}
