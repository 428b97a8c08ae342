//! Refuses tools that could not work, before anything is spent.

use super::{BUILT_IN, endpoint, fetch_url, http_tool, web_search};
use crate::api::{self, EvalTeamSpec};

/// The message starts with the path of the field.
pub fn check(team: &EvalTeamSpec) -> Result<(), String> {
    for (index, entry) in team.tools.iter().enumerate() {
        check_entry(entry).map_err(|problem| format!("spec.tools[{index}] ({}): {problem}", entry.name))?;
    }
    if team.used_tools().any(|tool| tool.name == web_search::TOOL.name && tool.search.is_none()) {
        return Err("spec.tools: web_search needs a server; add {name: web_search, search: {provider: SearXNG, \
                    endpoint: {url: http://searxng:8080}}}"
            .into());
    }
    Ok(())
}

/// The tools that an agent may list.
pub fn known(team: &EvalTeamSpec) -> Vec<&str> {
    let own = team.tools.iter().filter(|entry| !entry.kinds().is_empty()).map(|entry| entry.name.as_str());
    BUILT_IN.iter().map(|tool| tool.name).chain(own).collect()
}

/// Whether every provider takes it in a function's name.
pub fn fits_a_tool_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn check_entry(entry: &api::Tool) -> Result<(), String> {
    check_kind(entry)?;
    if let Some(settings) = entry.endpoint() {
        endpoint::check(settings)?;
    }
    if let Some(settings) = &entry.fetch {
        fetch_url::guard::Guard::new(settings)?;
    }
    if let Some(settings) = &entry.http {
        http_tool::check(settings, entry.parameters.as_ref()).map_err(|problem| format!("http.{problem}"))?;
    }
    match &entry.mcp {
        Some(mcp) if mcp.endpoint.is_some() == mcp.program.is_some() => {
            Err("mcp needs either endpoint, for streamable HTTP, or program, for stdio".into())
        }
        _ => Ok(()),
    }
}

fn check_kind(entry: &api::Tool) -> Result<(), String> {
    let built_in = BUILT_IN.iter().any(|tool| tool.name == entry.name);
    let is_object = |schema: &serde_json::Map<_, _>| schema.get("type").is_some_and(|kind| kind == "object");
    let problem = match entry.kinds()[..] {
        _ if !entry.name.chars().all(fits_a_tool_name) => "a name may have only letters, digits, _ and -",
        _ if entry.search.is_some() && entry.name != web_search::TOOL.name => "only web_search takes search; remove it",
        _ if entry.fetch.is_some() && entry.name != fetch_url::TOOL.name => "only fetch_url takes fetch; remove it",
        [] if built_in && entry.parameters.is_some() => "a built-in tool has its own parameters; remove them",
        [] => return Ok(()),
        [first, second, ..] => return Err(format!("it has both {first} and {second}; keep one")),
        _ if built_in => "a built-in tool has this name; choose another",
        ["mcp"] if entry.description.is_some() || entry.parameters.is_some() => {
            "an MCP server describes its own tools; reword one in mcp.tools"
        }
        ["mcp"] => return Ok(()),
        _ if entry.description.is_none() => "it has no description; say what it does, since a model chooses by that",
        _ if !entry.parameters.as_ref().is_none_or(is_object) => "parameters must be a JSON Schema with type: object",
        _ => return Ok(()),
    };
    Err(problem.into())
}
