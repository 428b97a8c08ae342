//! The `Contains` and `Regex` scorers, which look for the gold anywhere in the answer.

use regex::Regex;
use serde_json::Value;

use super::{
    Ungradable,
    decimal::Decimal,
    exact::{self, Accepted, Form},
    gold,
};

/// Whether `answer` holds an accepted answer as whole words, or as a whole number.
pub fn holds(accepted: &Accepted, answer: &str) -> bool {
    let folded = spaced(&exact::folded(answer));
    accepted.forms().iter().any(|form| match form {
        Form::Number(gold) => Decimal::find_all(answer).any(|(_, number)| number.as_ref() == Some(gold)),
        Form::Text(gold) => {
            let gold = spaced(gold);
            let mut starts = folded.char_indices().map(|(at, _)| at).filter(|&at| folded[at..].starts_with(&gold));
            starts.any(|at| is_boundary(&folded, at) && is_boundary(&folded, at + gold.len()))
        }
    })
}

pub fn patterns(gold: &Value) -> Result<Vec<Regex>, Ungradable> {
    // As a pattern, the number 5 would match 25.
    let golds = gold.as_array().map_or(std::slice::from_ref(gold), Vec::as_slice);
    golds.iter().try_for_each(|gold| gold::text(gold).map(drop))?;
    let compile = |text: &str| Regex::new(text).map_err(|_| Ungradable::Not("a valid regular expression"));
    gold::accepted(gold)?.iter().map(|text| compile(text)).collect()
}

fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_boundary(text: &str, at: usize) -> bool {
    // From Thai on, most scripts put no space between words.
    let in_word = |c: char| c.is_alphanumeric() && (c < '\u{e00}' || ('\u{1e00}'..'\u{2000}').contains(&c));
    let (before, after) = text.split_at(at);
    let digit = |c: char| c.is_ascii_digit();
    let in_number = before.strip_suffix(['.', ',']).is_some_and(|rest| rest.ends_with(digit))
        && after.starts_with(digit)
        || before.ends_with(digit) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(digit));
    !(in_number || before.ends_with(in_word) && after.starts_with(in_word))
}
