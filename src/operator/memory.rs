//! What the operator remembers of each batch and campaign, by UID. Forgetting it costs only repeated work.

use std::{
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use kube::{Resource, ResourceExt};

use super::vigil::Vigil;
use crate::api::Block;

#[derive(Default)]
pub struct Memory(Mutex<HashMap<String, Memo>>);

#[derive(Clone, Default)]
pub struct Memo {
    /// The database has news of it, so it must be looked at even if it had finished.
    pub stirred: bool,
    /// Its namespace has its database role and Secret.
    pub admitted: bool,
    /// When its runs, or its cells, may next be counted.
    pub count_at: Option<Instant>,
    /// What its preflight last refused, with a hash of the inputs.
    pub refusal: Option<(String, Block)>,
    /// How many passes in a row ran out of time.
    pub overruns: u32,
    pub vigil: Vigil,
}

impl Memory {
    pub fn read(&self, batch: &impl Resource) -> Memo {
        self.update(batch, |memo| memo.clone())
    }

    pub fn update<T>(&self, batch: &impl Resource, change: impl FnOnce(&mut Memo) -> T) -> T {
        change(self.lock().entry(batch.uid().unwrap_or_default()).or_default())
    }

    pub fn keep_only(&self, living: &HashSet<String>) {
        self.lock().retain(|uid, _| living.contains(uid));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Memo>> {
        self.0.lock().expect("nothing panics while it is held")
    }
}
