//! The small parts from which pages are made.

use jiff::Timestamp;
use maud::{Markup, Render, html};

use super::charts;
use crate::{
    api::Verdict,
    report::figures,
    store::{BatchRecord, Rates, RunState},
};

/// As many as the stylesheet has.
const COLOURS: usize = 8;

pub fn empty(title: &str, advice: impl Render) -> Markup {
    html! { div.empty { h2 { (title) } div { (advice) } } }
}

pub fn tile(name: &str, figure: impl Render, note: impl Render) -> Markup {
    html! { div.tile { h3 { (name) } div.figure { (figure) } div.note { (note) } } }
}

/// Named values; one that is `None` is left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { @if let Some(value) = value { dt { (name) } dd { (value) } } } } }
}

/// A header that starts with `#` is of a column of numbers.
pub fn table(headers: &[&str], rows: Markup) -> Markup {
    html! {
        div.card.scroll {
            table {
                thead {
                    tr { @for name in headers { th.number[name.starts_with('#')] { (name.trim_start_matches('#')) } } }
                }
                tbody { (rows) }
            }
        }
    }
}

pub fn pager(previous: Option<String>, place: &str, next: Option<String>) -> Markup {
    turn("← Previous", previous, place, next)
}

/// For a list that can only be read forwards.
pub fn onward(first: Option<String>, place: &str, next: Option<String>) -> Markup {
    turn("← First", first, place, next)
}

fn turn(back: &str, previous: Option<String>, place: &str, next: Option<String>) -> Markup {
    html! {
        @if previous.is_some() || next.is_some() {
            nav.pager aria-label="Pages" {
                a.button href=[previous] rel="prev" data-key="[" { (back) }
                span.note { (place) }
                a.button href=[next] rel="next" data-key="]" { "Next →" }
            }
        }
    }
}

/// One page of `items`, counted from 1, and the links to its neighbours.
pub fn paged<T>(items: &[T], size: usize, page: Option<usize>, link: impl Fn(&str) -> String) -> (&[T], Markup) {
    let last = items.len().div_ceil(size).max(1);
    let page = page.unwrap_or(1).clamp(1, last);
    let to = |page: usize| (1..=last).contains(&page).then(|| link(&page.to_string()));
    (items.chunks(size).nth(page - 1).unwrap_or_default(), pager(to(page - 1), &format!("Page {page}"), to(page + 1)))
}

pub fn chip(name: impl Render, href: &str, current: bool) -> Markup {
    html! { a.chip href=(href) aria-current=[current.then_some("true")] { (name) } }
}

pub fn state(state: RunState) -> Markup {
    html! { span.badge.(state) { (state) } }
}

/// With its streak, such as `WARNx2`, if that is known.
pub fn verdict(verdict: Verdict, streak: Option<&str>) -> Markup {
    html! { span.badge.(verdict) { @if let Some(streak) = streak { (streak) } @else { (verdict) } } }
}

/// One run. `current` is given where the squares choose an attempt; the Tab key passes over the hundreds in a grid.
pub fn square(state: RunState, title: &str, href: Option<String>, current: Option<bool>) -> Markup {
    html! {
        a.square.(state) href=[href] title={ (title) ": " (state) } aria-current=[current]
            tabindex=[current.is_none().then_some(-1)] {}
    }
}

/// A pass rate with its interval and the runs that it rests on.
pub fn rate(rates: &Rates) -> Markup {
    html! {
        @if let Some((rate, passed)) = rates.pass_at_1.zip(rates.passed) {
            div.rate {
                b { (format!("{rate:.3}")) }
                (charts::interval(rate, rates.interval))
                span.note {
                    (count(passed)) " of " (count(rates.completed))
                    @if let Some(range) = rates.interval { (format!(" · {:.2}–{:.2}", range.low, range.high)) }
                }
            }
        } @else {
            span.note { @if rates.completed > 0 { "unscored" } @else { "no result" } }
        }
    }
}

pub fn progress(rates: &Rates) -> Markup {
    let rest = if rates.pass_at_1.is_some() { RunState::Wrong } else { RunState::Unscored };
    let passed = rates.passed.unwrap_or(0);
    let shares = [
        (RunState::Passed, passed),
        (rest, rates.completed.saturating_sub(passed)),
        (RunState::Crashed, rates.crashed),
        (RunState::Running, rates.running),
    ];
    html! {
        div.progress title=(figures::coverage(rates)) {
            (charts::stack(&shares, rates.total))
            span.note { (count(rates.completed)) " of " (count(rates.total)) " completed" }
        }
    }
}

/// In groups of three digits.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn or_dash(text: Option<String>) -> Markup {
    html! { @if let Some(text) = text { (text) } @else { span.note { "–" } } }
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time) title=(time.strftime("%F %T UTC")) { (time.strftime("%F %H:%M")) } }
}

/// The class of the `index`th colour.
pub fn colour(index: usize) -> String {
    format!("colour-{}", index % COLOURS)
}

/// An agent has the same colour in every view of its team.
pub fn agent_colour(batch: &BatchRecord, agent: &str) -> String {
    match batch.settings.team.agents.iter().position(|member| member.name == agent) {
        Some(index) => colour(index),
        None if matches!(agent, "" | "user" | "selector") => "neutral".into(),
        None => colour(agent.bytes().map(usize::from).sum()),
    }
}

pub fn agent(batch: &BatchRecord, name: &str) -> Markup {
    html! { span.agent.(agent_colour(batch, name)) { (name) } }
}
