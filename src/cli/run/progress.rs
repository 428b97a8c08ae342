//! The progress bar.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    cli::terminal,
    store::{BatchRecord, Store},
    worker::Stop,
};

const REDRAW_EVERY: Duration = Duration::from_millis(200);

/// Shows the batch's counts on standard error, if that is a terminal, until `work` ends.
pub async fn show_during(
    store: &Store,
    record: &BatchRecord,
    stop: &Stop,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {wide_msg} {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style).with_prefix(terminal::line(&record.batch_id));
    let explain_the_wait = async {
        stop.drain.cancelled().await;
        bar.suspend(|| eprintln!("Stopping once the calls in flight have answered. Ctrl-C again abandons them."));
    };
    let display = async {
        tokio::join!(redraw(store, record, &bar), explain_the_wait);
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = display => never,
    };
    bar.finish_and_clear();
    outcome
}

async fn redraw(store: &Store, record: &BatchRecord, bar: &ProgressBar) {
    while !bar.is_hidden() {
        let started = Instant::now();
        match store.summarise(record.batch_key).await {
            Ok(now) => {
                bar.set_length(now.total);
                bar.set_position(now.completed + now.crashed);
                let passed = now.passed.map(|runs| format!("{runs} passed, ")).unwrap_or_default();
                bar.set_message(format!("{passed}{} crashed, {} tokens", now.crashed, now.tokens.total));
            }
            Err(_) => bar.set_message("waiting for the database"),
        }
        // Counting a large batch must not slow it.
        tokio::time::sleep(REDRAW_EVERY.max(started.elapsed() * 20)).await;
    }
}
