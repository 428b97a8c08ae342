//! One scorer with its options checked, and the way from its name to its code.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use regex::Regex;
use serde_json::Value;

use super::{
    Failure, Grade, Means, Ungradable, choice, command, contains,
    exact::Accepted,
    gaia, gold, hotpot_qa, json,
    numeric::{self, Tolerance},
    placement::Placements,
    sql,
    task_tests::Tests,
};
use crate::{
    api::{self, Program, Rule, ScorerName},
    dataset::{Files, Task},
    sandbox::Sidecar,
};

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Method {
    kind: Kind,
    extract: Option<Regex>,
    timeout: Duration,
}

enum Kind {
    Exact,
    Numeric(Tolerance),
    Choice,
    Contains,
    Regex,
    Gaia,
    HotpotQa,
    Json,
    Placement,
    Sql,
    Tests(api::Sandbox),
    Command {
        program: Program,
        /// Its last call gave a grade, so it need not be tried out.
        works: AtomicBool,
    },
    None,
}

impl Method {
    /// A problem starts with the name of the field that has it.
    pub fn new(rule: &Rule) -> Result<Self, String> {
        let name = rule.scorer.unwrap_or_default();
        refuse_idle_options(rule, name)?;
        let timeout = rule.timeout.map_or(TIMEOUT, |timeout| timeout.0);
        let kind = match name {
            ScorerName::Exact => Kind::Exact,
            ScorerName::Numeric => Kind::Numeric(
                Tolerance::new(rule.tolerance.unwrap_or(0.0), rule.relative_tolerance.unwrap_or(0.0))
                    .ok_or("tolerance and relativeTolerance must be numbers from 0 up")?,
            ),
            ScorerName::Choice => Kind::Choice,
            ScorerName::Contains => Kind::Contains,
            ScorerName::Regex => Kind::Regex,
            ScorerName::Gaia => Kind::Gaia,
            ScorerName::HotpotQa => Kind::HotpotQa,
            ScorerName::Json => Kind::Json,
            ScorerName::Placement => Kind::Placement,
            ScorerName::Sql => Kind::Sql,
            ScorerName::Tests => {
                let usual = api::Sandbox::default();
                Kind::Tests(api::Sandbox {
                    image: rule.image.clone().unwrap_or(usual.image),
                    memory: rule.memory.unwrap_or(usual.memory),
                    timeout: api::Duration(timeout),
                    ..usual
                })
            }
            ScorerName::Command => {
                let command = rule.command.clone().filter(|command| !command.is_empty());
                let command = command.ok_or("command is missing; set it to the program and its arguments")?;
                let program = Program { image: rule.image.clone(), command, env: rule.env.clone().unwrap_or_default() };
                Kind::Command { program, works: false.into() }
            }
            ScorerName::None => Kind::None,
        };
        let extract = rule.extract.as_deref().map(Regex::new).transpose();
        Ok(Self { kind, timeout, extract: extract.map_err(|error| format!("extract is not valid: {error}"))? })
    }

    pub fn sidecar(&self) -> Option<Sidecar> {
        match &self.kind {
            Kind::Tests(limits) => Some(Sidecar::Sandbox { image: limits.image.clone() }),
            Kind::Command { program, .. } => Some(Sidecar::Program(program.clone())),
            _ => None,
        }
    }

    pub fn check(&self, task: &Task) -> Result<(), Ungradable> {
        let gold = &task.gold;
        match self.kind {
            Kind::Exact | Kind::Contains => Accepted::of(gold).map(drop),
            Kind::Numeric(_) => numeric::golds(gold).map(drop),
            Kind::Choice => choice::golds(gold).map(drop),
            Kind::Regex => contains::patterns(gold).map(drop),
            Kind::Gaia | Kind::HotpotQa => gold::accepted(gold).map(drop),
            Kind::Json => json::fields(gold).map(drop),
            Kind::Placement => Placements::gradable(gold).map(drop),
            Kind::Sql => sql::gold(task).map(drop),
            Kind::Tests(_) => Tests::of(gold).map(drop),
            // The program may need no gold at all.
            Kind::Command { .. } if gold.is_null() => Ok(()),
            Kind::Command { .. } => gold::given(gold).map(drop),
            Kind::None => Ok(()),
        }
    }

    pub async fn examine(&self, task: &Task, files: &dyn Files) -> Result<(), Failure> {
        match self.kind {
            Kind::Sql => sql::examine(task, files, self.timeout).await,
            _ => Ok(self.check(task)?),
        }
    }

    pub async fn try_out(&self, task: &Task, means: Means<'_>) -> Result<(), Failure> {
        match &self.kind {
            Kind::Sql => sql::expected(task, means.files, self.timeout).await.map(drop),
            Kind::Tests(limits) => Tests::of(&task.gold)?.try_out(means.sandbox, limits).await,
            Kind::Command { program, works } if !works.load(Relaxed) => {
                command::try_out(program, self.timeout, task, means).await.inspect(|()| works.store(true, Relaxed))
            }
            _ => Ok(()),
        }
    }

    /// Whether grading `answer` finds all that `try_out` would.
    pub fn grading_tries_out(&self, answer: &str) -> bool {
        matches!(self.kind, Kind::Sql) && self.extracted(answer).is_some()
    }

    /// Whether a grade shows that `check` would pass. It is said only of a scorer whose check is slow.
    pub fn grading_checks(&self) -> bool {
        matches!(self.kind, Kind::Regex)
    }

    pub fn labels(&self, task: &Task) -> BTreeMap<String, String> {
        let placements = matches!(self.kind, Kind::Placement).then(|| Placements::read(&task.gold).ok());
        placements.flatten().map(|placements| placements.labels()).unwrap_or_default()
    }

    pub async fn grade(&self, task: &Task, answer: &str, means: Means<'_>) -> Result<Option<Grade>, Failure> {
        let Some(answer) = self.extracted(answer) else { return Ok(self.check(task).map(|()| Some(false.into()))?) };
        let gold = &task.gold;
        Ok(Some(match &self.kind {
            Kind::Exact => Accepted::of(gold)?.includes(answer).into(),
            Kind::Numeric(tolerance) => tolerance.accepts(&numeric::golds(gold)?, answer).into(),
            Kind::Choice => choice::golds(gold)?.contains(&choice::picked(answer).unwrap_or_default()).into(),
            Kind::Contains => contains::holds(&Accepted::of(gold)?, answer).into(),
            Kind::Regex => contains::patterns(gold)?.iter().any(|pattern| pattern.is_match(answer.trim())).into(),
            Kind::Gaia => official(gold)?.iter().any(|gold| gaia::matches(gold, answer)).into(),
            Kind::HotpotQa => hotpot_qa::best(&official(gold)?, answer),
            Kind::Json => json::grade(&*json::fields(gold)?, answer),
            Kind::Placement => Placements::gradable(gold)?.grade(answer),
            Kind::Sql => sql::passes(task, answer, means.files, self.timeout).await?.into(),
            Kind::Tests(limits) => Tests::of(gold)?.pass(answer, means.sandbox, limits).await?.into(),
            Kind::Command { program, works } => {
                let grade = command::grade(program, self.timeout, task, answer, means).await;
                works.store(grade.is_ok(), Relaxed);
                grade?
            }
            Kind::None => return Ok(None),
        }))
    }

    fn extracted<'a>(&self, answer: &'a str) -> Option<&'a str> {
        let Some(extract) = &self.extract else { return Some(answer) };
        let found = extract.captures_iter(answer).last()?;
        Some(found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).as_str())
    }
}

/// An option that would do nothing most likely means that the wrong scorer is grading.
fn refuse_idle_options(rule: &Rule, name: ScorerName) -> Result<(), String> {
    use ScorerName::{Command, Numeric, Sql, Tests};
    let options: [(_, _, &[_]); 7] = [
        ("tolerance", rule.tolerance.is_some(), &[Numeric]),
        ("relativeTolerance", rule.relative_tolerance.is_some(), &[Numeric]),
        ("timeout", rule.timeout.is_some(), &[Sql, Tests, Command]),
        ("image", rule.image.is_some(), &[Tests, Command]),
        ("memory", rule.memory.is_some(), &[Tests]),
        ("command", rule.command.is_some(), &[Command]),
        ("env", rule.env.is_some(), &[Command]),
    ];
    match options.iter().find(|(_, is_set, scorers)| *is_set && !scorers.contains(&name)) {
        Some((option, _, scorers)) => {
            let scorers: Vec<_> = scorers.iter().map(ToString::to_string).collect();
            Err(format!("{option} is no option of {name}; remove it, or set the scorer to {}", scorers.join(" or ")))
        }
        None if name == ScorerName::None && rule.extract.is_some() => Err("extract needs a scorer; remove it".into()),
        None => Ok(()),
    }
}

/// The official scorers take any text as gold, so these do. It is `check` that keeps a blank one out of a batch.
fn official(gold: &Value) -> Result<Vec<Cow<'_, str>>, Ungradable> {
    gold.as_str().map_or_else(|| gold::accepted(gold), |text| Ok(vec![text.into()]))
}
