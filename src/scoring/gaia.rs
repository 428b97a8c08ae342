//! The scorer of the GAIA leaderboard, with all its quirks: the gold decides whether it is a number, a list or text.

use super::python;

const SEPARATORS: [char; 2] = [',', ';'];

pub fn matches(gold: &str, answer: &str) -> bool {
    if let Some(gold) = python::float(gold) {
        return number(answer) == gold;
    }
    if !gold.contains(SEPARATORS) {
        let letters = |text| squeezed(text).replace(|c: char| c.is_ascii_punctuation(), "");
        return letters(gold) == letters(answer);
    }
    let (golds, answers) = (gold.split(SEPARATORS), answer.split(SEPARATORS));
    golds.clone().count() == answers.clone().count()
        && golds.zip(answers).all(|(gold, answer)| match python::float(gold) {
            Some(gold) => number(answer) == gold,
            None => squeezed(gold) == squeezed(answer),
        })
}

fn number(answer: &str) -> f64 {
    python::float(&answer.replace(['$', '%', ','], "")).unwrap_or(f64::INFINITY)
}

fn squeezed(text: &str) -> String {
    text.replace(python::is_space, "").to_lowercase()
}
