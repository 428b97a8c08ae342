//! Keeps in memory the files that are in use, and the latest of the others.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use tokio::sync::OnceCell;

use super::Attachment;

/// Dropping a file that is in use would free nothing, so those do not count. The newest stays, whatever its size.
const IDLE_BYTES: u64 = 64 << 20;

/// Least recently used first.
#[derive(Debug, Default)]
pub struct FileCache(Mutex<VecDeque<Entry>>);

#[derive(Debug)]
struct Entry {
    file: Attachment,
    /// Runs that want one file at once share a cell, and so one read.
    content: Arc<OnceCell<Bytes>>,
}

impl Entry {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.content) == 1 && self.content.get().is_none_or(Bytes::is_unique)
    }

    /// A floor on sizes bounds the number of entries too.
    fn weight(&self) -> u64 {
        self.file.size.max(IDLE_BYTES / 1024)
    }
}

impl FileCache {
    pub async fn get_or_read(
        &self,
        file: &Attachment,
        read: impl Future<Output = Result<Bytes, String>>,
    ) -> Result<Bytes, String> {
        self.cell(file).get_or_try_init(|| read).await.cloned()
    }

    fn cell(&self, file: &Attachment) -> Arc<OnceCell<Bytes>> {
        let mut entries = self.0.lock().expect("nothing panics while it is held");
        let known = entries.iter().position(|entry| entry.file.sha256 == file.sha256);
        let entry = known.and_then(|index| entries.remove(index)).unwrap_or_else(|| {
            let new = Entry { file: file.clone(), content: Arc::default() };
            make_room(&mut entries, new.weight());
            new
        });
        let cell = entry.content.clone();
        entries.push_back(entry);
        cell
    }
}

fn make_room(entries: &mut VecDeque<Entry>, needed: u64) {
    let idle: u64 = entries.iter().filter(|entry| entry.is_idle()).map(Entry::weight).sum();
    let mut excess = (idle + needed).saturating_sub(IDLE_BYTES);
    entries.retain(|entry| {
        let stays = excess == 0 || !entry.is_idle();
        if !stays {
            excess = excess.saturating_sub(entry.weight());
        }
        stays
    });
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Two of them fill the cache.
    fn file(name: &str) -> Attachment {
        Attachment { size: IDLE_BYTES / 2, ..Attachment::of(name, name.as_bytes()) }
    }

    async fn get(cache: &FileCache, name: &str, if_read: &str) -> Bytes {
        cache.get_or_read(&file(name), async { Ok(if_read.to_owned().into()) }).await.unwrap()
    }

    #[tokio::test]
    async fn the_idle_file_that_was_used_longest_ago_makes_room() {
        let cache = FileCache::default();
        for name in ["a", "b", "a", "c"] {
            assert_eq!(get(&cache, name, name).await, name);
        }
        assert_eq!(get(&cache, "a", "again").await, "a");
        assert_eq!(get(&cache, "b", "again").await, "again");
    }

    #[tokio::test]
    async fn a_file_that_is_held_or_being_read_stays() {
        let (cache, slow) = (FileCache::default(), file("slow"));
        let _held = get(&cache, "held", "first").await;
        let mut reading = Box::pin(cache.get_or_read(&slow, async {
            tokio::task::yield_now().await;
            Ok(b"first".to_vec().into())
        }));
        assert!((&mut reading).now_or_never().is_none());
        for name in ["a", "b", "c"] {
            get(&cache, name, name).await;
        }
        reading.await.unwrap();
        assert_eq!([get(&cache, "held", "again").await, get(&cache, "slow", "again").await], ["first"; 2]);
    }
}
