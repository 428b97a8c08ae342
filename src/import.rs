//! Brings in results that were made elsewhere. A source is only read, and each batch arrives whole or not at all.

mod batch;
mod columns;
mod database;
mod export;
mod files;
mod inspect;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, bail};
use jiff::tz::TimeZone;
use regex::Regex;
use serde::Serialize;

use crate::store::{BatchKey, Fingerprint, Rates, Store};

pub struct Importer<'a> {
    pub store: &'a Store,
    pub namespace: &'a str,
    /// Goes before each batch id.
    pub prefix: &'a str,
    /// Empty for all.
    pub only: &'a [Pattern],
    pub exclude: &'a [Pattern],
    /// Of the timestamps that name none.
    pub time_zone: TimeZone,
    /// The Inspect scorer that decides success.
    pub scorer: Option<&'a str>,
}

/// `*` stands for any text and `?` for one character.
#[derive(Clone)]
pub struct Pattern {
    text: String,
    regex: Regex,
}

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let regex = regex::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
        Ok(Self { text: text.into(), regex: Regex::new(&format!("(?s)^{regex}$"))? })
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub batches: Vec<Arrived>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arrived {
    pub batch_id: String,
    /// False if it was there already.
    pub new: bool,
    #[serde(flatten)]
    pub rates: Rates,
    /// What was changed or assumed on the way in.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub what: String,
    pub why: String,
    /// It was wanted, and could not be imported.
    pub failed: bool,
}

/// A batch that is in the store now.
struct Stored {
    key: BatchKey,
    new: bool,
    notes: Vec<String>,
}

/// How often each thing was changed or assumed in a batch.
#[derive(Default)]
struct Notes(BTreeMap<String, u64>);

impl Notes {
    fn count(&mut self, what: impl Into<String>) {
        *self.0.entry(what.into()).or_default() += 1;
    }

    fn lines(self) -> Vec<String> {
        self.0.into_iter().map(|(what, count)| format!("{what}: {count}")).collect()
    }
}

impl Report {
    fn skip(&mut self, what: impl ToString, why: impl Into<String>) {
        self.left_out.push(LeftOut { what: what.to_string(), why: why.into(), failed: false });
    }

    fn fail(&mut self, what: impl ToString, error: &anyhow::Error) {
        self.left_out.push(LeftOut { what: what.to_string(), why: format!("{error:#}"), failed: true });
    }
}

impl Importer<'_> {
    /// `source` is the URL of a database, a file, or a folder of files. One that fails does not stop the others.
    pub async fn import(&self, source: &str, report: &mut Report) {
        if !source.contains("://") {
            return files::import(self, Path::new(source), report).await;
        }
        if let Err(error) = database::import(self, source, report).await {
            // The URL may hold a password.
            report.fail("the source database", &error);
        }
    }

    /// The id that a batch of the source gets here, unless it is to be left out.
    fn admit(&self, batch_id: &str, report: &mut Report) -> Option<String> {
        if let Some(pattern) = self.exclude.iter().find(|pattern| pattern.regex.is_match(batch_id)) {
            report.skip(batch_id, format!("it matches --exclude {}", pattern.text));
        } else if !self.only.is_empty() && !self.only.iter().any(|pattern| pattern.regex.is_match(batch_id)) {
            report.skip(batch_id, "it matches no --only");
        } else {
            return Some(format!("{}{batch_id}", self.prefix));
        }
        None
    }

    async fn record(&self, batch_id: String, Stored { key, new, notes }: Stored, report: &mut Report) -> Result<()> {
        let rates = Rates::from(&self.store.summarise(key).await?);
        report.batches.push(Arrived { batch_id, new, rates, notes });
        Ok(())
    }
}

/// Nothing stored is ever replaced, so a batch whose id is taken must be the one that took it.
fn already_there((key, stored): (BatchKey, Fingerprint), arriving: &Fingerprint) -> Result<Stored> {
    if stored == *arriving {
        return Ok(Stored { key, new: false, notes: Vec::new() });
    }
    let [stored, arriving] = [&stored, arriving].map(|Fingerprint { created_at, runs, completed, passed }| {
        format!("from {created_at}, with {runs} runs, {completed} completed and {passed} passed")
    });
    bail!(
        "another batch has its id ({stored}; this one is {arriving}). Keep both with --prefix, or delete the stored \
         one with `prune`"
    )
}
