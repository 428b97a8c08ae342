//! Tells the kinds of file apart by their content.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, de::IgnoredAny};

use super::{Importer, Report, export, inspect};

const EXTENSIONS: [&str; 3] = ["eval", "json", "jsonl"];

#[derive(Debug, thiserror::Error)]
#[error("it is neither an Inspect log nor the JSON Lines of `evalyard export`")]
pub struct Unrecognised;

#[derive(Default, Deserialize)]
struct FirstLine {
    evalyard_export: Option<IgnoredAny>,
    message_type: Option<IgnoredAny>,
    batch_id: Option<IgnoredAny>,
}

pub async fn import(importer: &Importer<'_>, path: &Path, report: &mut Report) {
    let mut files = Vec::new();
    if let Err(error) = find(path, &mut files) {
        return report.fail(path.display(), &error);
    }
    for file in files {
        match import_file(importer, &file, report).await {
            // Inspect keeps listings beside its logs.
            Err(error) if error.is::<Unrecognised>() && file != path => report.skip(file.display(), error.to_string()),
            Err(error) => report.fail(file.display(), &error),
            Ok(()) => {}
        }
    }
}

fn find(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|end| EXTENSIONS.iter().any(|known| end == *known)) {
                files.push(entry.path());
            }
        }
    }
    ensure!(!files.is_empty(), "it holds no .eval, .json or .jsonl file");
    files.sort();
    Ok(())
}

async fn import_file(importer: &Importer<'_>, path: &Path, report: &mut Report) -> Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(b"PK") {
        return inspect::import(importer, inspect::Log::archive(file)?, report).await;
    }
    let mut start = Vec::new();
    file.read_until(b'\n', &mut start)?;
    let first: FirstLine = serde_json::from_slice(&start).unwrap_or_default();
    let mut whole = start.as_slice().chain(file);
    match first {
        FirstLine { evalyard_export: Some(_), .. } => export::import_whole(importer, whole, report).await,
        FirstLine { message_type: Some(_), .. } => bail!("it holds events alone; export the batch with --all"),
        FirstLine { batch_id: Some(_), .. } => export::import_runs(importer, whole, report).await,
        _ => {
            let mut bytes = Vec::new();
            whole.read_to_end(&mut bytes)?;
            inspect::import(importer, inspect::Log::json(&bytes)?, report).await
        }
    }
}
