//! Inline SVG. Places are percentages, so a chart fits any width while its text keeps its size.

use maud::{Markup, html};

use crate::{api::Interval, store::RunState};

pub fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// A rate and its interval, on a line from 0 to 1.
pub fn interval(rate: f64, interval: Option<Interval>) -> Markup {
    html! {
        svg.interval aria-hidden="true" {
            line.track x1="0" x2="100%" y1="50%" y2="50%" {}
            @if let Some(Interval { low, high }) = interval {
                line.range x1=(percent(low)) x2=(percent(high)) y1="50%" y2="50%" {}
            }
            circle cx=(percent(rate)) cy="50%" r="3.5" {}
        }
    }
}

/// A difference and its interval, on a line with zero in the middle.
pub fn difference(difference: f64, Interval { low, high }: Interval) -> Markup {
    let reach = ([low, high, difference].into_iter().map(f64::abs).fold(0.05, f64::max) * 10.0).ceil() / 10.0;
    let at = |value: f64| percent(0.5 + value / reach / 2.0);
    html! {
        svg.interval.difference role="img" aria-label="The difference and its 95% interval" {
            line.track x1="0" x2="100%" y1="14" y2="14" {}
            line.zero x1="50%" x2="50%" y1="2" y2="26" {}
            line.range x1=(at(low)) x2=(at(high)) y1="14" y2="14" {}
            circle cx=(at(difference)) cy="14" r="6" {}
            text x="0" y="42" { (format!("−{reach:.1} worse")) }
            text x="50%" y="42" text-anchor="middle" { "no change" }
            text x="100%" y="42" text-anchor="end" { (format!("better +{reach:.1}")) }
        }
    }
}

pub fn stack(parts: &[(RunState, u64)], total: u64) -> Markup {
    let share = |runs: u64| percent(runs as f64 / total.max(1) as f64);
    html! {
        svg.bar aria-hidden="true" {
            @for (index, (state, runs)) in parts.iter().enumerate() {
                rect.(state) x=(share(parts[..index].iter().map(|part| part.1).sum())) width=(share(*runs))
                    height="100%" {}
            }
        }
    }
}

pub fn bar(value: u64, most: u64) -> Markup {
    html! { svg.bar aria-hidden="true" { rect width=(percent(value as f64 / most.max(1) as f64)) height="100%" {} } }
}

pub struct Point {
    /// From 0 to 1.
    pub x: f64,
    pub rate: f64,
    pub interval: Option<Interval>,
    pub class: String,
    pub title: String,
    pub label: Option<String>,
    pub href: Option<String>,
}

/// Pass rates with their intervals. `ticks` names places on the horizontal axis.
pub fn plot(name: &str, points: &[Point], ticks: &[(f64, String)], joined: bool) -> Markup {
    let y = |rate: f64| percent(1.0 - rate);
    html! {
        div.plot {
            svg role="group" aria-label=(name) {
                @for rate in [0.0, 0.25, 0.5, 0.75, 1.0] {
                    line.rule x1="0" x2="100%" y1=(y(rate)) y2=(y(rate)) {}
                    text x="-8" y=(y(rate)) dy="4" text-anchor="end" { (format!("{rate:.2}")) }
                }
                @for (x, tick) in ticks { text x=(percent(*x)) y="100%" dy="20" text-anchor="middle" { (tick) } }
                @for pair in points.windows(2).filter(|_| joined) {
                    line.trend x1=(percent(pair[0].x)) y1=(y(pair[0].rate)) x2=(percent(pair[1].x))
                        y2=(y(pair[1].rate)) {}
                }
                @for point in points {
                    @let x = percent(point.x);
                    a.point.(point.class) href=[&point.href] {
                        title { (point.title) }
                        @if let Some(Interval { low, high }) = point.interval {
                            line x1=(x) x2=(x) y1=(y(low)) y2=(y(high)) {}
                        }
                        circle cx=(x) cy=(y(point.rate)) r="5" {}
                        @if let Some(label) = &point.label {
                            @let (offset, anchor) = if point.x > 0.7 { (-9, "end") } else { (9, "start") };
                            text x=(x) y=(y(point.rate)) dx=(offset) dy="4" text-anchor=(anchor) { (label) }
                        }
                    }
                }
            }
        }
    }
}
