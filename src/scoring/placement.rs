//! The `Placement` scorer, for answers that say where things are, or from where to where they go.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Grade, Ungradable, exact, gold, reply};

const SHAPE: Ungradable = Ungradable::Not("a list of spots, or of {from, to}");

/// What stands in a field that nobody filled in.
const UNLABELLED: [&str; 7] = ["", "?", "unlabeled", "unlabelled", "unknown", "none", "null"];

/// The gold: each item is one spot, or the two ends of a move.
pub struct Placements(Vec<Vec<Spot>>);

struct Spot {
    room: Option<String>,
    place: Option<String>,
    hidden: bool,
    on_floor: bool,
}

impl Placements {
    /// Unlabelled spots are kept, so that they can be counted.
    pub fn read(gold: &Value) -> Result<Self, Ungradable> {
        let gold = gold::nested(gold)?;
        let item = |item| ends(item).into_iter().map(Spot::read).collect();
        let items: Vec<Vec<_>> = gold.as_array().ok_or(SHAPE)?.iter().map(item).collect::<Result<_, _>>()?;
        if items.is_empty() { Err(Ungradable::Empty) } else { Ok(Self(items)) }
    }

    pub fn gradable(gold: &Value) -> Result<Self, Ungradable> {
        let placements = Self::read(gold)?;
        if placements.count(Spot::is_unlabelled) > 0 { Err(Ungradable::UnlabelledSpot) } else { Ok(placements) }
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        let hidden = self.count(|spot| spot.hidden);
        let concealment = match hidden {
            0 => "visible",
            _ if hidden == self.count(|_| true) => "hidden",
            _ => "mixed",
        };
        let labels = [
            ("concealment", concealment.to_owned()),
            ("n_hidden", hidden.to_string()),
            ("n_floor", self.count(|spot| spot.on_floor).to_string()),
            ("n_unlabeled", self.count(Spot::is_unlabelled).to_string()),
        ];
        labels.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    pub fn grade(&self, answer: &str) -> Grade {
        let has_guesses = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
        let Some(Value::Array(guesses)) = reply::json(answer, has_guesses) else { return false.into() };
        let guess = |end: &Value| (name(&end["room"]), name(&end["place"]));
        let guesses: Vec<Vec<_>> = guesses.iter().map(|item| ends(item).into_iter().map(guess).collect()).collect();
        let truth = |spot: &Spot| (spot.room.clone(), spot.place.clone());
        let truths: Vec<Vec<_>> = self.0.iter().map(|item| item.iter().map(truth).collect()).collect();
        let score = super::f1(&truths, &guesses);
        Grade { success: score == 1.0, score }
    }

    fn count(&self, counts: impl Fn(&Spot) -> bool) -> usize {
        self.0.iter().flatten().filter(|spot| counts(spot)).count()
    }
}

impl Spot {
    fn read(spot: &Value) -> Result<Self, Ungradable> {
        if !spot.is_object() {
            return Err(SHAPE);
        }
        let on_floor = match name(&spot["on_floor"]).as_deref() {
            Some("true" | "yes" | "1") => true,
            Some("false" | "no" | "0") | None => false,
            Some(_) => return Err(Ungradable::Not("a list of spots whose on_floor is true or false")),
        };
        let hidden = matches!(name(&spot["concealment"]).as_deref(), Some("hidden" | "true"));
        let label = |field: &str| name(&spot[field]).filter(|name| !UNLABELLED.contains(&name.as_str()));
        let place = match label("fixture") {
            _ if on_floor => Some("floor".into()),
            Some(fixture) if hidden => Some(fixture),
            _ => label("surface"),
        };
        Ok(Self { room: label("room"), place, hidden, on_floor })
    }

    fn is_unlabelled(&self) -> bool {
        self.room.is_none() || self.place.is_none()
    }
}

fn ends(item: &Value) -> Vec<&Value> {
    if item.get("from").or(item.get("to")).is_some() { vec![&item["from"], &item["to"]] } else { vec![item] }
}

/// `Living_Room` and `living room` are one name.
fn name(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => exact::folded(text),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    let words = text.split(|c: char| c.is_whitespace() || "_-".contains(c)).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty())
}
