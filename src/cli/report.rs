//! `evalyard report`

use anyhow::{Result, ensure};

use super::{
    database::Location,
    figures::{self, RATE_COLUMNS, duration, rate_cells, usd},
    grid,
    output::{Cell, Output, Page, Table, note},
};
use crate::{
    api::{Summary, Tokens},
    report::batch::{self, Report},
    store::{Breakdown, Percentiles, Rates},
};

#[derive(clap::Args)]
pub struct ShowReport {
    /// A batch's id or name, or a campaign's name
    batch: String,

    /// Report on the campaign, even if a batch has its name
    #[arg(long, conflicts_with = "by")]
    campaign: bool,

    /// Also give the rates for each value of a task label, or of family or team; may be repeated
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    by: Vec<String>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

impl ShowReport {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let (store, namespace, name) = (&database.store, &database.namespace, &self.batch);
        if self.campaign || store.find_batch(namespace, name).await?.is_none() {
            if let Some(grid) = store.grid(namespace, name).await? {
                ensure!(self.by.is_empty(), "{name} is a campaign, and --by is for one batch; name one of its cells");
                return self.output.print(&grid, grid::page);
            }
            ensure!(!self.campaign, "there is no campaign {name:?} in the namespace {namespace}");
        }
        let batch = database.batch(name).await?;
        // The first revision's id is also the name of them all.
        if batch.batch_id == *name
            && let (latest @ 2.., _) = store.revisions(namespace, name, &batch.settings.name).await?
        {
            note(&format!("This is the first revision of {name}; the latest is {name}-{latest}."));
        }
        self.output.print(&batch::report(&database.store, &batch, &self.by).await?, page)
    }
}

fn page(report: &Report) -> Page {
    let Breakdown { teams, dataset, model, agents, tools, traces_pruned_at, .. } = &report.breakdown;
    let model = model.as_ref().map(|model| format!(" with {model}")).unwrap_or_default();
    let mut page = Page::default();
    page.heading(format!("{}: {}{model} on {dataset}", report.batch_id, teams.join(", ")));
    page.facts(results(report).into_iter().chain(spending(report)));

    let strata = report.strata.iter().map(|stratum| {
        [&[(&stratum.label).into(), stratum.value.as_ref().into()][..], &rate_cells(&stratum.rates)].concat()
    });
    page.table(Table::new(&[&["label", "value"][..], &RATE_COLUMNS].concat(), strata));
    if report.strata.is_empty() {
        page.csv(one_row(report));
    }
    let agents = agents.iter().map(|agent| {
        let tokens = [agent.input_tokens, agent.output_tokens, agent.tokens].map(Cell::from);
        let counts = [(&agent.agent).into(), agent.messages.into(), agent.tool_calls.into()];
        [&counts[..], &tokens, &[Cell::usd(agent.cost_usd)]].concat()
    });
    page.table(Table::new(&["agent", "messages", "tool_calls", "input", "output", "tokens", "cost"], agents));
    let tools = tools.iter().map(|tool| {
        let latency = Cell::number(tool.mean_latency_ms, duration);
        [(&tool.tool).into(), tool.calls.into(), tool.errors.into(), Cell::rate(tool.error_rate), latency]
    });
    page.table(Table::new(&["tool", "calls", "errors", "error_rate", "mean_latency"], tools));
    if let Some(time) = traces_pruned_at {
        page.text(format!(
            "Traces from before {} were pruned, so agents and tools are not counted.",
            time.strftime("%F")
        ));
    }
    if let Some((verdict, message)) = report.verdict.zip(report.verdict_message.as_ref()) {
        page.text(format!("{verdict}: {message}"));
    }
    page
}

fn results(report: &Report) -> Vec<(&'static str, Option<String>)> {
    let Summary { passed, completed, crashed, excluded, format_valid, endings, .. } = &report.summary;
    let Summary { pass_at_1, pass_at_1_of_all, interval, pass_at_k, pass_hat_k, .. } = report.summary;
    let passed = passed.unwrap_or(0);
    let rate = pass_at_1.zip(interval).map(|(rate, interval)| {
        format!(
            "{rate:.3} ({passed} of {completed} completed), 95% interval {:.3} to {:.3}",
            interval.low, interval.high
        )
    });
    let at_k = |rate: Option<f64>, meaning: &str| {
        let (k, counted) = (u64::from(report.attempts), report.fully_attempted_tasks);
        rate.filter(|_| k > 1).map(|rate| {
            format!(
                "{rate:.3} ({meaning} of {k} attempts passed, over {counted} of {} tasks)",
                report.summary.total / k
            )
        })
    };
    let endings: Vec<_> = endings.iter().map(|(ending, runs)| format!("{runs} {ending}")).collect();
    vec![
        ("Coverage", Some(figures::coverage(&Rates::from(&report.summary)))),
        ("Left out", (*excluded > 0).then(|| format!("{excluded} ungradable tasks"))),
        ("Cached", report.summary.cached_replies.map(|replies| format!("{replies} replies were replayed, at no cost"))),
        ("pass@1", rate.or(Some("none, since no run was scored".into()))),
        (
            "pass@1 of all",
            pass_at_1_of_all.map(|rate| format!("{rate:.3} ({passed} of {}, crashes included)", completed + crashed)),
        ),
        ("pass@k", at_k(pass_at_k, "any")),
        ("pass^k", at_k(pass_hat_k, "all")),
        ("Format valid", report.format_valid_rate.map(|rate| format!("{rate:.3} ({format_valid} of {completed})"))),
        ("Grounding", report.grounding.as_ref().map(|grounding| figures::grounding(grounding, *completed))),
        ("Endings", (!endings.is_empty()).then(|| endings.join(", "))),
    ]
}

fn spending(report: &Report) -> [(&'static str, Option<String>); 4] {
    let Tokens { input, output, overhead, total, incomplete, .. } = report.summary.tokens;
    let at_least = if incomplete { "at least " } else { "" };
    let per_solved_task = report.tokens_per_solved_task.map(|tokens| {
        let cost = report.cost_per_solved_task.map(|cost| format!(", {}", usd(cost))).unwrap_or_default();
        format!("{at_least}{tokens:.0} tokens{cost} ({} solved)", report.solved_tasks)
    });
    let latency = report.breakdown.latency_ms.as_ref().map(|&Percentiles { p50, p90, p95, p99, max }| {
        let named = [("p50", p50), ("p90", p90), ("p95", p95), ("p99", p99), ("max", max)];
        named.map(|(name, latency)| format!("{name} {}", duration(latency as f64))).join(", ")
    });
    [
        ("Tokens", Some(format!("{at_least}{total} ({input} input, {output} output, {overhead} overhead)"))),
        ("Cost", report.summary.cost_usd.map(|cost| format!("{at_least}{}", usd(cost)))),
        ("Per solved task", per_solved_task),
        ("Run latency", latency),
    ]
}

fn one_row(report: &Report) -> Table {
    let (summary, latency) = (&report.summary, report.breakdown.latency_ms.as_ref());
    let rest = [
        ("pass@1_of_all", Cell::rate(summary.pass_at_1_of_all)),
        ("k", report.attempts.into()),
        ("pass@k", Cell::rate(summary.pass_at_k)),
        ("pass^k", Cell::rate(summary.pass_hat_k)),
        ("fully_attempted_tasks", report.fully_attempted_tasks.into()),
        ("format_valid_rate", Cell::rate(report.format_valid_rate)),
        ("tool_errors", summary.tool_errors.into()),
        ("tokens", summary.tokens.total.into()),
        ("tokens_incomplete", summary.tokens.incomplete.into()),
        ("cost", Cell::usd(summary.cost_usd)),
        ("cost_per_solved_task", Cell::usd(report.cost_per_solved_task)),
        ("latency_p50_ms", latency.map(|latency| latency.p50).into()),
        ("latency_p95_ms", latency.map(|latency| latency.p95).into()),
        ("grounding", Cell::rate(report.grounding.as_ref().map(|grounding| grounding.score))),
        ("verdict", report.verdict.map(|verdict| verdict.to_string()).into()),
    ];
    let rates = RATE_COLUMNS.into_iter().zip(rate_cells(&summary.into()));
    Table::of_records([[("batch", Cell::from(&report.batch_id))].into_iter().chain(rates).chain(rest).collect()])
}
