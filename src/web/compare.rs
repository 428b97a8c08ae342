//! Did it get better?

pub mod traces;

use anyhow::Result;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Shared, Viewer, charts,
    layout::{Page, Section, Served},
    links::{self, url},
    widgets::{self, count, tile},
};
use crate::{
    report::{
        compare::{self, Candidate, Comparison, Side},
        conditions::Difference,
        figures::{self, duration, usd},
    },
    stats::{self, Finding},
    store::{BatchFilter, MovedTask},
};

const PER_PAGE: usize = 50;
const SUGGESTED: u32 = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    baseline: String,
    candidate: String,
    broken_after: String,
    fixed_after: String,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let Params { baseline, candidate, .. } = &params;
    let recent = viewer.store.catalogue(&viewer.namespace, &BatchFilter::default(), None, SUGGESTED).await?;
    let (body, live) = if baseline.is_empty() || candidate.is_empty() {
        (
            widgets::empty("Name two batches", "They are compared task by task, on the tasks that both have scored."),
            false,
        )
    } else {
        comparison(&viewer, &params).await?
    };
    let content = html! {
        div.heading {
            h1 { "Compare" }
            form.actions {
                input name="baseline" value=(baseline) list="batches" placeholder="Baseline" aria-label="Baseline"
                    data-key="/" required;
                a.quiet href=(links::compare(candidate, baseline)) title="Swap them" { "⇄" }
                input name="candidate" value=(candidate) list="batches" placeholder="Candidate" aria-label="Candidate"
                    required;
                button.button { "Compare" }
                datalist id="batches" { @for row in &recent { option value=(row.batch_id) {} } }
            }
        }
        (body)
    };
    viewer.show(Page { section: Section::Compare, title: format!("Compare {baseline} {candidate}"), live, content })
}

/// And whether it may still change.
async fn comparison(viewer: &Viewer, params: &Params) -> Result<(Markup, bool)> {
    let (before, after) = (viewer.batch(&params.baseline).await?, [viewer.batch(&params.candidate).await?]);
    let listed = PER_PAGE as u32 + 1;
    let Comparison { baseline, candidates } = compare::compare(&viewer.store, &before, &after, listed).await?;
    let candidate = &candidates[0];
    let mut lists = Vec::new();
    for (fixed, cursor) in [(false, &params.broken_after), (true, &params.fixed_after)] {
        let mut tasks = match cursor.as_str() {
            "" => candidate.moved.clone(),
            cursor => viewer.store.moved_tasks(&before, &after[0], cursor, listed).await?,
        };
        tasks.retain(|task| task.fixed == fixed);
        lists.push(moved(&baseline, candidate, fixed, &tasks, !cursor.is_empty()));
    }
    let body = html! {
        (verdict(candidate))
        div.tiles {
            (side("Baseline", &baseline))
            (side("Candidate", &candidate.side))
            (tile("Per run, on shared tasks", "", widgets::facts([
                ("Tokens", figures::change(candidate.per_run.tokens, |tokens| format!("{tokens:.0}"))),
                ("Cost", figures::change(candidate.per_run.cost_usd, usd)),
                ("Latency", figures::change(candidate.per_run.latency_ms, duration)),
            ])))
        }
        h2 { "What changed" }
        @for difference in &candidate.conditions { (condition(difference)) }
        @if candidate.conditions.is_empty() { p.note { "Nothing differs in the conditions." } }
        @if candidate.paired.is_some() { div.columns { @for list in &lists { (list) } } }
    };
    Ok((body, baseline.rates.unfinished() + candidate.side.rates.unfinished() > 0))
}

fn verdict(candidate: &Candidate) -> Markup {
    let (class, title) = match candidate.finding {
        Some(Finding::Better) => ("passed", "Better"),
        Some(Finding::Worse) => ("wrong", "Worse"),
        Some(Finding::Unclear) => ("unscored", "No clear difference"),
        None => ("unscored", "Not comparable"),
    };
    html! {
        div.card.padded.finding.(class) {
            div { h2 { (title) } p { (candidate.conclusion) } }
            @if let Some(paired) = &candidate.paired {
                div {
                    (charts::difference(paired.difference, paired.interval))
                    p.note {
                        (format!(
                            "{:+.3}, 95% interval {:+.3} to {:+.3}, ",
                            paired.difference, paired.interval.low, paired.interval.high
                        ))
                        (stats::show_p(paired.p_value))
                    }
                }
            }
        }
        @if let Some(mismatch) = &candidate.mismatch { p.callout.WARN { (mismatch) } }
    }
}

fn side(role: &str, side: &Side) -> Markup {
    html! {
        div.tile {
            h3 { (role) " " a.name href=(links::batch(&side.batch_id)) { (side.batch_id) } }
            div.figure { (widgets::rate(&side.rates)) }
            div.note { (figures::coverage(&side.rates)) }
            @if let Some(grounding) = &side.grounding {
                div.note { "Grounding " (figures::grounding(grounding, side.rates.completed)) }
            }
        }
    }
}

fn moved(baseline: &Side, candidate: &Candidate, fixed: bool, tasks: &[MovedTask], is_later_page: bool) -> Markup {
    let total = candidate.paired.as_ref().map_or(0, |paired| if fixed { paired.fixed } else { paired.broken });
    let (title, class, cursor) =
        if fixed { ("Fixed", "passed", "fixed_after") } else { ("Broken", "wrong", "broken_after") };
    let pair = [("baseline", baseline.batch_id.as_str()), ("candidate", &candidate.side.batch_id)];
    let next =
        tasks.get(PER_PAGE).map(|_| url("/compare", &[pair[0], pair[1], (cursor, &tasks[PER_PAGE - 1].task_id)]));
    let rows = html! {
        @for task in tasks.iter().take(PER_PAGE) {
            tr {
                td.wide {
                    a.name href=(url("/compare/task", &[pair[0], pair[1], ("task", &task.task_id)])) data-stop {
                        (task.task_id)
                    }
                }
                td.number { (task.passed_before) " of " (task.completed_before) }
                td.number { (task.passed_after) " of " (task.completed_after) }
            }
        }
    };
    html! {
        section id=(title.to_lowercase()) {
            h2 { (title) " " span.badge.(class) { (count(total)) } }
            @if tasks.is_empty() { p.note { "None." } }
            @else { (widgets::table(&["Task", "#Passed before", "#Passed after"], rows)) }
            (widgets::onward(is_later_page.then(|| url("/compare", &pair)), "", next))
        }
    }
}

fn condition(Difference { path, before, after, diff }: &Difference) -> Markup {
    html! {
        div.card.diff {
            h3 { code { (path) } }
            @if let Some(diff) = diff {
                @for line in diff.lines() {
                    div.text.passed[line.starts_with('+')].wrong[line.starts_with('-')].note[line.starts_with('@')] {
                        (line)
                    }
                }
            } @else {
                div.text { (figures::setting(before)) span.note { " → " } b { (figures::setting(after)) } }
            }
        }
    }
}
