//! Each profile's pass rate over time.

use std::collections::BTreeSet;

use anyhow::Result;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Shared, Viewer,
    charts::{self, Point},
    layout::{Page, Section, Served},
    links::{self, url},
    widgets,
};
use crate::{
    api::History,
    report::{figures, history},
    store::{BatchFilter, HistoryEntry, Rates},
};

const PROFILES_PER_PAGE: usize = 10;
const ENTRIES_PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Params {
    profile: Option<String>,
    scope: Option<String>,
    page: Option<usize>,
}

pub async fn page(State(viewer): Shared, Query(Params { profile, scope, page }): Query<Params>) -> Served {
    let all = viewer.store.history(&viewer.namespace, profile.as_deref()).await?;
    let scopes: BTreeSet<_> = all.iter().map(|entry| entry.scope.clone()).collect();
    let usual = Some(History::default().scope).filter(|usual| scopes.contains(usual));
    let scope = scope.or(usual).or(scopes.first().cloned()).unwrap_or_default();
    let name = profile.as_deref().unwrap_or_default();
    let link = |scope: &str, page: &str| url("/history", &[("profile", name), ("scope", scope), ("page", page)]);

    let in_scope: Vec<_> = all.into_iter().filter(|entry| entry.scope == scope).collect();
    let mut profiles: Vec<_> = in_scope.chunk_by(|a, b| a.profile == b.profile).collect();
    profiles.sort_by_key(|entries| std::cmp::Reverse(entries.last().map(|entry| entry.finished_at)));
    let (shown, mut pager) = widgets::paged(&profiles, PROFILES_PER_PAGE, page, |page| link(&scope, page));
    let mut cards = Vec::new();
    for entries in shown {
        let newest_first: Vec<_> = entries.iter().rev().collect();
        let (listed, older) =
            widgets::paged(&newest_first, ENTRIES_PER_PAGE, page.filter(|_| profile.is_some()), |page| {
                link(&scope, page)
            });
        let rated = with_rates(&viewer, listed).await?;
        cards.push(card(entries, &rated));
        if profile.is_some() {
            cards.push(table(entries, &rated));
            pager = older;
        }
    }
    let content = html! {
        @if profile.is_some() {
            nav.crumbs { a href=(url("/history", &[("scope", &scope)])) data-key="u" { "History" } }
        }
        div.heading {
            h1 { (profile.as_deref().unwrap_or("History")) }
            div.actions {
                @if scopes.len() > 1 { @for each in &scopes { (widgets::chip(each, &link(each, ""), *each == scope)) } }
            }
        }
        @for card in &cards { (card) }
        @if cards.is_empty() {
            (widgets::empty("No history yet", "A scored batch joins the history of its profile when it finishes."))
        }
        (pager)
    };
    viewer.show(Page { section: Section::History, title: format!("History {name}"), live: true, content })
}

/// A seeded entry has no rates, nor has one whose batch was deleted.
type Rated<'a> = (&'a HistoryEntry, Option<Rates>);

async fn with_rates<'a>(viewer: &Viewer, entries: &[&'a HistoryEntry]) -> Result<Vec<Rated<'a>>> {
    let ids: Vec<_> = entries.iter().filter_map(|entry| entry.batch_id.clone()).collect();
    let (limit, filter) = (if ids.is_empty() { 0 } else { u32::MAX }, BatchFilter { ids, ..BatchFilter::default() });
    let rows = viewer.store.catalogue(&viewer.namespace, &filter, None, limit).await?;
    let row = |entry: &HistoryEntry| rows.iter().find(|row| Some(&row.batch_id) == entry.batch_id.as_ref());
    Ok(entries.iter().map(|entry| (*entry, row(entry).map(|row| row.rates.clone()))).collect())
}

fn card(entries: &[HistoryEntry], newest_first: &[Rated]) -> Markup {
    let latest = &entries[entries.len() - 1];
    let x = |index: usize| 1.0 - (index as f64 + 0.5) / newest_first.len() as f64;
    let points = newest_first.iter().enumerate().filter_map(|(index, (entry, rates))| {
        let (rates, rate) = (rates.as_ref()?, rates.as_ref()?.pass_at_1?);
        Some(Point {
            x: x(index),
            rate,
            interval: rates.interval,
            class: entry.verdict.to_string(),
            title: format!("{}: {}, pass@1 {rate:.3}; {}", entry.label, entry.verdict, figures::coverage(rates)),
            label: None,
            href: entry.batch_id.as_deref().map(links::batch),
        })
    });
    let dated = newest_first.iter().enumerate().step_by(newest_first.len().div_ceil(4).max(1));
    let ticks: Vec<_> =
        dated.map(|(index, (entry, _))| (x(index), entry.finished_at.strftime("%-d %b").to_string())).collect();
    html! {
        section.card.padded {
            div.heading {
                h2 {
                    a href=(url("/history", &[("profile", &latest.profile), ("scope", &latest.scope)])) data-stop {
                        (latest.profile)
                    }
                    " " (widgets::verdict(latest.verdict, history::streak_of(entries).as_deref()))
                }
                div.squares {
                    @for (entry, _) in newest_first.iter().rev() {
                        a.square.(entry.verdict) href=[entry.batch_id.as_deref().map(links::batch)]
                            title={ (entry.label) ": " (entry.verdict) } {}
                    }
                }
            }
            p.note { (latest.message) }
            @let points: Vec<_> = points.collect();
            @if points.len() > 1 {
                (charts::plot("pass@1 of each batch, with its 95% interval", &points, &ticks, true))
            }
        }
    }
}

fn table(entries: &[HistoryEntry], newest_first: &[Rated]) -> Markup {
    let ids: Vec<_> = newest_first.iter().filter_map(|(entry, _)| entry.batch_id.clone()).collect();
    let streaks = history::streaks(entries, &ids);
    let rows = html! {
        @for (entry, rates) in newest_first {
            @let id = entry.batch_id.as_deref();
            tr {
                td {
                    a.name href=[id.map(links::batch)] data-stop { (entry.label) }
                    div.note { (widgets::time(entry.finished_at)) }
                }
                td { (widgets::verdict(entry.verdict, id.and_then(|id| streaks.get(id)).map(String::as_str))) }
                td { @if let Some(rates) = rates { (widgets::rate(rates)) } }
                td { @if let Some(rates) = rates { (widgets::progress(rates)) } }
                td.wide title=(entry.message) { (entry.message) }
                td {
                    @if let Some((baseline, id)) = entry.baseline_batch_id.as_ref().zip(id) {
                        a href=(links::compare(baseline, id)) { (baseline) }
                    }
                }
            }
        }
    };
    widgets::table(&["Batch", "Streak", "pass@1, 95% interval", "Runs", "Why", "Against"], rows)
}
