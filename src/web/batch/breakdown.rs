//! A batch's rates by label, its endings, and where its tokens went.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Headline, Tab};
use crate::{
    report::{
        batch::{self, Report, Stratum},
        figures::{self, duration, usd},
    },
    store::{BatchRecord, Breakdown},
    web::{
        Shared, charts,
        layout::Served,
        links::{Links, url},
        widgets::{self, count, or_dash},
    },
};

const STRATA_PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Params {
    id: String,
    by: Option<String>,
    page: Option<usize>,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let (store, batch) = (&viewer.store, viewer.batch(&params.id).await?);
    let by_label = async {
        let labels = store.label_names(batch.batch_key).await?;
        let by = params.by.clone().or_else(|| usual_label(&labels));
        let strata = match &by {
            Some(label) => batch::strata(store, &batch, label).await?,
            None => Vec::new(),
        };
        anyhow::Ok((labels, by.unwrap_or_default(), strata))
    };
    let (headline, report, (labels, by, all_strata)) =
        tokio::try_join!(Headline::of(store, batch.clone()), batch::report(store, &batch, &[]), by_label)?;
    let link = |by: &str, page: &str| url("/batch/breakdown", &[("id", &batch.batch_id), ("by", by), ("page", page)]);
    let (shown, pager) = widgets::paged(&all_strata, STRATA_PER_PAGE, params.page, |page| link(&by, page));
    let body = html! {
        @if !shown.is_empty() {
            div.chips {
                span.note { "By" } @for label in &labels { (widgets::chip(label, &link(label, ""), *label == by)) }
            }
            (strata(&batch.batch_id, shown, Links::Served))
            (pager)
        }
        (figures(&batch, &report))
    };
    headline.show(&viewer, Tab::Breakdown, body)
}

/// Every task has `team`, which mostly has one value.
pub fn usual_label(labels: &[String]) -> Option<String> {
    labels.iter().find(|label| *label == "family").or(labels.iter().find(|label| *label != "team")).cloned()
}

pub fn strata(batch_id: &str, strata: &[Stratum], links: Links) -> Markup {
    let rows = html! {
        @for Stratum { label, value, rates } in strata {
            @let tasks = value.as_ref().filter(|_| label != "team");
            @let tasks = tasks.map(|value| url("/batch", &[("id", batch_id), ("label", label), ("value", value)]));
            @let tasks = tasks.and_then(|url| links.page(url));
            tr {
                td.short {
                    span.note { (label) " " } a.name href=[tasks] data-stop { (value.as_deref().unwrap_or("(none)")) }
                }
                td.stretch { (widgets::rate(rates)) }
                td { (widgets::progress(rates)) }
                td.number.alarm[rates.crashed > 0] { (count(rates.crashed)) }
            }
        }
    };
    widgets::table(&["Label", "pass@1, 95% interval", "Runs", "#Crashed"], rows)
}

pub fn figures(batch: &BatchRecord, report: &Report) -> Markup {
    let Breakdown { agents, tools, traces_pruned_at, .. } = &report.breakdown;
    let (endings, tokens) = (&report.summary.endings, agents.iter().filter_map(|agent| agent.tokens).sum());
    let agent_rows = html! {
        @for agent in agents {
            tr.(widgets::agent_colour(batch, &agent.agent)) {
                td { (widgets::agent(batch, &agent.agent)) }
                td.wide { (charts::bar(agent.tokens.unwrap_or(0), tokens)) }
                @for figure in [Some(agent.messages), Some(agent.tool_calls), agent.input_tokens, agent.output_tokens] {
                    td.number { (or_dash(figure.map(count))) }
                }
                td.number { (or_dash(agent.cost_usd.map(usd))) }
            }
        }
    };
    let ending_rows = html! {
        @for (ending, runs) in endings {
            tr { td { (ending) } td.wide { (charts::bar(*runs, endings.values().sum())) } td.number { (count(*runs)) } }
        }
    };
    let tool_rows = html! {
        @for tool in tools {
            tr {
                td.wide { code { (tool.tool) } }
                td.number { (count(tool.calls)) }
                td.number.alarm[tool.errors > 0] { (count(tool.errors)) }
                td.number { (or_dash(tool.mean_latency_ms.map(duration))) }
            }
        }
    };
    html! {
        @if !agents.is_empty() {
            h2 { "Agents" }
            (widgets::table(
                &["Agent", "Share of tokens", "#Messages", "#Tool calls", "#Input", "#Output", "#Cost"], agent_rows
            ))
            @if report.summary.tokens.overhead > 0 {
                p.note {
                    (count(report.summary.tokens.overhead))
                    " more tokens belong to no agent: a selector's, discarded replies and earlier tries."
                }
            }
        }
        @if let Some(time) = traces_pruned_at {
            p.callout {
                "Traces from before " (time.strftime("%F")) " were pruned, so agents and tools are not counted."
            }
        }
        div.columns {
            @if !endings.is_empty() {
                section { h2 { "Endings" } (widgets::table(&["Ending", "Share", "#Runs"], ending_rows)) }
            }
            @if !tools.is_empty() {
                section { h2 { "Tools" } (widgets::table(&["Tool", "#Calls", "#Errors", "#Mean latency"], tool_rows)) }
            }
        }
        div.columns {
            section { h2 { "Results" } div.card.padded { (widgets::facts(figures::results(report))) } }
            section { h2 { "Spending" } div.card.padded { (widgets::facts(figures::spending(report))) } }
        }
    }
}
