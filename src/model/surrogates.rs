//! JSON may escape half of a surrogate pair, as a reply cut inside an emoji does. No Rust or PostgreSQL text can hold one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An escaped backslash and a whole pair are matched too, so that neither is taken for a half.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})")
        .expect("the pattern is valid")
});

/// `json` with U+FFFD for each lone surrogate.
pub fn mend(json: String) -> String {
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json;
    }
    let mended = |escape: &Captures| escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned();
    ESCAPE.replace_all(&json, mended).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        let json = mend(r#""\ud83d\ud83d\uDE00\ude00 \\ud83d \ud55c""#.into());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), "\u{fffd}😀\u{fffd} \\ud83d 한");
    }
}
