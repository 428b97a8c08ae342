//! Failures that may be one call's or the whole tool's, such as a 500. They are the tool's once task after task has them.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Context, Failure, Setup};

/// Tasks are counted, not calls, so that one task which always fails, or one model that flails, blocks nothing.
const TASKS_IN_A_ROW: usize = 5;

/// Shared by all the runs of a worker.
pub struct Suspicion {
    tool: String,
    advice: &'static str,
    /// The tasks in which the tool has failed since it last worked.
    tasks: Mutex<HashSet<String>>,
}

/// The suspicions that one run has added to.
#[derive(Default)]
struct Raised(Mutex<Vec<Arc<Suspicion>>>);

impl Suspicion {
    pub fn new(setup: &Setup, advice: &'static str) -> Arc<Self> {
        Arc::new(Self { tool: setup.entry.name.clone(), advice, tasks: Mutex::default() })
    }

    /// Counts a failure, and says what comes of it.
    pub fn raise(self: &Arc<Self>, context: &Context, cause: String) -> Failure {
        lock(&self.tasks).insert(context.task.id.clone());
        lock(&context.state::<Raised>().0).push(self.clone());
        match self.finding() {
            Some(finding) => Failure::Unavailable(format!("{finding} ({cause})")),
            None => Failure::Error(cause),
        }
    }

    pub fn clear(&self) {
        lock(&self.tasks).clear();
    }

    /// Fails if a tool that failed this run has since been found gone, so that the run is not scored.
    pub fn review(context: &Context) -> Result<(), String> {
        let raised = context.state::<Raised>();
        let outage = lock(&raised.0).iter().find_map(|it| Some(format!("the tool {:?}: {}", it.tool, it.finding()?)));
        outage.map_or(Ok(()), Err)
    }

    fn finding(&self) -> Option<String> {
        let is_gone = lock(&self.tasks).len() >= TASKS_IN_A_ROW;
        is_gone.then(|| format!("every call has failed in the last {TASKS_IN_A_ROW} tasks; {}", self.advice))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
