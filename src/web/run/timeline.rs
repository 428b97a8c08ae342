//! Who was busy when, and the tokens of each model call.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::{
    report::figures::duration,
    store::{BatchRecord, Beat},
    web::{
        charts::percent,
        widgets::{self, count},
    },
};

/// Of the marks of a kind that end in one such part of the width, only the largest is drawn.
const SLOTS: f64 = 150.0;

pub fn chart(batch: &BatchRecord, beats: &[Beat], link: &dyn Fn(i32) -> String) -> Markup {
    // An event is written when its call returns.
    let end = |beat: &Beat| beat.ts.as_microsecond() as f64 / 1000.0;
    let took = |beat: &Beat| beat.latency_ms.unwrap_or(0) as f64;
    let first = beats.iter().map(|beat| end(beat) - took(beat)).fold(f64::INFINITY, f64::min);
    let span = (beats.iter().map(end).fold(first, f64::max) - first).max(1.0);
    let share = |beat: &Beat| (end(beat) - first) / span;
    let slot = |beat: &Beat| (share(beat) * SLOTS) as u32;

    let mut agents = Vec::new();
    for agent in beats.iter().filter(|beat| beat.latency_ms.is_some()).map(speaker) {
        if !agents.contains(&agent) {
            agents.push(agent);
        }
    }
    let most_tokens = beats.iter().filter_map(|beat| beat.tokens).max().filter(|most| *most > 0);
    html! {
        @if !agents.is_empty() {
            div.card.timeline role="group" aria-label="Timeline" {
                @for agent in agents {
                    @let lane: Vec<_> = beats.iter().filter(|beat| speaker(beat) == agent).collect();
                    (widgets::agent(batch, agent))
                    svg.lane.(widgets::agent_colour(batch, agent)) {
                        @for beat in thinned(lane.iter().copied(), slot, |beat| beat.latency_ms) {
                            a href=(link(beat.seq)) tabindex="-1" {
                                title { (caption(beat)) }
                                rect.(beat.message_type) x=(percent((share(beat) - took(beat) / span).min(0.996)))
                                    width=(percent((took(beat) / span).max(0.004))) height="100%" rx="2" {}
                            }
                        }
                    }
                    span.note { (duration(lane.iter().map(|beat| took(beat)).sum())) }
                }
                @if let Some(most) = most_tokens {
                    span.note { "tokens a call" }
                    svg.tokens {
                        @for beat in thinned(beats.iter(), slot, |beat| beat.tokens) {
                            @let height = (beat.tokens.unwrap_or(0) as f64 / most as f64).max(0.04);
                            @let x = percent(share(beat) - took(beat) / span / 2.0);
                            a.(widgets::agent_colour(batch, speaker(beat))) href=(link(beat.seq)) tabindex="-1" {
                                title { (caption(beat)) }
                                line x1=(x) x2=(x) y1="100%" y2=(percent(1.0 - height)) {}
                            }
                        }
                    }
                    span.note { "≤ " (count(most)) }
                }
                div.axis.note { span { "0" } span { "solid: model · pale: tool" } span { (duration(span)) } }
            }
        }
    }
}

fn thinned<'a>(
    lane: impl Iterator<Item = &'a Beat>,
    slot: impl Fn(&Beat) -> u32,
    size: fn(&Beat) -> Option<u64>,
) -> Vec<&'a Beat> {
    let mut lane: Vec<_> = lane.filter(|beat| size(beat).is_some()).collect();
    // Errors come last, so that they are drawn on top.
    let layer = |beat: &Beat| (beat.message_type == "tool_error", beat.message_type == "tool_result", slot(beat));
    lane.sort_by_key(|beat| (layer(beat), Reverse(size(beat))));
    lane.dedup_by_key(|beat| layer(beat));
    lane
}

fn speaker(beat: &Beat) -> &str {
    beat.agent_name.as_deref().unwrap_or_default()
}

fn caption(beat: &Beat) -> String {
    let parts = [
        Some(format!("#{} {}", beat.seq, speaker(beat))),
        beat.tool_name.clone(),
        beat.latency_ms.map(|latency| duration(latency as f64)),
        beat.tokens.map(|tokens| format!("{} tokens", count(tokens))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
