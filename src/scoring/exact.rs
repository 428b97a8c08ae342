//! The `Exact` scorer: the whole answer must equal the gold, as a number or as text.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::{Ungradable, decimal::Decimal, gold};

const QUOTES: [(char, char); 6] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('«', '»')];

/// The answers that a gold accepts. None of them is empty.
pub struct Accepted(Vec<Form>);

impl Accepted {
    pub fn of(gold: &Value) -> Result<Self, Ungradable> {
        let mut forms: Vec<_> = gold::accepted(gold)?.iter().map(|text| Form::of(text)).collect();
        forms.retain(|form| *form != Form::Text(String::new()));
        if forms.is_empty() { Err(Ungradable::Empty) } else { Ok(Self(forms)) }
    }

    pub fn includes(&self, answer: &str) -> bool {
        self.0.contains(&Form::of(answer))
    }

    pub fn forms(&self) -> &[Form] {
        &self.0
    }
}

/// What is left of an answer once the differences that do not count are gone.
#[derive(PartialEq)]
pub enum Form {
    Number(Decimal),
    Text(String),
}

impl Form {
    pub fn of(text: &str) -> Self {
        // The full stop may be inside the quotes or outside them.
        let text = unquoted(text);
        let text = text.strip_suffix('.').map_or(text, unquoted);
        Decimal::parse(text).map_or_else(|| Self::Text(folded(text)), Self::Number)
    }
}

/// `text` without the differences of case and of how accents are encoded.
pub fn folded(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}

fn unquoted(text: &str) -> &str {
    let mut text = text.trim();
    while let Some(inner) = QUOTES.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close)) {
        text = inner.trim();
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn assert_grades(gold: Value, right: &[&str], wrong: &[&str]) {
        let accepted = Accepted::of(&gold).unwrap();
        let given: Vec<_> = right.iter().chain(wrong).copied().filter(|answer| accepted.includes(answer)).collect();
        assert_eq!(given, right, "gold {gold}");
    }

    #[test]
    fn numbers_are_compared_whole_and_as_numbers() {
        assert_grades(json!(5), &["5", "5.0", "+5", "05", "\"5\".", "0.5e1"], &["25", "-5", "5 or 6", "50", "5e", ""]);
        assert_grades(json!(-5), &["-5", "−5"], &["5", "--5"]);
        assert_grades(json!(2.14), &["2.140"], &["22.14", "2.1400000000000001", "2,14"]);
        assert_grades(json!(1000), &["1,000.", "1e3"], &["10,00", "1.000", "1e999999999999"]);
        assert_grades(json!("0"), &["-0.0", ".0"], &["", ".", "-", "e0"]);
        assert_grades(json!("500"), &["500"], &["0,500"]);
    }

    #[test]
    fn long_numbers_are_not_rounded() {
        assert_grades(json!(9_007_199_254_740_993_u64), &["9,007,199,254,740,993"], &["9007199254740992"]);
        assert_grades(json!("100000000000000000000001"), &["100000000000000000000001.0"], &["1e23"]);
    }

    #[test]
    fn text_ignores_case_outer_space_quotes_and_a_final_full_stop() {
        assert_grades(
            json!("Paris"),
            &[" PARIS\n", "\"Paris.\"", "“paris”.", "`Paris`"],
            &["Paris, France", "not Paris"],
        );
        assert_grades(json!("Café"), &["CAFE\u{301}"], &["cafe"]);
        assert_grades(json!("NaN"), &["nan"], &["inf"]);
    }

    #[test]
    fn a_list_accepts_any_item_and_a_truth_value_accepts_yes_or_no() {
        assert_grades(json!(["NYC", "New York", 1, ""]), &["nyc", "new york", "1.0"], &["NYC, New York", ""]);
        assert_grades(json!(true), &["Yes.", "true"], &["no", "1"]);
        assert_grades(json!(false), &["No", "FALSE"], &["yes", ""]);
    }

    #[test]
    fn a_gold_that_no_answer_could_fairly_match_is_ungradable() {
        for (gold, reason) in [
            (json!(null), Ungradable::Missing),
            (json!(" "), Ungradable::Empty),
            (json!([]), Ungradable::Empty),
            (json!("?"), Ungradable::Withheld),
            (json!({"room": "hall"}), Ungradable::Nested),
            (json!([["a"]]), Ungradable::Nested),
            (json!(1.2345678901234568e29), Ungradable::Rounded),
        ] {
            assert_eq!(Accepted::of(&gold).err(), Some(reason));
        }
    }
}
