//! The `Numeric` scorer: the one number that the answer gives must be near enough to the gold.

use std::sync::LazyLock;

use num_rational::BigRational;
use num_traits::{Signed, Zero};
use regex::Regex;
use serde_json::Value;

use super::{Ungradable, decimal::Decimal, gold, reply};

static REMARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s\([^()]*\)").expect("it is valid"));
static LATEX_FRACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}").expect("it is valid"));

/// With one of these, the digits are not the value.
static SYMBOLIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[√π]|sqrt|\\pi\b|[0-9)][\s*]*pi\b|\bpi\s*[*/]|[0-9]\s*\^\{?-?[0-9]|[0-9][⁰¹²³⁴-⁹¼-¾⅐-⅞]")
        .expect("it is valid")
});

const SCALES: [(&str, u64); 4] =
    [("thousand", 1_000), ("million", 1_000_000), ("billion", 1_000_000_000), ("trillion", 1_000_000_000_000)];

/// Held as exact fractions, so that 1.1 is within 0.1 of 1.
#[derive(Clone, Debug)]
pub struct Tolerance {
    absolute: BigRational,
    relative: BigRational,
}

impl Tolerance {
    /// `None` unless both are finite and at least 0.
    pub fn new(absolute: f64, relative: f64) -> Option<Self> {
        let exact = |number: f64| Decimal::parse(&number.to_string())?.to_ratio().filter(|ratio| !ratio.is_negative());
        Some(Self { absolute: exact(absolute)?, relative: exact(relative)? })
    }

    pub fn accepts(&self, golds: &[BigRational], answer: &str) -> bool {
        given(answer).is_some_and(|number| {
            golds.iter().any(|gold| {
                let distance = (&number - gold).abs();
                distance <= self.absolute || distance <= &self.relative * gold.abs()
            })
        })
    }
}

pub fn golds(gold: &Value) -> Result<Vec<BigRational>, Ungradable> {
    gold::accepted(gold)?
        .iter()
        .map(|text| only_number(reply::announced(text).unwrap_or(text)).ok_or(Ungradable::Not("one number")))
        .collect()
}

/// The number that a reply gives as its answer. One that offers several gives none.
fn given(answer: &str) -> Option<BigRational> {
    let mut lines = answer.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
    let first = lines.next()?;
    let last = lines.next_back().unwrap_or(first);
    let bare =
        |line: &str| Decimal::parse(line.trim_matches(|c: char| c.is_whitespace() || "*`$%.".contains(c))).is_some();
    let statement = match reply::announced(answer).filter(|text| text.contains(|c: char| c.is_ascii_digit())) {
        Some(announced) => announced,
        None if bare(first) && bare(last) => return only_number(answer),
        // A number alone, and then how it came about.
        None if bare(first) && !last.starts_with("A:") => first,
        None => last,
    };
    let statement = LATEX_FRACTION.replace_all(statement, "$1/$2").replace("{,}", ",");
    let statement = REMARK.replace_all(&statement, |remark: &regex::Captures| {
        let hedges = remark[0].starts_with(" (or ");
        let is_all = !statement[..remark.get_match().start()].contains(|c: char| c.is_ascii_digit());
        if hedges || is_all { remark[0].to_owned() } else { String::new() }
    });
    // The result of a sum follows its last equals sign, but "x = 5 or x = 6" has no result.
    only_number(if statement.contains(" or ") { &statement } else { statement.rsplit(['=', '≈']).next()? })
}

/// The value of the numbers in `text`, if they all have the same. `3/4` and `2 million` are one number each.
fn only_number(text: &str) -> Option<BigRational> {
    if SYMBOLIC.is_match(text) {
        return None;
    }
    let mut found = Decimal::find_all(text).peekable();
    let mut only = None;
    while let Some((place, number)) = found.next() {
        let (mut value, mut end) = (number?.to_ratio()?, place.end);
        if let Some((place, divisor)) = found.next_if(|(next, _)| text[end..next.start].trim() == "/") {
            value /= divisor?.to_ratio().filter(|divisor| !divisor.is_zero())?;
            end = place.end;
        }
        let word = text[end..].trim_start().split(|c: char| !c.is_alphabetic()).next()?;
        if let Some(&(_, scale)) = SCALES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name)) {
            value *= BigRational::from_integer(scale.into());
        }
        if *only.get_or_insert_with(|| value.clone()) != value {
            return None;
        }
    }
    only
}
