//! The files that benchmarks take. Every task is in them, one whose run crashed with an empty answer.

use anyhow::Result;
use serde_json::{Value, json};

use super::Finished;
use crate::{
    cli::{
        output::{Stream, note},
        terminal,
    },
    store::RunRow,
};

pub(super) async fn gaia(finished: &Finished<'_>, attempt: u32, out: &mut Stream) -> Result<()> {
    warn_of_gaps(finished);
    let write = |run: &RunRow| match run.attempt == attempt {
        true => out.line(&show(json!({"task_id": run.task_id, "model_answer": answer(run)}))),
        false => Ok(()),
    };
    finished.each_run(write).await
}

/// A run names no supporting sentences, so each list under `sp` is empty; the evaluation script needs the key.
pub(super) async fn hotpot_qa(finished: &Finished<'_>, attempt: u32, out: &mut Stream) -> Result<()> {
    warn_of_gaps(finished);
    out.write("{\"answer\": ")?;
    by_task(finished, attempt, out, answer).await?;
    out.write(", \"sp\": ")?;
    by_task(finished, attempt, out, |_| json!([])).await?;
    out.line("}")
}

async fn by_task(finished: &Finished<'_>, attempt: u32, out: &mut Stream, value: fn(&RunRow) -> Value) -> Result<()> {
    let mut separator = "";
    out.write("{")?;
    let write = |run: &RunRow| match run.attempt == attempt {
        true => {
            let separator = std::mem::replace(&mut separator, ",");
            out.write(&format!("{separator}\n  {}: {}", show(json!(run.task_id)), show(value(run))))
        }
        false => Ok(()),
    };
    finished.each_run(write).await?;
    out.write("\n}")
}

fn answer(run: &RunRow) -> Value {
    run.final_answer.as_deref().unwrap_or_default().into()
}

fn show(value: Value) -> String {
    terminal::json(&value.to_string())
}

fn warn_of_gaps(Finished { batch, rates, .. }: &Finished<'_>) {
    let excluded: u64 = batch.census.values().map(|family| family.excluded()).sum();
    if rates.crashed > 0 {
        note(&format!("Runs that crashed, and so have no answer: {}. `retry` runs them again.", rates.crashed));
    }
    if excluded > 0 {
        note(&format!("Tasks that were left out as ungradable, and are not in the file: {excluded}."));
    }
}
