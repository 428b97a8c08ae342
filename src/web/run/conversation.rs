//! Events as a conversation: a turn for each speaker, with each tool's result folded into its call.

use maud::{Markup, html};

use crate::{
    report::figures::{self, duration, usd},
    store::{BatchRecord, EventRow},
    web::{
        text::{Setter, preview, preview_arguments},
        widgets::{self, count},
    },
};

pub struct Conversation<'a> {
    pub batch: &'a BatchRecord,
    pub question: &'a str,
    pub setter: &'a Setter,
    /// `None` where a page holds several traces, whose events cannot all have anchors.
    pub permalink: Option<&'a dyn Fn(i32) -> String>,
}

struct Step<'a> {
    event: &'a EventRow,
    /// Of a tool call that has returned.
    result: Option<&'a EventRow>,
}

fn is_result(event: &EventRow) -> bool {
    matches!(event.message_type.as_str(), "tool_result" | "tool_error")
}

fn steps(events: &[EventRow]) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for event in events {
        let awaits = |step: &&mut Step| {
            let call = step.event;
            call.message_type == "tool_call"
                && step.result.is_none()
                && (&call.tool_call_id, &call.agent_name) == (&event.tool_call_id, &event.agent_name)
        };
        match is_result(event).then(|| steps.iter_mut().find(awaits)).flatten() {
            Some(call) => call.result = Some(event),
            None => steps.push(Step { event, result: None }),
        }
    }
    steps
}

impl Conversation<'_> {
    pub fn render(&self, events: &[EventRow]) -> Markup {
        let steps = steps(events);
        let turns = steps.chunk_by(|a, b| a.event.agent_name == b.event.agent_name);
        html! {
            div.conversation {
                @for turn in turns { (self.turn(turn)) }
                @if events.is_empty() { (widgets::empty("No events", "There are none yet, or they were pruned.")) }
            }
        }
    }

    fn turn(&self, steps: &[Step]) -> Markup {
        let first = steps[0].event;
        let name = first.agent_name.as_deref().unwrap_or_default();
        let (sign, heading) = match first.message_type.as_str() {
            "selector_decision" => ("↓".into(), None),
            "final_answer" => ("■".into(), Some("Final answer")),
            _ => (name.chars().take(1).flat_map(char::to_uppercase).collect::<String>(), Some(name)),
        };
        html! {
            article.turn.(widgets::agent_colour(self.batch, name)).aside[heading.is_none()] {
                span.avatar aria-hidden="true" { (sign) }
                @if let Some(heading) = heading { h3 { (heading) } }
                @for step in steps { (self.step(step)) }
            }
        }
    }

    fn anchor(&self, event: &EventRow) -> Option<String> {
        self.permalink.map(|_| format!("e{}", event.seq))
    }

    fn step(&self, &Step { event, result }: &Step) -> Markup {
        let (setter, content) = (self.setter, event.content.as_deref().unwrap_or_default());
        let is_task = event.agent_name.as_deref() == Some("user") && content.starts_with(self.question);
        html! {
            div.step id=[self.anchor(event)] tabindex="-1" data-stop {
                div.said {
                    @if let Some(reasoning) = &event.reasoning {
                        details.reasoning open[setter.finds([&event.reasoning])] {
                            summary { b { "Reasoning" } span.preview { (preview(reasoning)) } }
                            (setter.prose(reasoning))
                        }
                    }
                    @if let Some(meta) = &event.eval_meta { (self.evaluation(meta)) }
                    @if is_task {
                        details open[setter.finds([&event.content])] {
                            summary { b { "The task" } span.preview { (preview(content)) } }
                            (setter.prose(content))
                        }
                    } @else if content.is_empty() && event.message_type == "agent_message" {
                        span.note { "An empty reply" }
                    } @else {
                        (setter.prose(content))
                    }
                    @if let Some(next) = &event.selected_next_agent {
                        @let reason = event.selector_reason.as_deref().unwrap_or_default();
                        details open[setter.finds([&event.selector_reason])] {
                            summary {
                                (widgets::agent(self.batch, next)) b { "is picked" } span.preview { (preview(reason)) }
                            }
                            (setter.prose(reason))
                        }
                    }
                    @if event.message_type == "tool_call" { (self.tool(event, result)) }
                    // Its call is on the page before.
                    @if is_result(event) { (self.tool(event, Some(event))) }
                    @for caveat in [event].into_iter().chain(result).flat_map(figures::caveats) {
                        span.badge.WARN { (caveat) } " "
                    }
                }
                (self.margin(event))
            }
        }
    }

    fn evaluation(&self, meta: &serde_json::Value) -> Markup {
        let class = meta["passed"].as_bool().map(|passed| if passed { "passed" } else { "wrong" });
        html! {
            p.byline {
                span.badge.(class.unwrap_or("unscored")) {
                    @if let Some(score) = meta["score"].as_f64() { (format!("score {score:.2}")) } @else { "no score" }
                }
                @if let Some(subject) = meta["agent"].as_str() { span { "for" } (widgets::agent(self.batch, subject)) }
                @if let Some(mode) = meta["mode"].as_str() { span { (mode) ", threshold " (meta["threshold"]) } }
                @if let Some(revision @ 1..) = meta["revision"].as_u64() { span { "revision " (revision) } }
            }
        }
    }

    fn tool(&self, call: &EventRow, result: Option<&EventRow>) -> Markup {
        let output =
            result.map(|result| if result.tool_error.is_some() { &result.tool_error } else { &result.tool_result });
        let failed = result.is_some_and(|result| result.message_type == "tool_error");
        let anchor = result.filter(|result| result.seq != call.seq).and_then(|result| self.anchor(result));
        let is_sought = self.setter.finds([&call.tool_args].into_iter().chain(output));
        let output = output.and_then(Option::as_deref);
        html! {
            details.tool.failed[failed] id=[anchor] open[is_sought] {
                summary {
                    b { (call.tool_name.as_deref().unwrap_or("tool")) }
                    span.preview { (preview_arguments(call.tool_args.as_deref().unwrap_or_default())) }
                    @if let Some(latency) = result.and_then(|result| result.latency_ms) {
                        span.note { (duration(latency as f64)) }
                    }
                    @if let Some(output) = output {
                        span.preview.output { @if failed { "✕ " } @else { "→ " } (preview(output)) }
                    }
                }
                div {
                    @if let Some(arguments) = &call.tool_args { (self.setter.arguments(arguments)) }
                    h4 { @if failed { "error" } @else { "result" } }
                    @if let Some(output) = output { (self.setter.verbatim(output)) }
                    @else { span.note { "None on this page" } }
                }
            }
        }
    }

    fn margin(&self, event: &EventRow) -> Markup {
        let kinds = [
            (event.input_tokens, "input"),
            (event.output_tokens, "output"),
            (event.reasoning_tokens, "reasoning"),
            (event.cache_read_tokens, "read from the cache"),
        ];
        let usage = kinds.into_iter().filter_map(|(tokens, kind)| Some(format!("{} {kind}", count(tokens?))));
        let usage: Vec<_> = usage.chain(event.cost_usd.map(usd)).collect();
        html! {
            div.margin {
                @if let Some(tokens) = event.tokens { span title=(usage.join(", ")) { (count(tokens)) " tok" } }
                @if let Some(latency) = event.latency_ms.filter(|_| !is_result(event)) {
                    span { (duration(latency as f64)) }
                }
                a href=[self.permalink.map(|link| link(event.seq))] title=(event.ts) tabindex="-1" { "#" (event.seq) }
            }
        }
    }
}
