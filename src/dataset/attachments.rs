//! Gathers the files that a dataset's rows name.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, BufRead, BufReader, Read},
    time::Duration,
};

use tokio::runtime::Handle;

use super::{
    Attachment, Document, formats,
    origin::Folder,
    spool::Spool,
    sqlite::{self, Cell, Limits},
};

/// A worker holds a file in memory while it uses it.
const MAX_FILE_MIB: u64 = 256;
const MAX_TOTAL_GIB: u64 = 16;

/// The inner error says why this one file is unreadable. The outer one ends the load.
type Found<T> = Result<Result<T, String>, String>;

/// The content of a dataset's files, once each.
#[derive(Debug, Default)]
pub struct Shelf {
    spool: Spool,
    /// The start and size of each content, by its SHA-256.
    index: BTreeMap<String, (u64, u64)>,
}

impl Shelf {
    pub fn contents(&self) -> Vec<(String, io::Take<Spool>)> {
        self.index.keys().map(|sha256| (sha256.clone(), self.content(sha256))).collect()
    }

    pub fn read(&self, sha256: &str) -> io::Result<Vec<u8>> {
        let (_, size) = self.index.get(sha256).ok_or(io::ErrorKind::NotFound)?;
        let mut content = vec![0; *size as usize];
        self.content(sha256).read_exact(&mut content)?;
        Ok(content)
    }

    fn content(&self, sha256: &str) -> io::Take<Spool> {
        let (start, size) = self.index[sha256];
        self.spool.at(start).take(size)
    }

    fn put(&mut self, name: &str, content: impl Read) -> Found<Attachment> {
        let start = self.spool.position();
        if start > MAX_TOTAL_GIB << 30 {
            return Err(format!("the attachments take more than {MAX_TOTAL_GIB} GiB; split the dataset"));
        }
        let copied = self.spool.copy(content.take((MAX_FILE_MIB << 20) + 1));
        let (sha256, size) = copied.map_err(|error| format!("cannot read {name}: {error}"))?;
        let too_large = size > MAX_FILE_MIB << 20;
        if too_large || self.index.contains_key(&sha256) {
            self.spool = self.spool.at(start);
        } else {
            self.index.insert(sha256.clone(), (start, size));
        }
        Ok(if too_large {
            Err(format!("larger than {MAX_FILE_MIB} MiB"))
        } else {
            Ok(Attachment { name: name.into(), sha256, size })
        })
    }
}

pub struct Attachments {
    folder: Folder,
    shelf: Shelf,
    by_name: HashMap<String, Result<Attachment, String>>,
    schemas: HashMap<String, Result<String, String>>,
}

impl Attachments {
    pub fn new(folder: Folder) -> Self {
        Self { folder, shelf: Shelf::default(), by_name: HashMap::new(), schemas: HashMap::new() }
    }

    pub fn into_shelf(self) -> Shelf {
        self.shelf
    }

    pub fn add(&mut self, name: &str) -> Found<Attachment> {
        let name = inside_folder(name)?;
        if !self.by_name.contains_key(&name) {
            let found = match self.folder.open(&name)? {
                Ok(content) => self.shelf.put(&name, content)?,
                Err(cause) => Err(cause),
            };
            self.by_name.insert(name.clone(), found);
        }
        Ok(self.by_name[&name].clone())
    }

    /// An SQLite file, with the statements that define its tables.
    pub fn database(&mut self, name: &str) -> Found<(Attachment, String)> {
        Ok(self.add(name)?.and_then(|file| {
            let read = || schema(&self.shelf, &file).map_err(|error| error.to_string());
            let schema = self.schemas.entry(file.sha256.clone()).or_insert_with(read).clone()?;
            Ok((file, schema))
        }))
    }

    /// Unlike an attachment it belongs to every task, so a fault in it ends the load.
    pub fn corpus(&mut self, name: &str) -> Result<Attachment, String> {
        let name = inside_folder(name)?;
        let unreadable = |cause| format!("cannot read {name}: {cause}; put it beside the dataset's file");
        let content = formats::text(formats::unpack(self.folder.open(&name)?.map_err(unreadable)?)?);
        let file = self.shelf.put(name.trim_end_matches(".gz"), content)?.map_err(unreadable)?;
        let mut documents = 0;
        for (number, line) in (1..).zip(BufReader::new(self.shelf.content(&file.sha256)).lines()) {
            let refuse =
                |cause: String| format!("{name} line {number}: {cause}; write one {{title, text}} a line, as JSON");
            let line = line.map_err(|error| refuse(error.to_string()))?;
            if !line.trim().is_empty() {
                serde_json::from_str::<Document>(&line).map_err(|error| refuse(formats::json_cause(&error)))?;
                documents += 1;
            }
        }
        if documents == 0 {
            Err(format!("{name} holds no documents; add some, or remove dataset.corpus"))
        } else {
            Ok(file)
        }
    }
}

/// `name` with plain slashes, unless it could lead out of the dataset's folder.
fn inside_folder(name: &str) -> Result<String, String> {
    let steps: Vec<_> = name.trim().split(['/', '\\']).collect();
    let is_absolute = steps[0].is_empty() || steps[0].ends_with(':');
    if is_absolute || steps.contains(&"..") || name.chars().any(char::is_control) {
        return Err(format!(
            "the file {name:.200?} is not inside the dataset's folder; move it there, and name it by a relative path with no \"..\""
        ));
    }
    Ok(steps.into_iter().filter(|step| !matches!(*step, "" | ".")).collect::<Vec<_>>().join("/"))
}

fn schema(shelf: &Shelf, database: &Attachment) -> anyhow::Result<String> {
    let bytes = shelf.read(&database.sha256)?;
    let tables = "SELECT sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'";
    let limits = Limits { timeout: Duration::from_secs(60), max_rows: usize::MAX };
    let found = Handle::current().block_on(sqlite::query(bytes.into(), tables, limits))?;
    let statements = found
        .rows
        .iter()
        .flatten()
        .filter_map(|cell| if let Cell::Text(sql) = cell { Some(format!("{sql};")) } else { None });
    Ok(statements.collect::<Vec<_>>().join("\n"))
}
