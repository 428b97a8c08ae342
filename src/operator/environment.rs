//! A batch's team and tasks, as found on the cluster.

use std::path::Path;

use anyhow::Context as _;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt};
use serde_json::json;

use super::{Context, call, loader, prompts};
use crate::{
    api::{Block, BlockReason, EvalBatch, EvalTeamSpec, canonical},
    batch::{self, Environment, Hold},
    dataset::{self, Origin},
    store::{BatchRecord, DatasetVersion, Store},
    team::Unresolved,
};

pub struct Cluster<'a> {
    pub cx: &'a Context,
    pub batch: &'a EvalBatch,
    /// Absent unless the team exists and can be read.
    resolved: Option<kube::Result<Result<EvalTeamSpec, Unresolved>>>,
}

impl<'a> Cluster<'a> {
    pub async fn observe(cx: &'a Context, batch: &'a EvalBatch) -> Self {
        let resolved = match cx.caches.team_of(batch).as_ref().map(|team| &team.0) {
            Some(Ok(team)) => Some(prompts::resolve(cx, team).await),
            _ => None,
        };
        Self { cx, batch, resolved }
    }

    /// What stands for the tasks before any Job has run. Nothing does if they are behind a URL or on a volume.
    pub async fn tasks_version(&self) -> Result<Option<String>, Hold> {
        let (dataset, map) = (&self.batch.spec.dataset, self.config_map().await?);
        if !loader::is_needed(dataset, map.as_ref()) {
            return Ok(Some(self.dataset(&self.cx.store).await?.version));
        }
        Ok(dataset.config_map.as_ref().zip(map).map(|(source, map)| {
            let (text, binary) = (json!(map.data), json!(map.binary_data));
            let keys = [&source.key].into_iter().chain(&dataset.corpus);
            canonical::hash(&keys.map(|key| json!([text[key], binary[key]])).collect())
        }))
    }

    async fn config_map(&self) -> anyhow::Result<Option<ConfigMap>> {
        let Some(source) = &self.batch.spec.dataset.config_map else { return Ok(None) };
        let maps = Api::namespaced(self.cx.client.clone(), &self.batch.namespace().unwrap_or_default());
        call(maps.get_opt(&source.name)).await.context("cannot read the ConfigMap")
    }
}

impl Environment for Cluster<'_> {
    fn owner(&self) -> String {
        self.batch.uid().unwrap_or_default()
    }

    fn living_owner(&self, owner: &str, _: &BatchRecord) -> Option<String> {
        self.cx.caches.living_batch(owner).map(|batch| batch.name_any())
    }

    fn team(&self) -> Result<EvalTeamSpec, Hold> {
        let name = &self.batch.spec.team;
        let refuse = |problem| Err(BlockReason::TeamInvalid.because(format!("team {name}: {problem}")).into());
        match (&self.resolved, self.cx.caches.team_of(self.batch).as_ref().map(|team| &team.0)) {
            (Some(Ok(Ok(team))), _) => Ok(team.clone()),
            (Some(Ok(Err(Unresolved::Invalid(problem)))), _) => refuse(problem.to_string()),
            (Some(Ok(Err(missing))), _) => {
                Err(Hold::Waiting { reason: "WaitingForConfigMap", message: format!("team {name}: {missing}") })
            }
            (Some(Err(error)), _) => Err(anyhow::anyhow!("cannot read a ConfigMap of team {name}: {error}").into()),
            (None, Some(Err(invalid))) => refuse(invalid.to_string()),
            (None, _) => {
                let message = format!("there is no EvalTeam {name} in this namespace yet; apply it, or mend spec.team");
                Err(Hold::Waiting { reason: "WaitingForTeam", message })
            }
        }
    }

    async fn dataset(&self, store: &Store) -> Result<DatasetVersion, Hold> {
        let (namespace, dataset) = (self.batch.namespace().unwrap_or_default(), &self.batch.spec.dataset);
        let map = self.config_map().await?;
        // Only the loader's pod is given the token.
        let Some(origin) = Origin::of(dataset, Path::new(""), map.as_ref(), |_| Ok(String::new()))? else {
            return batch::stored_dataset(store, self.batch).await;
        };
        if loader::is_needed(dataset, map.as_ref()) {
            return loader::load(self.cx, self.batch, map.as_ref()).await;
        }
        let tasks = dataset::load(dataset, origin).await?;
        Ok(store.store_dataset(&namespace, &dataset.name, &tasks).await?)
    }

    fn refusal(&self, inputs: &str) -> Option<Block> {
        let (refused, refusal) = self.cx.memory.read(self.batch).refusal?;
        (refused == inputs).then_some(refusal)
    }

    fn remember_refusal(&self, inputs: String, refusal: &Block) {
        self.cx.memory.update(self.batch, |memo| memo.refusal = Some((inputs, refusal.clone())));
    }
}
