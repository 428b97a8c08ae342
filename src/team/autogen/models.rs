//! Model clients. AutoGen gives each agent its own; a team has one, and overrides.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::{Component, Draft};

/// Settings that AutoGen passes on in each request.
const SENT_AS_THEY_ARE: [&str; 12] = [
    "top_p",
    "top_k",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "stop",
    "stop_sequences",
    "response_format",
    "reasoning_effort",
    "parallel_tool_calls",
    "thinking",
    "user",
];
/// Settings of AutoGen's own plumbing, which change no reply.
const PLUMBING: [&str; 5] = ["api_key", "max_retries", "model_info", "model_capabilities", "stream_options"];

type Fields = Map<String, Value>;

impl Draft {
    pub(super) fn models(&mut self, team: Component, members: &[Component]) -> Result<()> {
        let mut places: Vec<_> = members.iter().zip(0..).map(|(it, index)| (*it, format!("/agents/{index}"))).collect();
        places.extend((team.class == "SelectorGroupChat").then(|| (team, "/selector".into())));
        let mut models = Vec::new();
        for (owner, _) in &places {
            let client = owner.part("model_client");
            models.push(self.model(client.with_context(|| format!("{} has no model_client", owner.text("name")))?)?);
        }

        let mut shared = models[0].clone();
        shared.retain(|field, value| field == "name" || models.iter().all(|model| model.get(field) == Some(value)));
        for ((_, place), mut model) in places.iter().zip(models) {
            // An override with its own address inherits too little to leave anything out.
            if model.get("baseUrl") == shared.get("baseUrl") {
                model.retain(|field, value| shared.get(field) != Some(value));
            }
            if let Some(owner) = self.spec.pointer_mut(place) {
                owner["model"] = model.into();
            }
        }
        self.spec["model"] = shared.into();
        Ok(())
    }

    fn model(&mut self, client: Component) -> Result<Fields> {
        let (protocol, key) = match client.class {
            "OpenAIChatCompletionClient" | "AzureOpenAIChatCompletionClient" | "OllamaChatCompletionClient" => {
                ("OpenAI", "OPENAI_API_KEY")
            }
            "AnthropicChatCompletionClient" => ("Anthropic", "ANTHROPIC_API_KEY"),
            other => {
                bail!("{other} cannot be imported; export the team with an OpenAI, Azure, Ollama or Anthropic client")
            }
        };
        let mut model = Fields::from_iter([("protocol".into(), protocol.into())]);
        if client.class.starts_with("Ollama") {
            model.insert("baseUrl".into(), "http://localhost:11434/v1".into());
        }
        let mut extra = Fields::new();
        for (field, value) in client.config.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let below = |path| json!(format!("{}/{path}", client.text(field).trim_end_matches('/')));
            match field.as_str() {
                "model" => model.insert(
                    "name".into(),
                    client.config.get("azure_deployment").filter(|it| it.is_string()).unwrap_or(value).clone(),
                ),
                "base_url" if protocol == "Anthropic" => model.insert("baseUrl".into(), below("v1")),
                "base_url" => model.insert("baseUrl".into(), value.clone()),
                "host" => model.insert("baseUrl".into(), below("v1")),
                "azure_endpoint" => model.insert("baseUrl".into(), below("openai/v1")),
                "temperature" | "seed" => model.insert(field.clone(), value.clone()),
                "max_tokens" => model.insert("maxTokens".into(), value.clone()),
                "timeout" => model.insert("requestTimeout".into(), format!("{value}s").into()),
                _ if SENT_AS_THEY_ARE.contains(&field.as_str()) => extra.insert(field.clone(), value.clone()),
                _ if field == "azure_deployment" || PLUMBING.contains(&field.as_str()) => None,
                _ => {
                    self.note_once(format!("the model setting {field} is left out"));
                    None
                }
            };
        }
        if !extra.is_empty() {
            model.insert("extraBody".into(), extra.into());
        }
        // A provider's key is never sent to another address on a guess.
        if model.contains_key("baseUrl") {
            self.note_once("an export holds no key; if your server needs one, set model.apiKeySecretRef".into());
        } else {
            model.insert("apiKeySecretRef".into(), json!({"name": "llm", "key": key}));
            self.note_once(format!("the key is read from {key}: in the Secret llm, or locally in the environment"));
        }
        Ok(model)
    }

    fn note_once(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
