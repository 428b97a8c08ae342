//! `evalyard trace`

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{
    database::Location,
    figures::{caveats, duration, usd},
    output::{Cell, Format, Output, Page, Stream, Table, note},
    signals::Signals,
};
use crate::{
    report::trace::{Attempts, Trace},
    store::{BatchRecord, EventRow, RunRow, Store, TryRow},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct ShowTrace {
    /// The batch's id or name
    batch: String,

    /// The task's id
    task: String,

    /// By default the first attempt that failed, or else the first
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,

    /// A try before the last, which crashed or was interrupted
    #[arg(long = "try", value_name = "N", conflicts_with = "follow")]
    earlier_try: Option<u32>,

    /// Print events as they arrive, until the run ends; with -o json, one a line
    #[arg(short, long)]
    follow: bool,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl ShowTrace {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let (store, batch) = (&database.store, database.batch(&self.batch).await?);
        if self.follow {
            // Returning, and not dying of the signal, lets a private database stop.
            let stop = Signals::new()?.into_stop();
            return stop.drain.run_until_cancelled(self.follow(store, &batch)).await.unwrap_or(Ok(()));
        }
        let attempts = Attempts::of(store, &batch, &self.task).await?;
        self.output.print(&attempts.trace(store, self.attempt, self.earlier_try, u32::MAX).await?, page)
    }

    async fn follow(&self, store: &Store, batch: &BatchRecord) -> Result<()> {
        ensure!(self.output.format != Format::Csv, "--follow cannot write CSV; use -o json");
        ensure!(
            batch.imported_from().is_none(),
            "{} was imported, and will not change; leave out --follow",
            batch.batch_id
        );
        let (planned, mut attempt) = (batch.settings.attempts, self.attempt);
        ensure!((1..=planned).contains(&attempt.unwrap_or(1)), "the attempts of {} are 1 to {planned}", batch.batch_id);
        if Attempts::of(store, batch, &self.task).await?.run(attempt).is_err() {
            note("Waiting for the run to start.");
        }
        let (mut stream, mut shown_try, mut shown_seq) = (Stream::default(), None, None);
        loop {
            // The run is read before its events, and its result commits with or after them, so none is missed.
            if let Ok(run) = Attempts::of(store, batch, &self.task).await?.run(attempt) {
                attempt = Some(run.attempt);
                let current = *shown_try.get_or_insert(run.r#try);
                for event in store.events(run.run_id, current, shown_seq, u32::MAX).await? {
                    shown_seq = Some(event.seq);
                    self.output.append(&mut stream, &event, |page| show(page, &event))?;
                }
                if current < run.r#try {
                    note(&format!("Try {current} did not complete. Try {}:", current + 1));
                    (shown_try, shown_seq) = (Some(current + 1), None);
                } else if run.state.has_ended() {
                    note(&outcome(run));
                    return Ok(());
                }
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

fn page(Trace { batch_id, task, attempts, run, tries, events }: &Trace) -> Page {
    let mut page = Page::default();
    page.heading(format!("{batch_id}: {}, attempt {}", task.task_id, run.attempt));
    if events.is_empty() {
        page.verbatim(&task.question).text("No events are stored: there are none yet, or they were pruned.");
    }
    events.iter().for_each(|event| show(&mut page, event));

    let attempts: Vec<_> = attempts.iter().map(|(attempt, state)| format!("{attempt} {state}")).collect();
    let spent = [
        run.total_tokens.map(|tokens| format!("{tokens} tokens")),
        run.cost_usd.map(usd),
        run.latency_ms.map(|latency| duration(latency as f64)),
    ];
    page.facts([
        ("Result", Some(outcome(run))),
        ("Gold", task.gold_answer.clone()),
        ("Spent", spent.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))),
        ("Failure stage", run.failure_stage.clone()),
        ("Root cause", run.root_cause.clone()),
        ("Attempts", (attempts.len() > 1).then(|| attempts.join(", "))),
    ]);
    let rows = tries.iter().filter(|_| TryRow::say_more_than_their_run(tries));
    let rows =
        rows.map(|one| [one.r#try.into(), one.outcome.as_ref().into(), one.tokens.into(), one.error.as_ref().into()]);
    page.table(Table::new(&["try", "outcome", "tokens", "error"], rows));

    let rows = events.iter().map(|event| -> [Cell; 8] {
        [
            event.seq.into(),
            event.ts.into(),
            event.agent_name.as_ref().into(),
            (&event.message_type).into(),
            event.tool_name.as_ref().into(),
            event.tokens.into(),
            event.latency_ms.into(),
            words(event).into(),
        ]
    });
    page.csv(Table::new(&["seq", "ts", "agent", "type", "tool", "tokens", "latency_ms", "text"], rows));
    page
}

fn show(page: &mut Page, event: &EventRow) {
    let notes = [
        event.tokens.map(|tokens| format!("{tokens} tokens")),
        event.latency_ms.map(|latency| duration(latency as f64)),
    ];
    let notes = notes
        .into_iter()
        .flatten()
        .chain(caveats(event).map(String::from))
        .reduce(|all, next| format!("{all}, {next}"));
    let notes = notes.map(|notes| format!(" ({notes})")).unwrap_or_default();
    let reasoning = event.reasoning.as_ref().map(|text| format!("(reasoning) {text}\n\n")).unwrap_or_default();
    page.quote(format!("#{} {}{notes}", event.seq, caption(event)), reasoning + &words(event));
}

/// Who did what.
pub fn caption(event: &EventRow) -> String {
    let [agent, tool, next] =
        [&event.agent_name, &event.tool_name, &event.selected_next_agent].map(|name| name.as_deref().unwrap_or("?"));
    match event.message_type.as_str() {
        "tool_call" => format!("{agent} calls {tool}"),
        "tool_result" => format!("{tool} returns"),
        "tool_error" => format!("{tool} fails"),
        "selector_decision" => format!("{next} speaks next"),
        "evaluator_score" => format!("{agent} evaluates"),
        "final_answer" => "final answer".into(),
        _ => agent.into(),
    }
}

pub fn words(event: &EventRow) -> String {
    let meta = event.eval_meta.as_ref().map(ToString::to_string);
    let parts =
        [&event.content, &event.tool_args, &event.tool_result, &event.tool_error, &event.selector_reason, &meta];
    parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
}

pub fn outcome(run: &RunRow) -> String {
    let ending = run.terminated_by.as_ref().map(|ending| format!(" ({ending})")).unwrap_or_default();
    let detail = run.error.as_deref().or(run.final_answer.as_deref());
    format!("{}{ending}{}", run.state, detail.map(|detail| format!(": {detail}")).unwrap_or_default())
}
