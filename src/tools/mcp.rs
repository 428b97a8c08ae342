//! The tools of an MCP server. Each run has a session of its own, so no run sees what another left behind.

mod connection;

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::{BoxFuture, FutureExt};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{json, value::to_raw_value};
use tokio::sync::Mutex;

use self::connection::{Connection, Server};
use super::{
    Call, Context, Failure, Output, Setup, Tool, catalogue, endpoint::Endpoint, image, validation::fits_a_tool_name,
};
use crate::{
    api::{self, canonical},
    model::ToolDefinition,
};

const MAX_NAME_CHARS: usize = 64;

pub struct Mcp {
    name: String,
    settings: api::Mcp,
    server: Server,
}

/// A run's sessions, by the name of their entry in `spec.tools`.
#[derive(Default)]
struct Sessions(Mutex<HashMap<String, Arc<Connection>>>);

/// Stands for the tools as a server describes them.
pub fn fingerprint(definitions: &[ToolDefinition]) -> String {
    canonical::hash(&json!(definitions))
}

impl Mcp {
    pub fn new(settings: &api::Mcp, setup: &Setup) -> Result<Self, String> {
        let server = match (&settings.endpoint, &settings.program) {
            (Some(endpoint), _) => Server::Http(Endpoint::new(endpoint, setup)?),
            (None, program) => Server::Stdio {
                sandbox: setup.sandbox.clone(),
                program: program.clone().ok_or("it has neither an endpoint nor a program")?,
                start_timeout: catalogue::limits(setup.entry).timeout,
            },
        };
        Ok(Self { name: setup.entry.name.clone(), settings: settings.clone(), server })
    }

    async fn session(&self, context: &Context) -> Result<Arc<Connection>, Failure> {
        let sessions = context.state::<Sessions>();
        let mut sessions = sessions.0.lock().await;
        if !sessions.contains_key(&self.name) {
            sessions.insert(self.name.clone(), Arc::new(self.server.connect().await?));
        }
        Ok(sessions[&self.name].clone())
    }

    /// MCP allows names, such as `files.read`, that model providers refuse.
    fn shown_name(&self, name: &str) -> String {
        let whole = self.settings.prefix.iter().flat_map(|prefix| prefix.chars()).chain(name.chars());
        whole.map(|c| if fits_a_tool_name(c) { c } else { '_' }).take(MAX_NAME_CHARS).collect()
    }

    /// The server's tools that the team wants, in the order of their names.
    fn chosen<'a>(&self, session: &'a Connection) -> Vec<&'a rmcp::model::Tool> {
        let listed = &self.settings.tools;
        let wanted = |name: &str| listed.is_empty() || listed.iter().any(|choice| choice.name == name);
        let mut chosen: Vec<_> = session.tools.iter().filter(|tool| wanted(&tool.name)).collect();
        chosen.sort_by_key(|tool| &tool.name);
        chosen
    }

    fn definitions(&self, session: &Connection) -> Result<Vec<ToolDefinition>, String> {
        let has: Vec<&str> = session.tools.iter().map(|tool| &*tool.name).collect();
        if let Some(lacking) = self.settings.tools.iter().find(|choice| !has.contains(&&*choice.name)) {
            return Err(format!("its MCP server has no tool {:?}; mend mcp.tools (it has {has:?})", lacking.name));
        }
        if has.is_empty() {
            return Err("its MCP server has no tools; check the server".into());
        }
        let define = |tool: &rmcp::model::Tool| {
            let choice = self.settings.tools.iter().find(|choice| choice.name == tool.name);
            let reworded = choice.and_then(|choice| choice.description.as_deref());
            let mut schema = (*tool.input_schema).clone();
            // OpenAI refuses an object's schema without it.
            schema.entry("properties").or_insert(json!({}));
            ToolDefinition {
                name: self.shown_name(&tool.name),
                description: reworded.or(tool.description.as_deref()).unwrap_or_default().to_owned(),
                parameters: to_raw_value(&schema).expect("a JSON value is valid JSON"),
            }
        };
        let definitions: Vec<_> = self.chosen(session).into_iter().map(define).collect();
        let found = fingerprint(&definitions);
        match &self.settings.fingerprint {
            Some(pinned) if *pinned != found => Err(format!(
                "its MCP server's tools have the fingerprint {found}, not {pinned}; restore the server, or set \
                 mcp.fingerprint and start a new batch"
            )),
            _ => Ok(definitions),
        }
    }

    async fn invoke(&self, call: Call<'_>) -> Result<Output, Failure> {
        let session = self.session(call.context).await?;
        let tool = self.chosen(&session).into_iter().find(|tool| self.shown_name(&tool.name) == call.name);
        let tool = tool.ok_or_else(|| format!("there is no tool {:?}", call.name))?;
        output(session.call(&tool.name, call.parse()?).await?)
    }
}

impl Tool for Mcp {
    fn prepare<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        async { self.definitions(&*self.session(context).await?).map(Some).map_err(Failure::Unavailable) }.boxed()
    }

    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.invoke(call).boxed()
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("check its MCP server, that server's keys, and the tool's timeout")
    }
}

fn output(result: CallToolResult) -> Result<Output, Failure> {
    let mut images = Vec::new();
    let mut show_image = |data: &str| {
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string());
        let shown = bytes.and_then(|bytes| image::from_bytes(&bytes)).map(|image| images.push(image));
        shown.map_or_else(|problem| format!("[left out: {problem}]"), |()| "[image]".into())
    };
    let describe = |block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(block) => show_image(&block.data),
        ContentBlock::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            ResourceContents::BlobResourceContents { uri, blob, .. } => format!("{uri} {}", show_image(&blob)),
            _ => "[left out: it is neither text nor an image]".into(),
        },
        _ => "[left out: it is neither text nor an image]".into(),
    };
    let texts: Vec<String> = result.content.into_iter().map(describe).collect();
    let text = match result.structured_content {
        Some(value) if texts.is_empty() => value.to_string(),
        _ => texts.join("\n"),
    };
    // Servers report a refused key in this way too.
    if result.is_error == Some(true) { Err(Failure::Doubtful(text)) } else { Ok(Output::with_images(text, images)) }
}
