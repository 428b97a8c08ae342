//! A tool of a team: a built-in one with its settings, or the user's own.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Duration, Endpoint, Program, SecretKeyRef, model::keep_nested_fields};

/// Settings of a built-in tool, or a tool of your own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// The name that agents list.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// What the model is told about the tool. Part of the prompt bundle hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The most time that one call may take. After that the model is told that the call failed. Defaults to 1m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// The most text that one call may return. The rest is cut, and the model is told so. Defaults to 20000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 500, max = 4_000_000))]
    pub max_output_bytes: Option<u32>,
    /// For a tool of your own, a JSON Schema of its arguments. Part of the prompt bundle hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = keep_nested_fields)]
    pub parameters: Option<Map<String, Value>>,
    /// The server of `web_search`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<Search>,
    /// The hosts that `fetch_url` may reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetch: Option<Fetch>,
    /// Makes this a tool that sends an HTTP request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpTool>,
    /// Makes this stand for the tools of an MCP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<Mcp>,
    /// Makes this a command tool: each call starts this program, which reads the arguments as JSON on its standard
    /// input and prints the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// Whose API the server speaks.
    pub provider: SearchProvider,
    /// The server, such as `http://searxng:8080` or `https://api.tavily.com`.
    pub endpoint: Endpoint,
    /// The most results of one search.
    #[serde(default = "default_max_results")]
    #[schemars(range(min = 1, max = 20))]
    pub max_results: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SearchProvider {
    SearXNG,
    Tavily,
}

/// Entries are such as `wiki.corp`, `*.corp`, `10.0.0.7`, `10.0.0.0/8` or `wiki.corp:8080`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fetch {
    /// Hosts that may be fetched although they are not on the public internet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 300)))]
    pub allow: Vec<String>,
    /// Hosts that are refused in any case, such as those that publish the answers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 300)))]
    pub deny: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpTool {
    /// The server.
    pub endpoint: Endpoint,
    /// `GET` and `DELETE` send the arguments in the query, and the others as a JSON body.
    #[serde(default)]
    pub method: HttpMethod,
    /// Follows the endpoint's address. A segment such as `{id}` is replaced by that argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2048))]
    pub path: Option<String>,
    /// Statuses, such as 403, that the model is shown as an error although they would block the batch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(range(min = 300, max = 599)))]
    pub error_statuses: Vec<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum HttpMethod {
    Get,
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

/// An MCP server. Each run has a session of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("has(self.endpoint) != has(self.program)").message("set either endpoint or program"))]
pub struct Mcp {
    /// A server that speaks streamable HTTP, such as `http://notes:8000/mcp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Endpoint>,
    /// A server that speaks on its standard input and output. It is started for each run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
    /// Which of the server's tools are offered. Defaults to all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub tools: Vec<McpChoice>,
    /// Comes before each tool's name, to tell two servers' tools apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 32))]
    pub prefix: Option<String>,
    /// Blocks the batch unless the offered tools' names, descriptions and schemas have this hash, which each trace's
    /// first message shows. It brings what the server says into the prompt bundle hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub fingerprint: Option<String>,
}

/// One tool of an MCP server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpChoice {
    /// Its name at the server.
    #[schemars(length(min = 1, max = 128))]
    pub name: String,
    /// Replaces the server's description. Part of the prompt bundle hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Tool {
    /// A built-in tool as it comes.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The fields that make this a tool of the user's own. A valid one has one, and a built-in tool none.
    pub fn kinds(&self) -> Vec<&'static str> {
        let fields = [("http", self.http.is_some()), ("mcp", self.mcp.is_some()), ("program", self.program.is_some())];
        fields.into_iter().filter_map(|(field, is_set)| is_set.then_some(field)).collect()
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        let (search, http) = (self.search.as_ref().map(|it| &it.endpoint), self.http.as_ref().map(|it| &it.endpoint));
        search.or(http).or_else(|| self.mcp.as_ref()?.endpoint.as_ref())
    }

    pub fn program(&self) -> Option<&Program> {
        self.program.as_ref().or_else(|| self.mcp.as_ref()?.program.as_ref())
    }

    pub fn secret_refs(&self) -> impl Iterator<Item = &SecretKeyRef> {
        let of_program = self.program().into_iter().flat_map(Program::secrets).map(|(_, secret)| secret);
        self.endpoint().and_then(|endpoint| endpoint.api_key_secret_ref.as_ref()).into_iter().chain(of_program)
    }

    /// This tool less its endpoint and its keys, which do not affect results.
    pub fn without_live_settings(mut self) -> Self {
        if let Some(endpoint) = self.endpoint_mut() {
            *endpoint = Endpoint::default();
        }
        if let Some(program) = self.program_mut() {
            *program = program.without_secrets();
        }
        self
    }

    /// Takes the endpoint and the keys of `current`, unless that has become another kind of tool.
    pub(super) fn take_live_settings_of(&mut self, current: &Self) {
        let kind = |tool: &Self| (tool.kinds(), tool.search.as_ref().map(|search| search.provider));
        if kind(self) != kind(current) {
            return;
        }
        if let Some((frozen, live)) = self.endpoint_mut().zip(current.endpoint()) {
            frozen.clone_from(live);
        }
        if let Some((frozen, live)) = self.program_mut().zip(current.program())
            && frozen.without_secrets() == live.without_secrets()
        {
            frozen.clone_from(live);
        }
    }

    fn endpoint_mut(&mut self) -> Option<&mut Endpoint> {
        let (search, http) =
            (self.search.as_mut().map(|it| &mut it.endpoint), self.http.as_mut().map(|it| &mut it.endpoint));
        search.or(http).or_else(|| self.mcp.as_mut()?.endpoint.as_mut())
    }

    fn program_mut(&mut self) -> Option<&mut Program> {
        self.program.as_mut().or_else(|| self.mcp.as_mut()?.program.as_mut())
    }
}

fn default_max_results() -> u32 {
    8
}
