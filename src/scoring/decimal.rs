//! Numbers as people write them, compared without rounding.

use std::sync::LazyLock;

use num_bigint::BigInt;
use num_rational::BigRational;
use regex::Regex;

/// More digits than this, written or implied by an exponent, make arithmetic slow.
const MAX_DIGITS: u64 = 2000;

/// A number in running text. The sign may stand before a currency, as in `-$5`.
static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([-−–]?)(?:\\?\p{Sc})?((?:[0-9]+(?:[,.][0-9]+)*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)").expect("it is valid")
});

/// `digits` × 10^`exponent`, with no zero at either end of `digits`, so that equal numbers are equal values.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Reads the likes of `-5`, `1,000.50`, `.5` and `6.02e23`. The whole of `text` must be the number.
    pub fn parse(text: &str) -> Option<Self> {
        let (negative, unsigned) = match text.strip_prefix(['-', '−', '–']) {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        };
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let written = without_separators(whole)? + fraction;
        if written.is_empty() || !written.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let leading = written.trim_end_matches('0');
        let exponent = exponent - fraction.len() as i64 + (written.len() - leading.len()) as i64;
        Some(match leading.trim_start_matches('0') {
            "" => Self::default(),
            digits => Self { negative, digits: digits.into(), exponent },
        })
    }

    /// Each number in `text` with its place, or `None` for digits that make no number, such as `1,2` or `1.2.3`.
    /// Digits that go on from a word, as in `CO2`, are left out.
    pub fn find_all(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, Option<Self>)> {
        IN_TEXT.captures_iter(text).filter_map(|found| {
            let (place, (_, [sign, digits])) = (found.get(0)?.range(), found.extract());
            let before = &text[..place.start];
            let joined = before.ends_with(|c: char| c.is_ascii_alphanumeric());
            let number = match digits.strip_prefix('.') {
                // The dots of "so...5" end a sentence.
                Some(digits) if before.ends_with('.') => Self::parse(digits),
                _ if joined && place.len() == digits.len() => return None,
                // The dash of "3-5" is no sign.
                _ if joined => Self::parse(digits),
                _ => Self::parse(&format!("{sign}{digits}")),
            };
            Some((place, number))
        })
    }

    pub fn to_ratio(&self) -> Option<BigRational> {
        if self.digits.len() as u64 + self.exponent.unsigned_abs() > MAX_DIGITS {
            return None;
        }
        let digits: BigInt = self.digits.parse().unwrap_or_default();
        let scale = BigRational::from_integer(10.into()).pow(self.exponent as i32);
        Some(scale * if self.negative { -digits } else { digits })
    }
}

/// A comma must separate thousands: `1,2` is a list and `0,500` a decimal comma, not 12 and 500.
fn without_separators(whole: &str) -> Option<String> {
    let Some((first, rest)) = whole.split_once(',') else { return Some(whole.into()) };
    let grouped =
        (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.split(',').all(|group| group.len() == 3);
    grouped.then(|| whole.replace(',', ""))
}
