//! Finds, before anything is spent, which tasks are selected and which of those cannot be graded.

mod censuses;
mod selection;
mod shortlist;

use std::collections::BTreeMap;

use anyhow::Result;
use futures::{Stream, TryStreamExt};

pub use self::censuses::Censuses;
use self::{
    censuses::Inputs,
    selection::Selection,
    shortlist::{Candidate, Shortlist},
};
use super::{Hold, check_templates};
use crate::{
    api::{Block, BlockReason, EvalBatchSpec, EvalTeamSpec, Exclusion, Scoring},
    dataset::{Files, Task},
    scoring::{Scorer, Ungradable},
    store::{Census, Family},
};

/// The most families that a message lists.
const LISTED: usize = 5;
/// Keeps status small.
const EXCLUSIONS_SHOWN: usize = 20;
const UNREADABLE: &str = "an unreadable attachment";

#[derive(Clone, Default)]
pub struct Preflight {
    /// Of the tasks that will run, in order.
    pub positions: Vec<i32>,
    /// The labels that the scorer gives some of them.
    pub derived: BTreeMap<i32, BTreeMap<String, String>>,
    pub census: Census,
}

/// `tasks` gives the dataset afresh each time, since it may not fit in memory.
pub async fn preflight<S: Stream<Item = Result<(i32, Task)>> + Unpin>(
    spec: &EvalBatchSpec,
    scoring: &Scoring,
    team: &EvalTeamSpec,
    dataset_version: &str,
    tasks: impl Fn() -> S,
    files: &dyn Files,
    censuses: Option<&Censuses>,
) -> Result<Preflight, Hold> {
    let scorer =
        Scorer::new(scoring, &Default::default()).map_err(|problem| BlockReason::BatchInvalid.because(problem))?;
    let take = take_census(tasks(), Selection::new(&spec.select, scoring), spec.select.limit, &scorer, files);
    let found = match censuses {
        Some(censuses) => {
            let (select, scoring) = (spec.select.clone(), scoring.clone());
            censuses.get_or_take(Inputs { dataset_version: dataset_version.into(), select, scoring }, take).await?
        }
        None => take.await?,
    };
    check_templates((&spec.team, team), tasks(), &found.positions).await?;
    Ok(found)
}

/// The selection does not depend on what can be graded, so two scorers are given the same tasks.
async fn take_census(
    mut tasks: impl Stream<Item = Result<(i32, Task)>> + Unpin,
    mut selection: Selection<'_>,
    limit: Option<u32>,
    scorer: &Scorer,
    files: &dyn Files,
) -> Result<Preflight, Hold> {
    let mut shortlist = Shortlist::new(limit, scorer, files);
    while let Some((position, task)) = tasks.try_next().await? {
        let derived = scorer.labels(&task);
        if selection.admits(&task, &derived) {
            shortlist.add(Candidate { rank: selection.rank(&task), position, derived }, task).await?;
        }
    }
    let found = shortlist.finish().await?;
    selection.finish(!found.census.is_empty()).map_err(|problem| BlockReason::DatasetInvalid.because(problem))?;
    Ok(found)
}

/// The largest groups of ungradable tasks.
pub fn exclusions(census: &Census) -> Vec<Exclusion> {
    let groups = census.iter().flat_map(|(name, family)| {
        family.ungradable.iter().map(move |(reason, &tasks)| Exclusion {
            family: format!("{name:.253}"),
            reason: reason.clone(),
            tasks,
        })
    });
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.tasks));
    groups.truncate(EXCLUSIONS_SHOWN);
    groups
}

/// If the whole selection loses more than `max_excluded`, so does one of its families.
pub fn check_exclusions(census: &Census, max_excluded: f64) -> Result<(), Block> {
    let nothing_left = census.values().all(|family| family.excluded() == family.selected);
    let too_many = |family: &Family| nothing_left || family.excluded() as f64 / family.selected as f64 > max_excluded;
    let losses: Vec<_> = census.iter().filter(|(_, family)| too_many(family)).take(LISTED).map(describe).collect();
    if losses.is_empty() {
        return Ok(());
    }
    let way_out = if nothing_left { "" } else { ", or raise scoring.maxExcluded to run without them" };
    let any_has =
        |reason: &str| census.values().any(|family| too_many(family) && family.ungradable.contains_key(reason));
    let remedy = if any_has(UNREADABLE) {
        "Put their files beside the dataset's (`evalyard check` lists them)"
    } else if any_has(&Ungradable::Missing.to_string()) {
        "Name the column that holds the answer in dataset.fields.answer, or set scoring.scorer to None"
    } else if any_has(&Ungradable::Withheld.to_string()) || any_has(&Ungradable::Empty.to_string()) {
        "Mend their answers, or set scoring.scorer to None if the split withholds them"
    } else {
        "Mend their answers, or choose a scorer that can grade them"
    };
    Err(BlockReason::TooManyExcluded.because(format!("{}. {remedy}{way_out}.", losses.join("; "))))
}

fn describe((name, family): (&String, &Family)) -> String {
    let reasons: Vec<_> = family.ungradable.iter().map(|(reason, tasks)| format!("{tasks} with {reason}")).collect();
    let of_family = if name.is_empty() { String::new() } else { format!(" of family {name:?}") };
    format!("{} of {} tasks{of_family} cannot be graded ({})", family.excluded(), family.selected, reasons.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn census(families: &[(&str, u64, u64)]) -> Census {
        let family = |selected, lost| Family { selected, ungradable: [("a nested answer".into(), lost)].into() };
        families.iter().map(|&(name, selected, lost)| (name.into(), family(selected, lost))).collect()
    }

    #[test]
    fn a_small_family_that_is_lost_blocks_a_large_batch() {
        let block = check_exclusions(&census(&[("find", 2000, 0), ("restore", 30, 30)]), 0.1).unwrap_err();
        assert!(block.message.starts_with("30 of 30 tasks of family \"restore\" cannot be graded (30 with a nested"));
    }

    #[test]
    fn losing_exactly_the_allowed_share_is_allowed() {
        assert!(check_exclusions(&census(&[("", 30, 3)]), 0.1).is_ok());
        assert!(check_exclusions(&census(&[("", 30, 4)]), 0.1).is_err());
    }

    #[test]
    fn no_setting_lets_a_batch_run_with_no_task() {
        assert!(check_exclusions(&census(&[("", 3, 3)]), 1.0).is_err());
    }
}
