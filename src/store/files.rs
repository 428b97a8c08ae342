//! Reads stored files, through a worker's connection or the pool, and keeps the latest in memory.

use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;

use super::{BatchKey, Setback, Store, WorkerConnection};
use crate::dataset::{Attachment, FileCache, Files};

/// The files of one namespace.
pub struct StoredFiles {
    source: Source,
    cache: FileCache,
}

enum Source {
    Worker(Box<WorkerConnection>, BatchKey),
    Pool(Store, String),
}

impl Store {
    pub fn files(&self, namespace: &str) -> StoredFiles {
        StoredFiles { source: Source::Pool(self.clone(), namespace.to_owned()), cache: FileCache::default() }
    }
}

impl WorkerConnection {
    /// The files of the batch's namespace. They come in parts, between which commits get their turn.
    pub fn files(&self, batch: BatchKey) -> StoredFiles {
        StoredFiles { source: Source::Worker(Box::new(self.clone()), batch), cache: FileCache::default() }
    }
}

impl Files for StoredFiles {
    fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
        Box::pin(self.cache.get_or_read(file, self.download(file)))
    }
}

impl StoredFiles {
    async fn download(&self, file: &Attachment) -> Result<Bytes, String> {
        let lost = |cause: String| format!("the stored file {:?} {cause}; load the dataset again", file.name);
        let mut content = Vec::new();
        let mut part = 0;
        while (content.len() as u64) < file.size {
            match self.source.part(&file.sha256, part).await {
                Ok(Some(bytes)) => {
                    content.extend(bytes);
                    part += 1;
                }
                Ok(None) => return Err(lost("is missing".into())),
                Err(error) if matches!(self.source, Source::Worker(..)) && Setback::of(&error) != Setback::Refusal => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(100..1000))).await;
                }
                Err(error) => return Err(lost(format!("cannot be read ({error})"))),
            }
        }
        if Attachment::of(&file.name, &content) != *file {
            return Err(format!(
                "the stored file {:?} is damaged; delete its rows from `files`, and load the dataset under a new name",
                file.name
            ));
        }
        Ok(content.into())
    }
}

impl Source {
    async fn part(&self, sha256: &str, part: i32) -> sqlx::Result<Option<Vec<u8>>> {
        match self {
            Self::Worker(connection, batch) => {
                let query = sqlx::query_scalar(
                    "SELECT (SELECT content FROM files JOIN batches USING (namespace)
                             WHERE batch_key = $1 AND sha256 = $2 AND part = $3)",
                );
                connection.call(query.bind(batch).bind(sha256).bind(part)).await
            }
            Self::Pool(store, namespace) => {
                let query =
                    sqlx::query_scalar("SELECT content FROM files WHERE (namespace, sha256, part) = ($1, $2, $3)");
                query.bind(namespace).bind(sha256).bind(part).fetch_optional(&store.pool).await
            }
        }
    }
}
