//! The files that tasks refer to. They are known by their content, so each is stored once.

use std::collections::HashMap;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A file that belongs to a task. [`Files`] gives its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attachment {
    /// A relative path with no `..`, as the dataset has it.
    pub name: String,
    /// In lower-case hexadecimal.
    pub sha256: String,
    pub size: u64,
}

impl Attachment {
    pub fn of(name: &str, content: &[u8]) -> Self {
        Self { name: name.to_owned(), sha256: hex::encode(Sha256::digest(content)), size: content.len() as u64 }
    }
}

/// Gives the content of attachments.
pub trait Files: Send + Sync {
    /// Waits out an outage. An error means that the file is lost, which is no fault of the team.
    fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>>;
}

/// Files held in memory.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(HashMap<String, Bytes>);

impl MemoryFiles {
    pub fn add(&mut self, name: &str, content: impl Into<Bytes>) -> Attachment {
        let content = content.into();
        let file = Attachment::of(name, &content);
        self.0.insert(file.sha256.clone(), content);
        file
    }
}

impl Files for MemoryFiles {
    fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
        let content = self.0.get(&file.sha256).cloned().ok_or_else(|| format!("there is no file {:?}", file.name));
        Box::pin(std::future::ready(content))
    }
}
