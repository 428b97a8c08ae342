//! Text from tasks, models and tools. Every character is shown as it is; only the typeface and the folding vary.

use std::collections::BTreeMap;

use maud::{Markup, html};
use regex::{Regex, RegexBuilder};
use serde_json::value::RawValue;

/// The rest of a longer text is folded.
const SCREENFUL: usize = 4000;
const PREVIEW: usize = 200;

/// Sets text, and marks what was searched for.
#[derive(Default)]
pub struct Setter {
    sought: Option<Regex>,
}

impl Setter {
    pub fn marking(sought: &str) -> Self {
        let pattern = RegexBuilder::new(&regex::escape(sought)).case_insensitive(true).build();
        Self { sought: pattern.ok().filter(|_| !sought.is_empty()) }
    }

    pub fn finds<'a>(&self, texts: impl IntoIterator<Item = &'a Option<String>>) -> bool {
        self.sought.as_ref().is_some_and(|sought| texts.into_iter().flatten().any(|text| sought.is_match(text)))
    }

    pub fn plain(&self, text: &str) -> Markup {
        let Some(sought) = &self.sought else { return html! { (text) } };
        let mut found = sought.find_iter(text);
        html! {
            @for between in sought.split(text) {
                (between) @if let Some(hit) = found.next() { mark { (hit.as_str()) } }
            }
        }
    }

    /// A message. What it fences as code gets a fixed pitch.
    pub fn prose(&self, text: &str) -> Markup {
        let end = text.floor_char_boundary(SCREENFUL);
        let end =
            if end < text.len() { text[..end].rfind('\n').filter(|at| *at > end / 2).unwrap_or(end) } else { end };
        let (start, rest) = text.split_at(end);
        let mut in_code = false;
        html! {
            (self.blocks(start, &mut in_code))
            @if !rest.is_empty() {
                details.rest open[self.sought.as_ref().is_some_and(|sought| sought.is_match(rest))] {
                    summary { (super::widgets::count(rest.chars().count() as u64)) " more characters" }
                    (self.blocks(rest, &mut in_code))
                }
            }
        }
    }

    fn blocks(&self, text: &str, in_code: &mut bool) -> Markup {
        let mut blocks: Vec<(bool, String)> = Vec::new();
        for line in text.split_inclusive('\n') {
            let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
            let is_code = *in_code || is_fence;
            *in_code ^= is_fence;
            match blocks.last_mut() {
                Some((kind, block)) if *kind == is_code => block.push_str(line),
                _ => blocks.push((is_code, line.into())),
            }
        }
        html! {
            @for (is_code, block) in &blocks {
                div.text.code[*is_code] dir="auto" { (self.plain(block.trim_matches('\n'))) }
            }
        }
    }

    pub fn verbatim(&self, text: &str) -> Markup {
        html! { div.text.code { @if text.is_empty() { span.note { "(empty)" } } @else { (self.plain(text)) } } }
    }

    /// A tool's arguments by name, so that a program among them has its lines. What is no JSON object stays whole.
    pub fn arguments(&self, json: &str) -> Markup {
        html! {
            @if let Some(arguments) = named(json) {
                @for (name, value) in &arguments { h4 { (name) } (self.verbatim(value)) }
            } @else {
                h4 { "arguments" } (self.verbatim(json))
            }
        }
    }
}

fn named(json: &str) -> Option<Vec<(String, String)>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let shown = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
    Some(fields.into_iter().map(|(name, value)| (name, shown(value))).collect())
}

/// The start of a text, for one line.
pub fn preview(text: &str) -> String {
    let end = text.floor_char_boundary(PREVIEW);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

pub fn preview_arguments(json: &str) -> String {
    let values = named(json).map(|arguments| arguments.into_iter().map(|(_, value)| value).collect::<Vec<_>>());
    preview(&values.map_or(json.into(), |values| values.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marking_a_match_keeps_the_text_around_it_and_escapes_both() {
        let set = Setter::marking("<b>").plain("<B>x & <b>").into_string();
        assert_eq!(set, "<mark>&lt;B&gt;</mark>x &amp; <mark>&lt;b&gt;</mark>");
    }

    #[test]
    fn a_long_text_is_folded_between_characters_and_loses_none() {
        let set = Setter::default().prose(&"語".repeat(3000)).into_string();
        assert_eq!(set.matches('語').count(), 3000);
        assert!(set.contains("1,667 more characters"));
    }

    #[test]
    fn arguments_keep_their_digits_and_need_not_be_json() {
        assert_eq!(
            preview_arguments(r#"{"a": "x\ny", "b": 12345678901234567890123}"#),
            "x\ny, 12345678901234567890123"
        );
        assert_eq!(preview_arguments(r#"{"a": "#), r#"{"a": "#);
    }
}
