//! Numbers as people write them, compared without rounding.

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
        let (negative, unsigned) = match text.strip_prefix(['-', '−']) {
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
}

/// A comma must separate thousands: `1,2` is a list and `0,500` a decimal comma, not 12 and 500.
fn without_separators(whole: &str) -> Option<String> {
    let Some((first, rest)) = whole.split_once(',') else { return Some(whole.into()) };
    let grouped =
        (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.split(',').all(|group| group.len() == 3);
    grouped.then(|| whole.replace(',', ""))
}
