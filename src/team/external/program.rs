//! An agent that is started for each run: the task on its standard input, the reply on its standard output.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Exit;
use crate::{
    api::Program,
    model::Fault,
    sandbox::{self, FILES_VARIABLE, File, Output, Sandbox, Workspace},
};

const EVENTS_VARIABLE: &str = "EVALYARD_EVENTS";
const MAX_REPLY_BYTES: usize = 4 << 20;

/// Dropping the future that this gives kills the program.
pub async fn start(
    sandbox: &Sandbox,
    program: &Program,
    mut task: Value,
    files: Vec<File>,
    mut variables: BTreeMap<String, String>,
) -> Result<(Workspace, impl Future<Output = Result<Exit, Fault>> + use<>), Fault> {
    let workspace = sandbox.workspace(program, &files).await.map_err(fault)?;
    let [folder, journal] = [workspace.files(), workspace.journal()].map(|path| path.display().to_string());
    task["attachments"] = files.iter().map(|file| format!("{folder}/{}", file.name)).collect();
    task["events"] = json!(journal);
    variables.insert(EVENTS_VARIABLE.into(), journal);
    variables.extend((!files.is_empty()).then(|| (FILES_VARIABLE.into(), folder)));

    let process = sandbox.start_with(program, variables, &[]).await.map_err(fault)?;
    Ok((workspace, async move {
        let finished = process.finish(format!("{task}\n").as_bytes(), MAX_REPLY_BYTES).await;
        let Output { ending, stdout, stderr, .. } = finished.map_err(fault)?;
        Ok(if ending.is_success() {
            Exit::Replied { text: stdout, events: Vec::new() }
        } else {
            Exit::Failed(format!("the program {ending}\n{stderr}").trim_end().to_owned())
        })
    }))
}

pub fn fault(error: sandbox::Error) -> Fault {
    match error {
        sandbox::Error::Unavailable(cause) => Fault::ToolUnavailable(format!("spec.external: {cause}")),
        sandbox::Error::Failed(cause) => Fault::Crash(format!("spec.external: {cause}")),
    }
}
