//! One batch: its headline figures, above one of four tabs.

pub mod breakdown;
pub mod failures;
pub mod search;
pub mod tasks;

use anyhow::Result;
use maud::{Markup, html};

use super::{
    Viewer,
    layout::{Page, Section, Served},
    links::{self, url},
    widgets::{self, count, tile},
};
use crate::{
    api::Summary,
    report::{figures::usd, history},
    store::{BatchRecord, HistoryEntry, Rates, Store},
};

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Tab<'a> {
    Tasks,
    Failures,
    Breakdown,
    #[strum(to_string = "Search")]
    Search(&'a str),
}

pub struct Headline {
    pub batch: BatchRecord,
    pub summary: Summary,
    /// `None` while runs are owed.
    entry: Option<HistoryEntry>,
    streak: Option<String>,
}

impl Headline {
    pub async fn of(store: &Store, batch: BatchRecord) -> Result<Self> {
        let summary = store.count(batch.batch_key).await?;
        let entry = store.history_entry(&batch).await?.filter(|_| Rates::from(&summary).unfinished() == 0);
        let mut streak = None;
        if let Some(entry) = &entry {
            let entries = store.history(&batch.namespace, Some(&entry.profile)).await?;
            streak = history::streaks(&entries, std::slice::from_ref(&batch.batch_id)).into_values().next();
        }
        Ok(Self { batch, summary, entry, streak })
    }

    pub fn render(&self, actions: Markup) -> Markup {
        let Self { batch, summary, entry, streak } = self;
        let (rates, team) = (Rates::from(summary), &batch.settings.team);
        let at_least = if summary.tokens.incomplete { "≥ " } else { "" };
        let tokens = format!("{at_least}{}", count(summary.tokens.total));
        html! {
            div.heading {
                div {
                    h1 {
                        (batch.batch_id)
                        @if let Some(entry) = entry { " " (widgets::verdict(entry.verdict, streak.as_deref())) }
                    }
                    p.byline {
                        span { (batch.team_id) }
                        @if let Some(model) = &team.model { span { (model.name) } }
                        @for agent in &team.agents { (widgets::agent(batch, &agent.name)) }
                    }
                }
                div.actions { (actions) }
            }
            @if let Some(entry) = entry { p.callout.(entry.verdict) { (entry.message) } }
            div.tiles {
                (tile("pass@1, 95% interval", widgets::rate(&rates), ""))
                (tile("Runs", html! { div.tally { (count(summary.total)) (widgets::progress(&rates)) } }, ""))
                (tile("Crashed", html! { span.alarm[summary.crashed > 0] { (count(summary.crashed)) } }, html! {
                    @if rates.unfinished() > 0 { (count(rates.running)) " running, " (count(rates.pending)) " pending" }
                    @else { "counted apart from pass@1" }
                }))
                @match summary.cost_usd {
                    Some(cost) => (tile("Spent", format!("{at_least}{}", usd(cost)), format!("{tokens} tokens"))),
                    None => (tile("Tokens", &tokens, "no price is set")),
                }
            }
        }
    }

    fn show(&self, viewer: &Viewer, tab: Tab, body: Markup) -> Served {
        let id = &self.batch.batch_id;
        let baseline = self.entry.as_ref().and_then(|entry| entry.baseline_batch_id.as_deref());
        let actions = html! {
            @if let Some(entry) = &self.entry {
                a.button href=(url("/history", &[("profile", &entry.profile), ("scope", &entry.scope)])) { "History" }
            }
            a.button href=(links::compare(baseline.unwrap_or_default(), id)) {
                "Compare" @if let Some(baseline) = baseline { " with " (baseline) }
            }
            a.button href=(url("/run/next-failure", &[("batch", id)])) data-key="n" { "First failure " kbd { "n" } }
        };
        let tabs = [(Tab::Tasks, "/batch"), (Tab::Failures, "/batch/failures"), (Tab::Breakdown, "/batch/breakdown")];
        let sought = if let Tab::Search(text) = tab { text } else { "" };
        let content = html! {
            nav.crumbs { a href="/" data-key="u" { "Batches" } }
            (self.render(actions))
            div.tabs {
                nav {
                    @for (each, path) in tabs {
                        a href=(url(path, &[("id", id)])) aria-current=[(each == tab).then_some("page")] { (each) }
                    }
                }
                form action="/batch/search" role="search" {
                    input type="hidden" name="id" value=(id);
                    input type="search" name="q" value=(sought) placeholder="Search the traces"
                        aria-label="Search the traces" data-key="/" required;
                }
            }
            (body)
        };
        // The verdict comes a moment after the last result.
        let may_change = Rates::from(&self.summary).unfinished() > 0 || self.batch.scored && self.entry.is_none();
        let live = may_change && self.batch.imported_from().is_none() && sought.is_empty();
        viewer.show(Page { section: Section::Batches, title: format!("{id} · {tab}"), live, content })
    }
}
