//! An agent's tools. An export holds a function's Python source but no schema, so tools are matched by name.

use serde_json::{Value, json};

use super::{Component, Draft, items};
use crate::tools::BUILT_IN;

impl Draft {
    pub(super) fn tools(&mut self, index: usize, member: Component) {
        let (agent, config) = (member.text("name"), member.config);
        let mut exported: Vec<_> = member.parts("tools").collect();
        for workbench in member.parts("workbench").chain(member.part("workbench")) {
            exported.extend(workbench.parts("tools"));
            if !workbench.class.starts_with("Static") {
                self.notes.push(format!("{agent}: its {} is left out; declare it in spec.tools", workbench.class));
            }
        }
        let names: Vec<_> = exported.iter().filter_map(|tool| self.tool(agent, *tool)).collect();

        // These hold even if no tool was carried over, for those that the user adds.
        let has_tools = !exported.is_empty() || items(&config["handoffs"]).next().is_some();
        let is_raw = config["reflect_on_tool_use"] != true;
        let draft = &mut self.spec["agents"][index];
        draft["tools"] = json!(names);
        if has_tools {
            draft["maxToolRounds"] = config["max_tool_iterations"].as_u64().unwrap_or(1).into();
            draft["rawToolOutput"] = is_raw.into();
        }
        if has_tools && is_raw && !matches!(member.text("tool_call_summary_format"), "" | "{result}") {
            self.notes.push(format!("{agent}: tool_call_summary_format is left out, so results are passed on bare"));
        }
    }

    fn tool<'a>(&mut self, agent: &str, tool: Component<'a>) -> Option<&'a str> {
        let name = tool.config["name"].as_str().unwrap_or(tool.class);
        if !BUILT_IN.iter().any(|built_in| built_in.name == name) {
            self.notes.push(format!(
                "{agent}: the tool {name} is left out, since its code is not run; declare it in spec.tools as an MCP, \
                 HTTP or command tool, and list it in the agent's tools"
            ));
            return None;
        }
        self.notes.push(format!("{agent}: the tool {name} is now the built-in of that name, not your code"));
        let declared = &mut self.spec["tools"];
        if items(declared).all(|other| other["name"] != name) {
            let entry = json!({"name": name, "description": tool.config["description"]});
            *declared = items(declared).cloned().chain([entry]).collect::<Value>();
        }
        Some(name)
    }
}
