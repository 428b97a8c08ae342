//! HotpotQA's official measures of an answer: exact match and F1 over words.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Grade, python};

/// A word as Python's `\b` sees it, which is not as Rust's does.
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{N}]+").expect("it is valid"));

/// Where several answers are accepted, each measure is that of the one nearest to `answer`.
pub fn best(golds: &[impl AsRef<str>], answer: &str) -> Grade {
    golds.iter().map(|gold| grade(gold.as_ref(), answer)).fold(false.into(), |best: Grade, grade| Grade {
        success: best.success || grade.success,
        score: best.score.max(grade.score),
    })
}

fn grade(gold: &str, answer: &str) -> Grade {
    let (gold, answer) = (words(gold), words(answer));
    let success = gold == answer;
    let is_verdict = |words: &[String]| matches!(words, [word] if ["yes", "no", "noanswer"].contains(&word.as_str()));
    let no_credit = !success && (is_verdict(&gold) || is_verdict(&answer));
    Grade { success, score: if no_credit { 0.0 } else { super::f1(&gold, &answer) } }
}

fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "");
    let text = WORD.replace_all(&text, |word: &Captures| match &word[0] {
        "a" | "an" | "the" => " ".to_owned(),
        word => word.to_owned(),
    });
    text.split(python::is_space).filter(|word| !word.is_empty()).map(Into::into).collect()
}
