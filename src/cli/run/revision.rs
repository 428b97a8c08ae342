//! Edit and run again: a batch with no explicit `batchId` whose conditions have changed becomes its next revision.

use kube::ResourceExt;

use super::environment::Files;
use crate::{
    api::{BlockReason, EvalBatch},
    batch::{self, Hold},
    store::{BatchRecord, Store},
};

pub struct Prepared {
    /// With the `batchId` that was chosen.
    pub batch: EvalBatch,
    pub record: Result<BatchRecord, Hold>,
    /// The revision before this one.
    pub previous: Option<BatchRecord>,
}

/// `earlier` are the batches that this command has prepared already.
pub async fn prepare<'a>(
    store: &Store,
    files: &Files<'_>,
    fresh: bool,
    mut earlier: impl Iterator<Item = &'a EvalBatch>,
) -> Prepared {
    let (mut batch, mut previous) = (files.batch.clone(), None);
    let record =
        match earlier.find(|other| other.batch_id() == batch.batch_id() && other.namespace() == batch.namespace()) {
            Some(other) => {
                let problem =
                    format!("the EvalBatch {} has batchId {:?} too; set another", other.name_any(), other.batch_id());
                Err(BlockReason::BatchIdInUse.because(problem).into())
            }
            None => choose(store, files, fresh, &mut batch, &mut previous).await,
        };
    Prepared { batch, record, previous }
}

async fn choose(
    store: &Store,
    files: &Files<'_>,
    fresh: bool,
    batch: &mut EvalBatch,
    previous: &mut Option<BatchRecord>,
) -> Result<BatchRecord, Hold> {
    if batch.spec.batch_id.is_some() && !fresh {
        return batch::prepare(store, batch, files).await;
    }
    let (namespace, base) = (batch.namespace().unwrap_or_default(), batch.batch_id());
    let id = |revision: i32| if revision <= 1 { base.clone() } else { format!("{base}-{revision}") };
    let (latest, highest) = store.revisions(&namespace, &base, &batch.name_any()).await?;
    let last = store.batch(&namespace, &id(latest)).await?.filter(|last| last.frozen);

    if !fresh || last.is_none() {
        batch.spec.batch_id = Some(id(latest));
        match batch::prepare(store, batch, files).await {
            Err(Hold::Blocked(block)) if block.reason == BlockReason::ConditionsChanged => {}
            resumed => {
                if latest > 1 {
                    *previous = store.batch(&namespace, &id(latest - 1)).await?;
                }
                return resumed;
            }
        }
    }
    batch.spec.batch_id = Some(id(highest + 1));
    *previous = last;
    batch::prepare(store, batch, files).await
}
