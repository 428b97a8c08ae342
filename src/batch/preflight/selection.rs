//! Applies `select`, and notices when it or `scoring.families` names something that the dataset lacks.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::{
    api::{Scoring, Select},
    dataset::{Task, same_name},
};

/// The most names that a message lists.
const LISTED: usize = 10;

pub struct Selection<'a> {
    select: &'a Select,
    /// Each with whether a task has had it.
    ids: BTreeMap<&'a str, bool>,
    families: BTreeMap<&'a str, bool>,
    families_with_a_rule: BTreeMap<&'a str, bool>,
    /// Some of the dataset's families, and of its labels, to show when the selection misses them.
    families_found: BTreeSet<String>,
    labels_found: BTreeSet<String>,
    values_found: BTreeSet<String>,
}

impl<'a> Selection<'a> {
    pub fn new(select: &'a Select, scoring: &'a Scoring) -> Self {
        let unseen =
            |names: &'a Option<Vec<String>>| names.iter().flatten().map(|name| (name.as_str(), false)).collect();
        Self {
            select,
            ids: unseen(&select.ids),
            families: unseen(&select.families),
            families_with_a_rule: scoring.families.keys().map(|name| (name.as_str(), false)).collect(),
            families_found: BTreeSet::new(),
            labels_found: BTreeSet::new(),
            values_found: BTreeSet::new(),
        }
    }

    /// Whether the task meets every condition but `limit`. `derived` are the labels that its scorer adds.
    pub fn admits(&mut self, task: &Task, derived: &BTreeMap<String, String>) -> bool {
        fn listed(wanted: &mut BTreeMap<&str, bool>, name: Option<&str>) -> bool {
            let found = wanted.get_mut(name.unwrap_or_default()).map(|seen| *seen = true);
            found.is_some() || wanted.is_empty()
        }
        let mut admitted = listed(&mut self.ids, Some(&task.id)) & listed(&mut self.families, task.family.as_deref());
        listed(&mut self.families_with_a_rule, task.family.as_deref());
        task.family.iter().for_each(|family| remember(&mut self.families_found, || family.clone()));
        for (wanted, value) in &self.select.labels {
            let mut labels = derived.iter().chain(&task.labels);
            labels.clone().for_each(|(name, _)| remember(&mut self.labels_found, || name.clone()));
            let found = labels.find(|(name, _)| same_name(name, wanted)).map(|(_, found)| found);
            found.iter().for_each(|found| remember(&mut self.values_found, || format!("{wanted}={found:.40}")));
            admitted &= found == Some(value);
        }
        admitted && self.select.requires_web.is_none_or(|wanted| wanted == task.requires_web.unwrap_or(false))
    }

    /// `limit` keeps the tasks of the lowest ranks. Without a seed they tie, and their position decides.
    pub fn rank(&self, task: &Task) -> [u8; 16] {
        let mut rank = [0; 16];
        if let Some(seed) = self.select.seed {
            rank.copy_from_slice(&Sha256::digest(format!("{seed}:{}", task.id))[..16]);
        }
        rank
    }

    /// A misspelt name would otherwise shrink the batch, or leave a family to the wrong scorer, in silence.
    pub fn finish(self, selected: bool) -> Result<(), String> {
        fn missed<'a>(wanted: &BTreeMap<&'a str, bool>) -> Vec<&'a str> {
            wanted.iter().filter(|(_, seen)| !**seen).map(|(name, _)| *name).take(LISTED).collect()
        }
        let no_family = |families: &[&str], field: &str| {
            format!("no task is of the family {families:?} (found: {:?}); mend {field}", self.families_found)
        };
        match [&self.ids, &self.families, &self.families_with_a_rule].map(missed) {
            [ids, ..] if !ids.is_empty() => Err(format!("no task has the id {ids:?}; mend select.ids")),
            [_, families, _] if !families.is_empty() => Err(no_family(&families, "select.families")),
            [.., ruled] if !ruled.is_empty() => Err(no_family(&ruled, "scoring.families, or dataset.fields.family")),
            _ if selected => Ok(()),
            _ if self.select.labels.is_empty() => Err("no task meets every condition of select; loosen it".into()),
            _ => Err(format!(
                "no task meets every condition of select (the labels include {:?}, and their values {:?}); mend select.labels",
                self.labels_found, self.values_found
            )),
        }
    }
}

fn remember(found: &mut BTreeSet<String>, name: impl FnOnce() -> String) {
    if found.len() < LISTED {
        found.insert(name());
    }
}
