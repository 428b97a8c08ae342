//! Where Python treats text otherwise than Rust does. The official scorers are written in it.

use std::sync::LazyLock;

use regex::Regex;

static DIGIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{Nd}").expect("it is valid"));

/// `str.isspace`.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

/// `float`, which takes the digits of any script, and an underscore between two digits.
pub fn float(text: &str) -> Option<f64> {
    let ascii: String =
        text.trim().chars().map(|c| if c.is_ascii() { Some(c) } else { digit(c) }).collect::<Option<_>>()?;
    let is_digit = |c: char| c.is_ascii_digit();
    let mut underscores = ascii.match_indices('_');
    if !underscores.all(|(at, _)| ascii[..at].ends_with(is_digit) && ascii[at + 1..].starts_with(is_digit)) {
        return None;
    }
    ascii.replace('_', "").parse().ok()
}

/// Unicode keeps the digits of a script together, from 0 to 9, and such runs may follow one another.
fn digit(c: char) -> Option<char> {
    let run = ('\0'..=c).rev().take_while(|c| DIGIT.is_match(c.encode_utf8(&mut [0; 4]))).count();
    char::from_digit(run.checked_sub(1)? as u32 % 10, 10)
}
