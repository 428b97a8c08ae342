//! What the batches of one command share, so that a campaign does not go through its dataset for each cell.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::Mutex;

use crate::{
    api::Dataset,
    batch::{Censuses, Hold},
    dataset::Tasks,
};

#[derive(Default)]
pub struct Shared {
    /// One is enough, since the cells of a campaign come one after another.
    last_read: Mutex<Option<(Source, Arc<Tasks>)>>,
    pub censuses: Censuses,
}

/// All that decides a dataset's tasks within one command.
#[derive(PartialEq)]
pub struct Source {
    pub spec: Dataset,
    /// Where its path starts.
    pub folder: PathBuf,
    /// Where its ConfigMap is.
    pub namespace: Option<String>,
}

impl Shared {
    pub async fn tasks(
        &self,
        source: Source,
        read: impl Future<Output = Result<Tasks, Hold>>,
    ) -> Result<Arc<Tasks>, Hold> {
        let mut last_read = self.last_read.lock().await;
        let known = last_read.take().filter(|(last, _)| *last == source);
        let tasks = match known {
            Some((_, tasks)) => tasks,
            None => Arc::new(read.await?),
        };
        *last_read = Some((source, tasks.clone()));
        Ok(tasks)
    }
}
