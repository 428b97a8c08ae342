//! The `Choice` scorer: the answer must pick the gold's letter, or all of its letters, and no other.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{Ungradable, gold, reply};

pub type Letters = BTreeSet<char>;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

static DRESSING: LazyLock<Regex> = LazyLock::new(|| regex(r#"\\text(?:bf)?|[*_`"“”${}]"#));
/// A letter at the start that is no word: "B", "b) Paris", "B is right", but not "A cat" or "I think".
static LEADING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:([A-Za-z])(?:$|[):,]|\.(?:\s|$))|([A-Z])\s+(?:[-–—(]|(?:is|because)\b))"));
/// A letter that is marked as an option, wherever it stands.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)\B[(\[]([A-Z])[)\]]|^[(\[]([a-z])[)\]]|\b(?i:option|choice)\s+([A-Z])\b|^([A-Z])[.):]\s")
});
static ALTERNATIVE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\bor|/)\s*(?:maybe\s+)?\(?[A-Z](?:[).]|$)"));
static DENIED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i:\bnot|n['’]t)\s+(?:be\s+)?(?:(?i:option|choice)\s+\(?[A-Z]\b|[(\[][A-Z][)\]])"));

/// Each set of letters that is accepted.
pub fn golds(gold: &Value) -> Result<Vec<Letters>, Ungradable> {
    gold::accepted(gold)?.iter().map(|text| only_letters(text).ok_or(Ungradable::Not("an option's letter"))).collect()
}

pub fn picked(answer: &str) -> Option<Letters> {
    let answer = DRESSING.replace_all(answer, "");
    let answer = answer.trim();
    let (first, last) = (answer.lines().next()?, answer.lines().next_back()?);
    only_letters(answer)
        .or_else(|| reply::announced(answer).and_then(stated))
        // "A:" opens the last line of many worked answers.
        .or_else(|| last.strip_prefix("A:").and_then(only_letters))
        .or_else(|| only_letters(first))
        .or_else(|| only_letters(last))
        .or_else(|| stated(answer))
}

/// The letters of a text that holds nothing else, such as `(B)` or `A, C`.
fn only_letters(text: &str) -> Option<Letters> {
    let words = text.split(|c: char| c.is_whitespace() || "()[].,;:&'".contains(c));
    let letter = |word: &str| word.parse().ok().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_uppercase());
    let letters: Option<Letters> = words.filter(|word| !["", "and"].contains(word)).map(letter).collect();
    letters.filter(|letters| !letters.is_empty() && !text.starts_with("A:"))
}

fn stated(text: &str) -> Option<Letters> {
    only_letters(text).or_else(|| {
        let found = LEADING.captures(text).into_iter().chain(MARKED.captures_iter(text));
        let letters: Letters =
            found.filter_map(|found| found.extract::<1>().1[0].to_uppercase().parse().ok()).collect();
        (letters.len() == 1 && !ALTERNATIVE.is_match(text) && !DENIED.is_match(text)).then_some(letters)
    })
}
