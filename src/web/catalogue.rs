//! The batches of the namespace.

use std::cmp::Ordering;

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Shared,
    layout::{Page, Section, Served},
    links::{self, url},
    widgets::{self, count, or_dash},
};
use crate::{
    report::{figures::usd, history},
    store::{BatchFilter, CatalogueRow},
};

const PER_PAGE: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    q: String,
    sort: Column,
    reverse: bool,
    page: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Column {
    Batch,
    Progress,
    Rate,
    Crashes,
    Cost,
    Verdict,
    #[default]
    Created,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let Params { q, sort, reverse, page } = &params;
    let is_stored_order = q.is_empty() && *sort == Column::Created && !reverse;
    let needed = page.unwrap_or(1).max(1).saturating_mul(PER_PAGE).saturating_add(1);
    let limit = u32::try_from(needed).ok().filter(|_| is_stored_order).unwrap_or(u32::MAX);
    let mut rows = viewer.store.catalogue(&viewer.namespace, &BatchFilter::default(), None, limit).await?;
    rows.retain(|row| matches(row, q));
    rows.sort_by(|a, b| if *reverse { sort.order(b, a) } else { sort.order(a, b) });
    let (shown, pager) = widgets::paged(&rows, PER_PAGE, *page, |page| params.link(*sort, *reverse, page));
    let ids: Vec<_> = shown.iter().map(|row| row.batch_id.clone()).collect();
    let streaks = history::streaks(&viewer.store.history(&viewer.namespace, None).await?, &ids);

    let content = html! {
        div.heading {
            h1 { "Batches" }
            form role="search" {
                input type="search" name="q" value=(q) placeholder="Batch, team, model or dataset" aria-label="Search"
                    data-key="/";
            }
        }
        @if !shown.is_empty() {
            div.card.scroll {
                table.catalogue {
                    thead { (header(&params)) }
                    tbody { @for batch in shown { (row(batch, streaks.get(&batch.batch_id).map(String::as_str))) } }
                }
            }
            (pager)
        } @else if q.is_empty() {
            (widgets::empty("No batches yet", html! {
                "Start one with " code { "evalyard run -f evalyard.yaml" } ", or apply an EvalBatch in the namespace "
                (viewer.namespace) ". It will appear here."
            }))
        } @else {
            (widgets::empty("No batch matches", html! { a href="/" { "Show them all" } }))
        }
    };
    viewer.show(Page { section: Section::Batches, title: "Batches".into(), live: true, content })
}

impl Params {
    fn link(&self, sort: Column, reverse: bool, page: &str) -> String {
        url(
            "/",
            &[("q", &self.q), ("sort", sort.into()), ("reverse", if reverse { "true" } else { "" }), ("page", page)],
        )
    }
}

impl Column {
    /// Names from A, and figures from the largest.
    fn order(self, a: &CatalogueRow, b: &CatalogueRow) -> Ordering {
        let falling = |of: fn(&CatalogueRow) -> Option<f64>| of(b).unwrap_or(-1.0).total_cmp(&of(a).unwrap_or(-1.0));
        match self {
            Self::Batch => a.batch_id.cmp(&b.batch_id),
            Self::Progress => b.rates.unfinished().cmp(&a.rates.unfinished()),
            Self::Rate => falling(|row| row.rates.pass_at_1),
            Self::Crashes => b.rates.crashed.cmp(&a.rates.crashed),
            Self::Cost => falling(|row| row.cost_usd).then(b.total_tokens.cmp(&a.total_tokens)),
            Self::Verdict => falling(|row| row.verdict.map(|verdict| f64::from(verdict as u8))),
            Self::Created => b.created_at.cmp(&a.created_at),
        }
    }
}

fn matches(row: &CatalogueRow, words: &str) -> bool {
    let names = [&row.batch_id, &row.team_id, &row.dataset, row.model.as_deref().unwrap_or_default()];
    let names = names.join(" ").to_lowercase();
    words.to_lowercase().split_whitespace().all(|word| names.contains(word))
}

fn header(params: &Params) -> Markup {
    use Column::*;
    let columns = [
        (Batch, "Batch"),
        (Progress, "Progress"),
        (Rate, "pass@1, 95% interval"),
        (Crashes, "Crashed"),
        (Cost, "Spent"),
        (Verdict, "Streak"),
        (Created, "Created, UTC"),
    ];
    html! {
        tr {
            @for (column, name) in columns {
                @let is_current = column == params.sort;
                @let direction = if params.reverse == (column == Batch) { "descending" } else { "ascending" };
                th.number[matches!(column, Crashes | Cost)] aria-sort=[is_current.then_some(direction)] {
                    a href=(params.link(column, is_current && !params.reverse, "")) { (name) }
                }
            }
        }
    }
}

fn row(row: &CatalogueRow, streak: Option<&str>) -> Markup {
    html! {
        tr id={ "batch-" (row.batch_key) } {
            td {
                a.name href=(links::batch(&row.batch_id)) data-stop { (row.batch_id) }
                div.note { (row.team) @if let Some(model) = &row.model { " · " (model) } " · " (row.dataset) }
            }
            td { (widgets::progress(&row.rates)) }
            td { (widgets::rate(&row.rates)) }
            td.number.alarm[row.rates.crashed > 0] { (count(row.rates.crashed)) }
            td.number { (or_dash(row.cost_usd.map(usd))) div.note { (count(row.total_tokens)) " tokens" } }
            td {
                @if let Some(verdict) = row.verdict { (widgets::verdict(verdict, streak)) }
                @else if row.rates.running > 0 { span.badge.running { "running" } }
                @else if row.rates.pending > 0 { span.badge { "unfinished" } }
            }
            td.note { (widgets::time(row.created_at)) }
        }
    }
}
