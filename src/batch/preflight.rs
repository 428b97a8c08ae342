//! Finds, before anything is spent, the tasks that cannot be graded.

use anyhow::Result;
use futures::{Stream, TryStreamExt};

use crate::{
    api::{Block, BlockReason},
    dataset::Task,
    scoring::Scorer,
    store::{Census, Family},
};

/// The most families that a message lists.
const LISTED: usize = 5;

/// The positions of the gradable tasks, and a count of all by family.
pub async fn take_census(
    mut tasks: impl Stream<Item = Result<(i32, Task)>> + Unpin,
    scorer: &Scorer,
) -> Result<(Vec<i32>, Census)> {
    let (mut gradable, mut census) = (Vec::new(), Census::new());
    while let Some((position, task)) = tasks.try_next().await? {
        let checked = scorer.check(&task);
        let family = census.entry(task.family.unwrap_or_default()).or_default();
        family.selected += 1;
        match checked {
            Ok(()) => gradable.push(position),
            Err(reason) => *family.ungradable.entry(reason.to_string()).or_default() += 1,
        }
    }
    Ok((gradable, census))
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
    Err(BlockReason::TooManyExcluded.because(format!(
        "{}. Mend their answers, or choose a scorer that can grade them{way_out}.",
        losses.join("; ")
    )))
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
