//! What the tools of one run share.

use std::{
    any::Any,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;

use super::Failure;
use crate::{
    dataset::{Attachment, Document, Files, MemoryFiles},
    sandbox::File,
};

/// Made for one try of one run, and dropped when that ends.
#[derive(Default)]
pub struct Context {
    pub task: Materials,
    states: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

/// What a task brings for tools to work on.
pub struct Materials {
    pub attachments: Vec<Attachment>,
    pub database: Option<Attachment>,
    pub documents: Vec<Document>,
    pub corpus: Option<Attachment>,
    pub files: Arc<dyn Files>,
}

impl Default for Materials {
    fn default() -> Self {
        let files = Arc::new(MemoryFiles::default());
        Self { attachments: Vec::new(), database: None, documents: Vec::new(), corpus: None, files }
    }
}

impl Context {
    pub fn new(task: Materials) -> Self {
        Self { task, states: Mutex::default() }
    }

    /// The content of one of the task's files. One that is lost is no fault of the team.
    pub async fn read(&self, file: &Attachment) -> Result<Bytes, Failure> {
        self.task.files.get(file).await.map_err(Failure::Unavailable)
    }

    /// The task's attachments, to put in a folder.
    pub async fn attachments(&self) -> Result<Vec<File>, Failure> {
        let mut files = Vec::new();
        for attachment in &self.task.attachments {
            files.push(File { name: attachment.name.clone(), content: self.read(attachment).await? });
        }
        Ok(files)
    }

    /// This run's one value of type `T`, made on first use. Its `Drop` is the place to clean up.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
        states.iter().find_map(|state| state.clone().downcast().ok()).unwrap_or_else(|| {
            let state = Arc::<T>::default();
            states.push(state.clone());
            state
        })
    }
}
