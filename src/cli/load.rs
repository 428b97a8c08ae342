//! `evalyard load`, and the loader that the operator's Jobs run.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, json};

use super::{
    database::Location,
    output::{Output, Page, note},
    run::key,
    serve::pod_secret,
};
use crate::{
    api::{Dataset, DatasetFormat, SecretKeyRef},
    dataset::{self, Origin, Tasks},
    store::{self, Store},
};

/// Unreadable files that are named before the rest are only counted.
const LISTED: usize = 5;

#[derive(clap::Args)]
pub struct Load {
    /// A file of tasks, or its URL. Attachments are found beside it
    file: String,

    /// What batches call it, as `dataset: {name: NAME}`
    #[arg(long)]
    name: String,

    /// A kind of file, or a preset; by default the file's extension decides
    #[arg(long = "format", ignore_case = true, value_name = "FORMAT")]
    kind: Option<DatasetFormat>,

    /// An entry of `dataset.fields`, such as answer=target or labels=level,topic
    #[arg(long = "field", value_name = "FIELD=COLUMN")]
    fields: Vec<String>,

    /// A JSON Lines file of {title, text} beside FILE, which every task may search
    #[arg(long, value_name = "NAME")]
    corpus: Option<String>,

    /// Refuse the file unless it has this hash
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,

    /// The environment variable that holds a bearer token for the URL
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    location: Location,
}

impl Load {
    pub async fn run(self) -> Result<()> {
        let tasks = read(&self.spec()?, key).await?;
        let (mut unanswered, mut incomplete) = (0, 0);
        for task in tasks.iter() {
            let task = task?;
            unanswered += usize::from(task.gold.is_null());
            incomplete += usize::from(!task.unreadable.is_empty());
            if !task.unreadable.is_empty() && incomplete <= LISTED {
                note(&format!("warning: task {:?} cannot run without {}", task.id, task.unreadable.join("; ")));
            }
        }
        if unanswered > 0 {
            note(&format!(
                "warning: {unanswered} tasks have no answer; if a column holds it, add --field answer=COLUMN"
            ));
        }

        let database = self.location.write().await?;
        let (store, namespace, load) = (&database.store, &database.namespace, store::Load::Named(&self.name));
        let before = store.loaded(namespace, load).await?;
        let stored = store.store_dataset(namespace, &self.name, &tasks).await?;
        store.record_load(namespace, load, &stored).await?;

        let changed = before.is_none_or(|before| before.version != stored.version);
        let loaded = json!({
            "name": self.name, "namespace": namespace, "version": stored.version, "changed": changed,
            "tasks": tasks.len(), "files": tasks.files().len(), "scorer": stored.scorer,
            "withoutAnswer": unanswered, "withUnreadableFiles": incomplete,
        });
        self.output.print(&loaded, |_| {
            let mut page = Page::default();
            page.facts([
                ("Dataset", Some(format!("{} in {namespace}", self.name))),
                ("Version", Some(format!("{}{}", stored.version, if changed { "" } else { " (unchanged)" }))),
                ("Tasks", Some(tasks.len().to_string())),
                ("Files", Some(tasks.files().len()).filter(|files| *files > 0).map(|files| files.to_string())),
                ("Unreadable", (incomplete > 0).then(|| format!("the files of {incomplete} tasks"))),
                ("Scorer", stored.scorer.map(|scorer| scorer.to_string())),
            ]);
            page.text(format!("Use it in a batch as dataset: {{name: {}}}", json!(self.name)));
            page
        })
    }

    fn spec(&self) -> Result<Dataset> {
        ensure!(
            (1..=253).contains(&self.name.chars().count()) && self.name != "unnamed",
            "--name must have 1 to 253 characters, and not be `unnamed`"
        );
        let mut fields = Map::new();
        for entry in &self.fields {
            let Some((field, column)) = entry.split_once('=') else {
                bail!("--field {entry}: write FIELD=COLUMN, such as answer=target")
            };
            let columns = column.split(',').map(str::trim).filter(|column| !column.is_empty());
            fields.insert(field.into(), if field == "labels" { columns.collect() } else { column.into() });
        }
        let is_url = self.file.starts_with("http://") || self.file.starts_with("https://");
        ensure!(is_url || self.token_env.is_none(), "--token-env is for a URL; remove it");
        Ok(Dataset {
            name: self.name.clone(),
            url: is_url.then(|| self.file.clone()),
            path: (!is_url).then(|| self.file.clone()),
            token_secret_ref: self.token_env.clone().map(|key| SecretKeyRef { name: String::new(), key }),
            sha256: self.sha256.clone(),
            format: self.kind,
            fields: Some(serde_json::from_value(fields.into()).context("--field")?),
            corpus: self.corpus.clone(),
            ..Dataset::default()
        })
    }
}

#[derive(clap::Args)]
pub struct Loader {
    /// The results database
    #[arg(long, env = "EVALYARD_DATABASE_URL", hide_env_values = true)]
    database_url: String,

    /// The batch's namespace
    #[arg(long)]
    namespace: String,

    /// The name under which the operator looks for the result
    #[arg(long)]
    request: String,

    /// The batch's `dataset`, as JSON
    #[arg(long)]
    dataset: String,
}

impl Loader {
    pub async fn run(self) -> Result<()> {
        let spec: Dataset = serde_json::from_str(&self.dataset).context("--dataset")?;
        let tasks = read(&spec, pod_secret).await?;
        let store = Store::new(&self.database_url)?;
        let stored = store.store_dataset(&self.namespace, &spec.name, &tasks).await.context("cannot store it")?;
        store.record_load(&self.namespace, store::Load::Job(&self.request), &stored).await?;
        note(&format!("Stored {} tasks as version {}.", tasks.len(), stored.version));
        Ok(())
    }
}

async fn read(spec: &Dataset, secrets: impl Fn(&SecretKeyRef) -> Result<String, String>) -> Result<Tasks> {
    let origin = Origin::of(spec, Path::new("."), None, secrets)?.context("the dataset names no file")?;
    Ok(dataset::load(spec, origin).await?)
}
