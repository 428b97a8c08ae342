//! One scorer with its options checked, and the way from its name to its code.

use std::{borrow::Cow, collections::BTreeMap};

use regex::Regex;
use serde_json::Value;

use super::{
    Grade, Ungradable, choice, contains, exact::Accepted, gaia, gold, hotpot_qa, json, numeric, numeric::Tolerance,
    placement::Placements,
};
use crate::{
    api::{Rule, ScorerName},
    dataset::Task,
};

pub struct Method {
    name: ScorerName,
    extract: Option<Regex>,
    tolerance: Tolerance,
}

impl Method {
    /// A problem starts with the name of the field that has it.
    pub fn new(rule: &Rule) -> Result<Self, String> {
        let name = rule.scorer.unwrap_or_default();
        let extract = rule.extract.as_deref().map(Regex::new).transpose();
        Ok(Self {
            name,
            extract: extract.map_err(|error| format!("extract is not a regular expression: {error}"))?,
            tolerance: Tolerance::new(rule.tolerance.unwrap_or(0.0), rule.relative_tolerance.unwrap_or(0.0))
                .ok_or("tolerance and relativeTolerance must be numbers from 0 up")?,
        })
    }

    pub fn check(&self, task: &Task) -> Result<(), Ungradable> {
        let gold = &task.gold;
        match self.name {
            ScorerName::Exact | ScorerName::Contains => Accepted::of(gold).map(drop),
            ScorerName::Numeric => numeric::golds(gold).map(drop),
            ScorerName::Choice => choice::golds(gold).map(drop),
            ScorerName::Regex => contains::patterns(gold).map(drop),
            ScorerName::Gaia | ScorerName::HotpotQa => gold::accepted(gold).map(drop),
            ScorerName::Json => json::fields(gold).map(drop),
            ScorerName::Placement => Placements::gradable(gold).map(drop),
            ScorerName::Sql | ScorerName::Tests | ScorerName::Command => gold::given(gold).map(drop),
            ScorerName::None => Ok(()),
        }
    }

    pub fn labels(&self, task: &Task) -> BTreeMap<String, String> {
        let placements = (self.name == ScorerName::Placement).then(|| Placements::read(&task.gold).ok());
        placements.flatten().map(|placements| placements.labels()).unwrap_or_default()
    }

    pub fn grade(&self, task: &Task, answer: &str) -> Result<Option<Grade>, Ungradable> {
        let Some(answer) = self.extracted(answer) else { return self.check(task).map(|()| Some(false.into())) };
        let gold = &task.gold;
        Ok(Some(match self.name {
            ScorerName::Exact => Accepted::of(gold)?.includes(answer).into(),
            ScorerName::Numeric => self.tolerance.accepts(&numeric::golds(gold)?, answer).into(),
            ScorerName::Choice => {
                let golds = choice::golds(gold)?;
                choice::picked(answer).is_some_and(|picked| golds.contains(&picked)).into()
            }
            ScorerName::Contains => contains::holds(&Accepted::of(gold)?, answer).into(),
            ScorerName::Regex => contains::patterns(gold)?.iter().any(|pattern| pattern.is_match(answer)).into(),
            ScorerName::Gaia => official(gold)?.iter().any(|gold| gaia::matches(gold, answer)).into(),
            ScorerName::HotpotQa => {
                let grades = official(gold)?.into_iter().map(|gold| hotpot_qa::grade(&gold, answer));
                grades.fold(false.into(), |best: Grade, grade| Grade {
                    success: best.success || grade.success,
                    score: best.score.max(grade.score),
                })
            }
            ScorerName::Json => json::grade(&*json::fields(gold)?, answer),
            ScorerName::Placement => Placements::gradable(gold)?.grade(answer),
            ScorerName::None => return Ok(None),
            _ => return Err(Ungradable::Not("one that this scorer grades")),
        }))
    }

    fn extracted<'a>(&self, answer: &'a str) -> Option<&'a str> {
        let Some(extract) = &self.extract else { return Some(answer) };
        let found = extract.captures_iter(answer).last()?;
        Some(found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).as_str())
    }
}

/// The official scorers take any text as gold, so these do. It is `check` that keeps a blank one out of a batch.
fn official(gold: &Value) -> Result<Vec<Cow<'_, str>>, Ungradable> {
    gold.as_str().map_or_else(|| gold::accepted(gold), |text| Ok(vec![text.into()]))
}
