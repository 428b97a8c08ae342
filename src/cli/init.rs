//! `evalyard init`: writes a first manifest that runs as it is.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::PathBuf,
};

use anyhow::{Context, bail};
use serde_json::json;

use crate::api::Manifests;

/// Write a first manifest: one agent, a calculator and a few sums
#[derive(Debug, clap::Args)]
pub struct Init {
    /// Who serves the model. For any other OpenAI-compatible server, take vllm and set --base-url
    #[arg(long, value_enum, ignore_case = true, default_value = "openai")]
    provider: Provider,
    /// The model's name, instead of the provider's usual one
    #[arg(long)]
    model: Option<String>,
    /// The address before /chat/completions or /messages, instead of the provider's usual one
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Where to write. An existing file is never overwritten
    #[arg(default_value = "evalyard.yaml")]
    file: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Provider {
    Openai,
    Anthropic,
    Ollama,
    Vllm,
    LlamaCpp,
    LmStudio,
    Openrouter,
    Deepseek,
    Gemini,
    Mistral,
}

struct Preset {
    base_url: &'static str,
    model: &'static str,
    /// The environment variable that usually holds the key.
    key: Option<&'static str>,
}

impl Provider {
    fn preset(self) -> Preset {
        let (base_url, model, key) = match self {
            Self::Openai => ("https://api.openai.com/v1", "gpt-4.1-mini", Some("OPENAI_API_KEY")),
            Self::Anthropic => ("https://api.anthropic.com/v1", "claude-haiku-4-5", Some("ANTHROPIC_API_KEY")),
            Self::Ollama => ("http://localhost:11434/v1", "qwen3:8b", None),
            Self::Vllm => ("http://localhost:8000/v1", "Qwen/Qwen3-8B", None),
            Self::LlamaCpp => ("http://localhost:8080/v1", "default", None),
            Self::LmStudio => ("http://localhost:1234/v1", "qwen/qwen3-8b", None),
            Self::Openrouter => ("https://openrouter.ai/api/v1", "openai/gpt-4.1-mini", Some("OPENROUTER_API_KEY")),
            Self::Deepseek => ("https://api.deepseek.com/v1", "deepseek-chat", Some("DEEPSEEK_API_KEY")),
            Self::Gemini => {
                ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-flash", Some("GEMINI_API_KEY"))
            }
            Self::Mistral => ("https://api.mistral.ai/v1", "mistral-small-latest", Some("MISTRAL_API_KEY")),
        };
        Preset { base_url, model, key }
    }
}

impl Init {
    pub fn run(self) -> anyhow::Result<()> {
        let name = self.file.display().to_string();
        let manifest = self.manifest();
        Manifests::parse(&name, &manifest).context("nothing was written; mend --model or --base-url")?;
        match File::create_new(&self.file).and_then(|mut file| file.write_all(manifest.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{name} already exists; name another file, as in `evalyard init second.yaml`")
            }
            written => written.with_context(|| format!("cannot write {name}"))?,
        }
        println!("Wrote {name}. Next:\n");
        if let Some(key) = self.provider.preset().key.filter(|key| std::env::var_os(key).is_none()) {
            println!("  export {key}=...");
        }
        println!("  evalyard run -f {}", shlex::try_quote(&name)?);
        Ok(())
    }

    fn manifest(&self) -> String {
        let preset = self.provider.preset();
        let key = preset.key.map(|key| {
            format!(
                "    # `evalyard run` reads the environment variable {key}; a cluster reads this Secret.\n    \
                 apiKeySecretRef: {{name: llm, key: {key}}}\n"
            )
        });
        // A JSON string is a YAML string, whatever it holds.
        format!(
            include_str!("init.yaml.in"),
            protocol = if matches!(self.provider, Provider::Anthropic) { "    protocol: Anthropic\n" } else { "" },
            base_url = json!(self.base_url.as_deref().unwrap_or(preset.base_url)),
            model = json!(self.model.as_deref().unwrap_or(preset.model)),
            key = key.unwrap_or_default(),
        )
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn init(folder: &tempfile::TempDir) -> Init {
        Init { provider: Provider::Ollama, model: None, base_url: None, file: folder.path().join("evalyard.yaml") }
    }

    #[test]
    fn every_provider_gets_a_valid_manifest() {
        for &provider in Provider::value_variants() {
            let folder = tempfile::tempdir().unwrap();
            Init { provider, ..init(&folder) }.run().unwrap();
            let Manifests { teams, batches, .. } = Manifests::read(&[folder.path().into()]).unwrap();
            assert_eq!(teams[0].metadata.name.as_ref(), Some(&batches[0].0.spec.team));
            assert_eq!(
                teams[0].spec.model.as_ref().unwrap().api_key_secret_ref.as_ref().map(|secret| &*secret.key),
                provider.preset().key
            );
        }
    }

    #[test]
    fn a_model_name_stays_text_and_its_file_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        Init { model: Some("a: {b} #\"c".into()), ..init(&folder) }.run().unwrap();
        assert!(init(&folder).run().unwrap_err().to_string().contains("already exists"));
        assert_eq!(
            Manifests::read(&[folder.path().into()]).unwrap().teams[0].spec.model.as_ref().unwrap().name,
            "a: {b} #\"c"
        );
    }

    #[test]
    fn a_bad_address_writes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let error = Init { base_url: Some("localhost:8000".into()), ..init(&folder) }.run().unwrap_err();
        assert!(format!("{error:#}").contains("http://"));
        assert!(!init(&folder).file.exists());
    }
}
