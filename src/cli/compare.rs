//! `evalyard compare`

use anyhow::{Result, bail};

use super::{
    database::Location,
    figures::{self, RATE_COLUMNS, change, duration, rate_cells, setting, usd},
    output::{Cell, Output, Page, Table},
    trace::{caption, outcome, words},
};
use crate::{
    report::{
        compare::{self, Candidate, Comparison, Side},
        conditions::Difference,
        trace::{self, Parting},
    },
    stats::{self, Paired},
    store::EventRow,
};

#[derive(clap::Args)]
pub struct Compare {
    /// The batch to compare with
    baseline: String,

    /// Each of these is paired with the baseline, on the tasks that they share
    #[arg(required = true)]
    candidates: Vec<String>,

    /// Set this task's two traces side by side, from where they part
    #[arg(long)]
    task: Option<String>,

    /// By default the first attempt that went differently
    #[arg(long, requires = "task", value_name = "N")]
    attempt: Option<u32>,

    /// The most fixed tasks to list, and the most broken ones [default: 20 in a table, else all]
    #[arg(long, value_name = "N", conflicts_with = "task")]
    limit: Option<u32>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl Compare {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let (store, baseline) = (&database.store, database.batch(&self.baseline).await?);
        let mut candidates = Vec::new();
        for reference in &self.candidates {
            candidates.push(database.batch(reference).await?);
        }
        match (&self.task, &candidates[..]) {
            (None, _) => {
                let listed = self.output.limit(self.limit, 20);
                self.output.print(&compare::compare(store, &baseline, &candidates, listed).await?, page)
            }
            (Some(task), [candidate]) => {
                let parting = trace::parting(store, [&baseline, candidate], task, self.attempt, u32::MAX).await?;
                self.output.print(&parting, side_by_side)
            }
            (Some(_), _) => bail!("--task sets two traces side by side; name two batches"),
        }
    }
}

fn page(comparison: &Comparison) -> Page {
    let Comparison { baseline, candidates } = comparison;
    let sides = || [baseline].into_iter().chain(candidates.iter().map(|candidate| &candidate.side));
    let rows =
        sides().map(|side| [&[(&side.batch_id).into(), (&side.team_id).into()][..], &rate_cells(&side.rates)].concat());
    let mut page = Page::from(Table::new(&[&["batch", "team"][..], &RATE_COLUMNS].concat(), rows));
    page.csv(Table::of_records(candidates.iter().map(|candidate| record(baseline, candidate))));

    for candidate in candidates {
        page.heading(format!("{} against {}", candidate.side.batch_id, baseline.batch_id));
        page.facts(facts(baseline, candidate));
        if candidate.conditions.is_empty() {
            page.text("Nothing differs in the conditions.");
        }
        let (long, short): (Vec<_>, Vec<_>) = candidate.conditions.iter().partition(|change| change.diff.is_some());
        let short = short
            .into_iter()
            .map(|change| [(&change.path).into(), setting(&change.before).into(), setting(&change.after).into()]);
        page.table(Table::new(&["condition", "before", "after"], short));
        for Difference { path, diff, .. } in long {
            page.text(format!("{path} differs:")).verbatim(diff.as_deref().unwrap_or_default());
        }
    }
    for candidate in candidates {
        page.text(&candidate.conclusion);
    }
    page
}

fn facts(baseline: &Side, candidate: &Candidate) -> Vec<(&'static str, Option<String>)> {
    let mut facts = vec![("Mismatch", candidate.mismatch.clone())];
    if let Some(Paired { tasks, difference, interval, p_value, fixed, broken, smallest_drop }) = &candidate.paired {
        let (low, high) = (interval.low, interval.high);
        let smallest =
            smallest_drop.map_or("none, with so few tasks".into(), |smallest| format!("about {smallest:.3}"));
        facts.extend([
            ("Shared tasks", Some(tasks.to_string())),
            ("Difference", Some(format!("{difference:+.3}, 95% interval {low:+.3} to {high:+.3}"))),
            ("Paired test", Some(stats::show_p(*p_value))),
            ("Smallest detectable", Some(smallest)),
            ("Fixed", Some(moved(candidate, true, *fixed))),
            ("Broken", Some(moved(candidate, false, *broken))),
        ]);
    }
    let grounding = |side: &Side| Some(figures::grounding(side.grounding.as_ref()?, side.rates.completed));
    facts.extend([
        ("Tokens per run", change(candidate.per_run.tokens, |tokens| format!("{tokens:.0}"))),
        ("Cost per run", change(candidate.per_run.cost_usd, usd)),
        ("Latency per run", change(candidate.per_run.latency_ms, duration)),
        ("Grounding before", grounding(baseline)),
        ("Grounding after", grounding(&candidate.side)),
    ]);
    facts
}

fn moved(candidate: &Candidate, fixed: bool, count: u64) -> String {
    let tasks = candidate.moved.iter().filter(|task| task.fixed == fixed).map(|task| {
        let (before, after) = (task.completed_before, task.completed_after);
        match before.max(after) {
            1 => task.task_id.clone(),
            _ => format!("{} ({}/{before} to {}/{after})", task.task_id, task.passed_before, task.passed_after),
        }
    });
    let tasks: Vec<_> = tasks.collect();
    let more = if (tasks.len() as u64) < count { ", …" } else { "" };
    if tasks.is_empty() { count.to_string() } else { format!("{count}: {}{more}", tasks.join(", ")) }
}

fn record(baseline: &Side, candidate: &Candidate) -> Vec<(&'static str, Cell)> {
    let (paired, cost) = (candidate.paired.as_ref(), candidate.per_run.cost_usd);
    let figure = |of: fn(&Paired) -> f64| Cell::rate(paired.map(of));
    let mut record = vec![("baseline", (&baseline.batch_id).into()), ("batch", (&candidate.side.batch_id).into())];
    record.extend(RATE_COLUMNS.into_iter().zip(rate_cells(&candidate.side.rates)));
    record.extend([
        ("shared_tasks", paired.map(|paired| paired.tasks).into()),
        ("difference", figure(|paired| paired.difference)),
        ("difference_low", figure(|paired| paired.interval.low)),
        ("difference_high", figure(|paired| paired.interval.high)),
        ("p_value", figure(|paired| paired.p_value)),
        ("adjusted_p_value", Cell::rate(candidate.adjusted_p_value)),
        ("fixed", paired.map(|paired| paired.fixed).into()),
        ("broken", paired.map(|paired| paired.broken).into()),
        ("smallest_detectable", Cell::rate(paired.and_then(|paired| paired.smallest_drop))),
        ("cost_per_run_before", Cell::usd(cost.map(|cost| cost.before))),
        ("cost_per_run_after", Cell::usd(cost.map(|cost| cost.after))),
        ("conclusion", (&candidate.conclusion).into()),
    ]);
    record
}

fn side_by_side(Parting { shared_events, baseline, candidate }: &Parting) -> Page {
    let mut page = Page::default();
    page.heading(format!("{}, attempt {}", baseline.task.task_id, baseline.run.attempt));
    page.verbatim(&baseline.task.question).facts([
        ("Gold", baseline.task.gold_answer.clone()),
        (&baseline.batch_id, Some(outcome(&baseline.run))),
        (&candidate.batch_id, Some(outcome(&candidate.run))),
    ]);
    let longest = baseline.events.len().max(candidate.events.len());
    page.text(match *shared_events {
        _ if longest == 0 => "Neither run has a trace.".into(),
        shared if shared == longest => format!("The traces say the same in all {shared} events."),
        shared => format!("The traces part at event {}.", shared + 1),
    });
    let cell =
        |event: Option<&EventRow>| Cell::from(event.map(|event| format!("{}\n{}", caption(event), words(event))));
    let rows = (*shared_events..longest)
        .map(|at| [(at + 1).into(), cell(baseline.events.get(at)), cell(candidate.events.get(at))]);
    page.wrapped(Table::new(&["event", &baseline.batch_id, &candidate.batch_id], rows));
    page
}
