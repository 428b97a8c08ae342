//! Reads manifests as `kubectl apply -f` does, and refuses what the API server would.

mod metadata;
mod schema;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, bail, ensure};
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{CustomResourceExt, Resource, ResourceExt, core::cel::Validator};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{EvalBatch, EvalCampaign, EvalTeam, yaml};

/// One mistake repeated in every task should not fill the screen.
const PROBLEMS_SHOWN: usize = 10;

static TEAM_SCHEMA: LazyLock<Value> = LazyLock::new(custom_schema::<EvalTeam>);
static BATCH_SCHEMA: LazyLock<Value> = LazyLock::new(custom_schema::<EvalBatch>);
static CAMPAIGN_SCHEMA: LazyLock<Value> = LazyLock::new(custom_schema::<EvalCampaign>);
static CONFIG_MAP_SCHEMA: LazyLock<Value> = LazyLock::new(built_in_schema::<ConfigMap>);

/// The resources that a run needs, valid and in the order given. None has a status.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    pub teams: Vec<EvalTeam>,
    /// Each with the folder of its file, to which `dataset.path` is relative.
    pub batches: Vec<(EvalBatch, PathBuf)>,
    pub campaigns: Vec<(EvalCampaign, PathBuf)>,
    pub config_maps: Vec<ConfigMap>,
    /// Unquoted values that kubectl, and so this reader, takes for something other than what was written.
    pub warnings: Vec<String>,
}

impl Manifests {
    /// Reads YAML or JSON from files, from the files directly in folders, and from standard input for `-`.
    /// Resources of other kinds are passed over.
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut reader = Reader::default();
        for path in paths {
            if path == Path::new("-") {
                reader.add_file("standard input", io::read_to_string(io::stdin()), Path::new("."))?;
                continue;
            }
            for file in files_at(path)? {
                let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
                reader.add_file(&file.display().to_string(), fs::read_to_string(&file), folder)?;
            }
        }
        Ok(reader.manifests)
    }

    /// Reads text that is not in a file yet. `name` is what errors call it.
    pub fn parse(name: &str, text: &str) -> anyhow::Result<Self> {
        let mut reader = Reader::default();
        reader.add_file(name, Ok(text.into()), Path::new("."))?;
        Ok(reader.manifests)
    }

    /// Puts each resource that names no namespace into `namespace`.
    pub fn within(mut self, namespace: &str) -> Self {
        let teams = self.teams.iter_mut().map(Resource::meta_mut);
        let batches = self.batches.iter_mut().map(|(batch, _)| batch.meta_mut());
        let campaigns = self.campaigns.iter_mut().map(|(campaign, _)| campaign.meta_mut());
        let maps = self.config_maps.iter_mut().map(Resource::meta_mut);
        for metadata in teams.chain(batches).chain(campaigns).chain(maps) {
            metadata.namespace.get_or_insert_with(|| namespace.into());
        }
        self
    }
}

fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| {
        file.is_file() && file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json")
    });
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file; name a manifest", path.display());
    files.sort();
    Ok(files)
}

#[derive(Default)]
struct Reader {
    manifests: Manifests,
    /// The file that gave each kind, namespace and name.
    seen: HashMap<(String, Option<String>, String), String>,
}

impl Reader {
    fn add_file(&mut self, file: &str, text: io::Result<String>, folder: &Path) -> anyhow::Result<()> {
        let text = text.with_context(|| format!("cannot read {file}"))?;
        let documents =
            yaml::read(&text, yaml::Dialect::Kubectl).with_context(|| format!("{file} is not valid YAML"))?;
        let ours = documents.iter().filter(|document| {
            document.value["kind"].as_str().is_some_and(|kind| kind.starts_with("Eval") || kind == "List")
        });
        self.manifests
            .warnings
            .extend(ours.flat_map(|document| &document.surprises).map(|note| format!("{file} {note}")));
        self.add_all(documents.into_iter().map(|document| document.value).collect(), file, folder)
            .with_context(|| file.to_owned())
    }

    fn add_all(&mut self, documents: Vec<Value>, file: &str, folder: &Path) -> anyhow::Result<()> {
        for (number, document) in (1..).zip(documents) {
            let resource = match (document["kind"].as_str(), document["metadata"]["name"].as_str()) {
                (Some(kind), Some(name)) => format!("{} {name:?}", kind.escape_debug()),
                _ => format!("document {number}"),
            };
            self.add(document, file, folder).context(resource)?;
        }
        Ok(())
    }

    fn add(&mut self, mut document: Value, file: &str, folder: &Path) -> anyhow::Result<()> {
        let (Some(api_version), Some(kind)) = (document["apiVersion"].as_str(), document["kind"].as_str()) else {
            bail!("it needs apiVersion and kind, such as {} and EvalBatch", EvalBatch::api_version(&()));
        };
        if kind.ends_with("List") && document["items"].is_array() {
            return self.add_all(serde_json::from_value(document["items"].take())?, file, folder);
        }
        if is::<EvalTeam>(api_version, kind)? {
            let team = self.admit(document, &TEAM_SCHEMA, file)?;
            self.manifests.teams.push(team);
        } else if is::<EvalBatch>(api_version, kind)? {
            let batch = self.admit(document, &BATCH_SCHEMA, file)?;
            self.manifests.batches.push((batch, folder.into()));
        } else if is::<EvalCampaign>(api_version, kind)? {
            let campaign = self.admit(document, &CAMPAIGN_SCHEMA, file)?;
            self.manifests.campaigns.push((campaign, folder.into()));
        } else if is::<ConfigMap>(api_version, kind)? {
            let config_map = self.admit(document, &CONFIG_MAP_SCHEMA, file)?;
            self.manifests.config_maps.push(config_map);
        } else if api_version.to_lowercase().contains("evalyard") {
            bail!("Evalyard has no kind {kind:?}; use EvalTeam, EvalBatch or EvalCampaign");
        }
        Ok(())
    }

    fn admit<K>(&mut self, mut document: Value, schema: &Value, file: &str) -> anyhow::Result<K>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        // An apply cannot set the status.
        if let Some(fields) = document.as_object_mut() {
            fields.remove("status");
        }
        refuse(schema::problems(&mut document, schema))?;
        // Rules assume that the types are right, so they come second.
        if let Err(broken) = Validator::new().validate(schema, &document, None) {
            refuse(broken.iter().map(ToString::to_string).collect())?;
        }
        let resource: K = serde_path_to_error::deserialize(document)?;
        refuse(metadata::problems(resource.meta()))?;
        let identity = (K::kind(&()).into(), resource.namespace(), resource.name_any());
        if let Some(first) = self.seen.insert(identity, file.into()) {
            bail!("it is already defined in {first}; rename or remove one");
        }
        Ok(resource)
    }
}

/// Whether a document is a `K`. One that is nearly a `K` is an error, or it would be passed over in silence.
fn is<K: Resource<DynamicType = ()>>(api_version: &str, kind: &str) -> anyhow::Result<bool> {
    let (right_version, right_kind) = (K::api_version(&()), K::kind(&()));
    if strsim::damerau_levenshtein(&kind.to_lowercase(), &right_kind.to_lowercase()) > 2 {
        return Ok(false);
    }
    ensure!(kind == right_kind, "unknown kind {kind:?}; did you mean {right_kind}?");
    ensure!(api_version == right_version, "unknown apiVersion {api_version:?}; write {right_version}");
    Ok(true)
}

fn refuse(mut problems: Vec<String>) -> anyhow::Result<()> {
    if problems.len() > PROBLEMS_SHOWN {
        let more = problems.split_off(PROBLEMS_SHOWN).len();
        problems.push(format!("and {more} more"));
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n  "));
    Ok(())
}

/// The schema of `K`'s definition, with the fields that the API server adds to every kind.
fn custom_schema<K: CustomResourceExt>() -> Value {
    let mut schema = json!(K::crd().spec.versions[0].schema)["openAPIV3Schema"].take();
    let fields = &mut schema["properties"];
    fields["apiVersion"] = json!({"type": "string"});
    fields["kind"] = json!({"type": "string"});
    fields["metadata"] = built_in_schema::<ObjectMeta>();
    fields["status"].take();
    schema
}

fn built_in_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
