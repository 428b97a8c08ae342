//! What the tools of one run share.

use std::{
    any::Any,
    sync::{Arc, Mutex, PoisonError},
};

/// Made for one try of one run, and dropped when that ends.
#[derive(Default)]
pub struct Context {
    states: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Context {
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
