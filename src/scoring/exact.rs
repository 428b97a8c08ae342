//! The `Exact` scorer: the whole answer must equal the gold, as a number or as text.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::{Ungradable, decimal::Decimal};

const QUOTES: [(char, char); 6] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('«', '»')];

/// From 2^53 on, floats skip whole numbers.
const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The answers that a gold accepts. None of them is empty.
pub struct Accepted(Vec<Form>);

impl Accepted {
    pub fn of(gold: &Value) -> Result<Self, Ungradable> {
        let golds = gold.as_array().map_or(std::slice::from_ref(gold), Vec::as_slice);
        let mut forms = Vec::new();
        for gold in golds {
            match gold {
                Value::Null => return Err(Ungradable::Missing),
                Value::Array(_) | Value::Object(_) => return Err(Ungradable::Nested),
                // YAML turns an unquoted yes or no into these before we see it.
                Value::Bool(true) => forms.extend(["true", "yes"].map(Form::of)),
                Value::Bool(false) => forms.extend(["false", "no"].map(Form::of)),
                Value::Number(number) if number.is_f64() && number.as_f64().map(f64::abs) >= Some(FIRST_INEXACT) => {
                    return Err(Ungradable::Rounded);
                }
                Value::Number(number) => forms.push(Form::of(&number.to_string())),
                Value::String(text) if text.trim() == "?" => return Err(Ungradable::Withheld),
                Value::String(text) => forms.push(Form::of(text)),
            }
        }
        forms.retain(|form| *form != Form::Text(String::new()));
        if forms.is_empty() { Err(Ungradable::Empty) } else { Ok(Self(forms)) }
    }

    pub fn includes(&self, answer: &str) -> bool {
        self.0.contains(&Form::of(answer))
    }
}

/// What is left of an answer once the differences that do not count are gone.
#[derive(PartialEq)]
enum Form {
    Number(Decimal),
    Text(String),
}

impl Form {
    fn of(text: &str) -> Self {
        // The full stop may be inside the quotes or outside them.
        let text = unquoted(text);
        let text = text.strip_suffix('.').map_or(text, unquoted);
        Decimal::parse(text).map_or_else(|| Self::Text(text.to_lowercase().nfc().collect()), Self::Number)
    }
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
