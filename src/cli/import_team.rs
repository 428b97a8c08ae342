//! `evalyard import-team`: prints an AutoGen team as an EvalTeam.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use kube::Resource;
use serde_json::{Value, json};

use super::terminal;
use crate::{
    api::{EvalTeam, Manifests, yaml},
    team::{self, autogen},
};

#[derive(Debug, clap::Args)]
pub struct ImportTeam {
    /// The JSON of `team.dump_component()`
    file: PathBuf,
    /// The EvalTeam's name. Defaults to the file's
    #[arg(long)]
    name: Option<String>,
    /// The namespace to write into the manifest
    #[arg(short, long)]
    namespace: Option<String>,
    #[arg(short, long, value_enum, default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl ImportTeam {
    pub fn run(self) -> Result<()> {
        let file = self.file.display();
        let text = fs::read_to_string(&self.file).with_context(|| format!("cannot read {file}"))?;
        let export: Value = serde_json::from_str(&text).with_context(|| format!("{file} is not JSON"))?;
        let imported = autogen::import(&export).with_context(|| format!("cannot import {file}"))?;

        let mut metadata = json!({"name": self.name.clone().unwrap_or_else(|| self.name_of_file())});
        if let Some(namespace) = &self.namespace {
            metadata["namespace"] = json!(namespace);
        }
        let (version, kind) = (EvalTeam::api_version(&()), EvalTeam::kind(&()));
        let manifest = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": imported.spec});
        let manifest = match self.output {
            Format::Yaml => yaml::to_string(&manifest)?,
            Format::Json => format!("{manifest:#}\n"),
        };
        io::stdout().write_all(manifest.as_bytes())?;
        for note in &imported.notes {
            eprintln!("note: {}", terminal::line(note));
        }
        let check = || {
            Manifests::parse("the manifest", &manifest)?.teams.iter().try_for_each(|it| team::validate(&it.spec))?;
            anyhow::Ok(())
        };
        check().context("the team was printed, but needs an edit before it can run")
    }

    fn name_of_file(&self) -> String {
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if words.is_empty() { "imported".into() } else { words.join("-") }
    }
}
