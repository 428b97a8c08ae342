//! The flags with which `score` and `rescore` choose a scorer.

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use strum::VariantNames;

use crate::{
    api::{Duration, Rule, ScorerName, Scoring, Size},
    sandbox::Sandbox,
    scoring::Scorer,
};

#[derive(clap::Args)]
#[command(next_help_heading = "The scorer")]
pub struct ScorerOptions {
    /// Exact, Numeric, Choice, Contains, Regex, Gaia, HotpotQa, Json, Sql, Tests, Command or Placement
    #[arg(long, value_parser = scorer_name)]
    scorer: ScorerName,

    /// Grade only the last match of this in each answer, or that match's first group
    #[arg(long, value_name = "REGEX")]
    extract: Option<String>,

    /// Numeric: how far an answer may be from the gold
    #[arg(long)]
    tolerance: Option<f64>,

    /// Numeric: the same as a share of the gold
    #[arg(long, value_name = "SHARE")]
    relative_tolerance: Option<f64>,

    /// Sql, Tests and Command: the most time for one answer [default: 30s]
    #[arg(long, value_parser = as_in_a_manifest::<Duration>)]
    timeout: Option<Duration>,

    /// Tests: the most memory for one answer [default: 1Gi]
    #[arg(long, value_parser = as_in_a_manifest::<Size>)]
    memory: Option<Size>,

    /// Command: the program and its arguments, such as 'python3 grade.py'
    #[arg(long)]
    command: Option<String>,
}

impl ScorerOptions {
    pub fn build(self, sandbox: &Sandbox) -> Result<(Scoring, Scorer)> {
        let Self { scorer, extract, tolerance, relative_tolerance, timeout, memory, command } = self;
        let command = command.map(|line| shlex::split(&line).context("--command has a quote that is not closed"));
        let rule = Rule {
            scorer: Some(scorer),
            extract,
            tolerance,
            relative_tolerance,
            timeout,
            memory,
            command: command.transpose()?,
            ..Rule::default()
        };
        let scoring = Scoring { rule, ..Scoring::default() };
        ensure!(scoring.is_scored(), "the scorer None grades nothing; choose another");
        let scorer = Scorer::new(&scoring, sandbox).map_err(|problem| anyhow!(problem))?;
        Ok((scoring, scorer))
    }
}

/// How many answers to grade at once. More would only share the cores, and so run into time limits.
pub fn width() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}

fn scorer_name(text: &str) -> Result<ScorerName, String> {
    let names: Vec<_> = ScorerName::VARIANTS.iter().copied().filter(|name| *name != "None").collect();
    text.parse().map_err(|_| format!("the scorers are {}", names.join(", ")))
}

fn as_in_a_manifest<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}
