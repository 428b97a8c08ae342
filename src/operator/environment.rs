//! A batch's team and tasks, as found on the cluster.

use anyhow::Context as _;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt};

use super::{Context, call};
use crate::{
    api::{BlockReason, EvalBatch, EvalTeamSpec},
    batch::{Environment, Hold},
    dataset::Tasks,
    store::{BatchRecord, DatasetVersion, Store},
};

pub struct Cluster<'a> {
    pub cx: &'a Context,
    pub batch: &'a EvalBatch,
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
        match self.cx.caches.team_of(self.batch).as_ref().map(|team| &team.0) {
            Some(Ok(team)) => Ok(team.spec.clone()),
            Some(Err(invalid)) => Err(BlockReason::TeamInvalid.because(format!("team {name}: {invalid}")).into()),
            None => {
                let message = format!("there is no EvalTeam {name} in this namespace yet; apply it, or mend spec.team");
                Err(Hold::Waiting { reason: "WaitingForTeam", message })
            }
        }
    }

    async fn dataset(&self, store: &Store) -> Result<DatasetVersion, Hold> {
        let (namespace, dataset) = (self.batch.namespace().unwrap_or_default(), &self.batch.spec.dataset);
        let tasks = match (&dataset.tasks, &dataset.config_map) {
            (Some(inline), _) => Tasks::inline(inline),
            (_, Some(source)) => {
                let maps = Api::<ConfigMap>::namespaced(self.cx.client.clone(), &namespace);
                let map = call(maps.get_opt(&source.name)).await.context("cannot read the ConfigMap")?;
                Tasks::in_config_map(source, map.as_ref())
            }
            _ => {
                let advice = "dataset.path works only with `evalyard run`; on a cluster, put the file in a ConfigMap";
                return Err(BlockReason::DatasetInvalid.because(advice).into());
            }
        };
        let tasks = tasks.map_err(|error| BlockReason::DatasetInvalid.because(error))?;
        Ok(store.store_dataset(&namespace, &dataset.name, &tasks).await?)
    }
}
