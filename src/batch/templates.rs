//! Finds, before anything is spent, a task for which a prompt cannot be filled in.

use std::{collections::HashSet, sync::Arc};

use futures::{Stream, TryStreamExt};

use super::Hold;
use crate::{
    api::{BlockReason, EvalTeamSpec},
    dataset::{MemoryFiles, Task},
    team::{Assignment, InvalidTeam, Prompts},
};

/// The start of a text is enough to show that it is there, however often a template repeats it.
const TRIED_BYTES: usize = 256;

/// Tries the tasks at `positions`. A team with no template reads none.
pub async fn check_templates(
    (name, team): (&str, &EvalTeamSpec),
    mut tasks: impl Stream<Item = anyhow::Result<(i32, Task)>> + Unpin,
    positions: &[i32],
) -> Result<(), Hold> {
    let refuse = |problem: InvalidTeam| BlockReason::TeamInvalid.because(format!("team {name}: {problem}"));
    let prompts = Prompts::new(team).map_err(refuse)?;
    if !prompts.depend_on_the_task() {
        return Ok(());
    }
    let (positions, no_files) = (HashSet::<_>::from_iter(positions), Arc::new(MemoryFiles::default()));
    while let Some((position, mut task)) = tasks.try_next().await? {
        if positions.contains(&position) {
            for text in task.labels.values_mut().chain([&mut task.question]) {
                text.truncate(text.floor_char_boundary(TRIED_BYTES));
            }
            prompts.check(&Assignment::new(&task, 1, no_files.clone())).map_err(refuse)?;
        }
    }
    Ok(())
}
