//! `evalyard report`

use anyhow::{Result, ensure};
use clap::{ValueEnum, builder::PossibleValue};

use super::{
    database::Location,
    figures::{RATE_COLUMNS, duration, rate_cells, results, spending},
    grid,
    output::{Cell, Format, Output, Page, Table, note, print},
};
use crate::{
    report::batch::{self, Report},
    store::Breakdown,
    web,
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

    /// json has everything; csv has the main table; html is one file to share
    #[arg(short, long, value_enum, default_value = "table")]
    output: Form,

    #[command(flatten)]
    location: Location,
}

/// The formats of every command, and one more.
#[derive(Clone, Copy)]
enum Form {
    Text(Format),
    Html,
}

impl ValueEnum for Form {
    fn value_variants<'a>() -> &'a [Self] {
        use Format::*;
        &[Self::Text(Table), Self::Text(Json), Self::Text(Csv), Self::Text(Markdown), Self::Html]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Text(format) => format.to_possible_value(),
            Self::Html => Some("html".into()),
        }
    }
}

impl ShowReport {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let (store, namespace, name) = (&database.store, &database.namespace, &self.batch);
        if self.campaign || store.find_batch(namespace, name).await?.is_none() {
            if let Some(grid) = store.grid(namespace, name).await? {
                ensure!(self.by.is_empty(), "{name} is a campaign, and --by is for one batch; name one of its cells");
                return match self.output {
                    Form::Text(format) => Output { format }.print(&grid, grid::page),
                    Form::Html => print(&web::file::campaign(&grid)),
                };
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
        match self.output {
            Form::Text(format) => Output { format }.print(&batch::report(store, &batch, &self.by).await?, page),
            Form::Html => print(&web::file::batch(store, &batch, &self.by).await?),
        }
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
