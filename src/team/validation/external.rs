//! Refuses an External team that names no agent, or has settings that only built-in agents obey.

use crate::{
    api::{EvalTeamSpec, External},
    team::external::GATEWAY_VARIABLES,
};

pub fn check(spec: &EvalTeamSpec) -> Result<(), String> {
    let external = spec.external.as_ref().ok_or("spec.external is missing; give the agent's command, or its url")?;
    let termination = &spec.termination;
    let unused = [
        ("agents", !spec.agents.is_empty()),
        ("tools", !spec.tools.is_empty()),
        ("selector", spec.selector.is_some()),
        ("graph", spec.graph.is_some()),
        ("sandbox", spec.sandbox != Default::default()),
        ("preamble", spec.preamble.is_some() || spec.preamble_config_map_ref.is_some()),
        ("model.systemRole", spec.model.as_ref().is_some_and(|model| !model.system_role)),
        ("answer.from", !spec.answer.from.is_empty()),
        ("termination.approveText", termination.approve_text.is_some()),
        ("termination.approveBy", !termination.approve_by.is_empty()),
        ("termination.stopAfter", !termination.stop_after.is_empty()),
        ("termination.handoffTo", !termination.handoff_to.is_empty()),
        ("termination.finishOnAnswer", !termination.finish_on_answer),
    ];
    match unused.iter().find(|(_, is_set)| *is_set) {
        Some((field, _)) => Err(format!("spec.{field} would do nothing in an External team; remove it")),
        None => agent(external).map_err(|problem| format!("spec.external{problem}")),
    }
}

fn agent(external: &External) -> Result<(), String> {
    let is_ours = |name: &str| GATEWAY_VARIABLES.iter().any(|(ours, _)| *ours == name);
    if let Some(variable) = external.env.iter().find(|variable| is_ours(&variable.name)) {
        return Err(format!(".env: Evalyard sets {}; give the model's address and key in spec.model", variable.name));
    }
    Err(match (external.command.is_empty(), external.url.is_some()) {
        (true, false) | (false, true) => ": set either command or url",
        (true, true) if external.image.is_some() || !external.env.is_empty() => {
            ": image and env would do nothing for a service; remove them"
        }
        (false, false) if external.api_key_secret_ref.is_some() => {
            ".apiKeySecretRef would do nothing for a program; give it keys in env, and the model's in spec.model"
        }
        _ => return Ok(()),
    }
    .into())
}
