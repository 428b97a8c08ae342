//! Finds what is to be graded in what a model wrote around it.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::dataset::parse_json;

/// The ways in which a reply announces its answer, each with the answer as its group.
static ANNOUNCED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xm)
        \\boxed\{ ( (?: [^{}] | \{[^{}]*\} )* ) \}
        | (?: ^\#\#\#\# | (?i: \banswer [*_]* (?: \s*: | \s+is\b:? ) ) ) [*_\s]* (.+)";
    Regex::new(pattern).expect("it is valid")
});

/// What follows the last `Answer:`, `answer is` or `####` on its line, or is in the last `\boxed{}`.
pub fn announced(reply: &str) -> Option<&str> {
    let text = ANNOUNCED.captures_iter(reply).last()?.iter().skip(1).flatten().next()?.as_str();
    // One may hold another: "the answer is \boxed{5}".
    let inner = ANNOUNCED.captures(text).and_then(|inner| inner.get(1));
    Some(inner.map_or(text, |inner| inner.as_str()))
}

/// The fenced blocks that are marked as one of `languages`, or else those with no mark, or else the whole reply.
pub fn code(reply: &str, languages: &[&str]) -> Vec<String> {
    let (mut blocks, mut unmarked) = (Vec::new(), Vec::new());
    let mut lines = reply.lines();
    while let Some(line) = lines.next() {
        let Some((before, after)) = line.split_once("```") else { continue };
        let language = after.trim_start_matches('`').trim().to_lowercase();
        // Backticks that code or prose only mentions open nothing.
        if !language.chars().all(|c| c.is_alphanumeric() || "+-#".contains(c)) {
            continue;
        }
        // A block in a list item is indented as a whole.
        let margin = if before.trim().is_empty() { before } else { "" };
        let mut block = String::new();
        for line in lines.by_ref() {
            let last = line.trim_end().ends_with("```");
            let line = if last { line.trim_end().trim_end_matches('`') } else { line };
            block.extend([line.strip_prefix(margin).unwrap_or(line), "\n"]);
            if last {
                break;
            }
        }
        if !block.trim().is_empty() && (language.is_empty() || languages.contains(&language.as_str())) {
            if language.is_empty() { &mut unmarked } else { &mut blocks }.push(block);
        }
    }
    if blocks.is_empty() {
        blocks = unmarked;
    }
    if blocks.is_empty() {
        // A marker inside a block leaves only the closing fence, and one line of code often has backticks around it.
        let bare = reply.trim_end().trim_matches('`');
        let unmarked = languages.iter().find_map(|language| bare.strip_prefix(language)?.strip_prefix(' '));
        blocks.push(unmarked.filter(|_| reply.starts_with('`')).unwrap_or(bare).to_owned());
    }
    blocks
}

/// The last JSON list or object that `fits`, in a fenced block if there is one. A piece of a value that is broken or
/// cut short does not count.
pub fn json(reply: &str, fits: impl Fn(&Value) -> bool) -> Option<Value> {
    let last_in = |text: &str| {
        let (mut rest, mut last) = (text.as_bytes(), None);
        while let Some(start) = rest.iter().position(|byte| b"[{".contains(byte)) {
            rest = &rest[start..];
            // Reading moves `rest` past the value, or past the byte at which it broke.
            let read = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut rest));
            last = read.ok().and_then(|raw| parse_json(raw.get()).ok()).filter(&fits).or(last);
        }
        last
    };
    code(reply, &["json"]).iter().rev().find_map(|block| last_in(block)).or_else(|| last_in(reply))
}
