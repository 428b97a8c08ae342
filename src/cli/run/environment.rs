//! A batch's team and tasks, as found in the manifests and beside them.

use std::{path::Path, sync::Arc};

use kube::{Resource, ResourceExt};

use super::shared::{Shared, Source};
use crate::{
    api::{BlockReason, EvalBatch, EvalTeamSpec, Manifests},
    batch::{self, Censuses, Environment, Hold},
    dataset::{self, Origin, Tasks},
    sandbox::Sandbox,
    store::{BatchRecord, DatasetVersion, LOCAL_OWNER, Store},
    team,
};

pub struct Files<'a> {
    pub manifests: &'a Manifests,
    pub batch: &'a EvalBatch,
    /// The folder of the batch's manifest.
    pub folder: &'a Path,
    pub shared: &'a Shared,
}

impl Files<'_> {
    /// Runs this batch's code and programs, and keeps the code from every manifest and dataset.
    pub fn sandbox(&self) -> Sandbox {
        let private = self.manifests.batches.iter().flat_map(|(batch, folder)| {
            [folder.join("."), folder.join(batch.spec.dataset.path.as_deref().unwrap_or("."))]
        });
        Sandbox::local(self.folder, private)
    }

    /// `None` if the batch only names a stored dataset.
    pub async fn read_dataset(&self) -> Result<Option<Arc<Tasks>>, Hold> {
        let spec = &self.batch.spec.dataset;
        let map = spec.config_map.as_ref().and_then(|source| self.find(&self.manifests.config_maps, &source.name));
        let Some(origin) = Origin::of(spec, self.folder, map, super::key)? else { return Ok(None) };
        let source = Source { spec: spec.clone(), folder: self.folder.into(), namespace: self.batch.namespace() };
        Ok(Some(self.shared.tasks(source, async { Ok(dataset::load(spec, origin).await?) }).await?))
    }

    fn find<'k, K: Resource>(&self, resources: &'k [K], name: &str) -> Option<&'k K> {
        resources.iter().find(|resource| resource.name_any() == name && resource.namespace() == self.batch.namespace())
    }
}

impl Environment for Files<'_> {
    fn owner(&self) -> String {
        LOCAL_OWNER.into()
    }

    /// The operator lets go of a batch when its EvalBatch is deleted.
    fn living_owner(&self, _: &str, record: &BatchRecord) -> Option<String> {
        Some(format!("{} on a cluster", record.settings.name))
    }

    fn team(&self) -> Result<EvalTeamSpec, Hold> {
        let name = &self.batch.spec.team;
        let missing = || {
            let found: Vec<_> = self.manifests.teams.iter().map(ResourceExt::name_any).collect();
            let problem =
                format!("there is no EvalTeam {name:?} (found: {found:?}); name its file with -f, or mend spec.team");
            BlockReason::TeamInvalid.because(problem)
        };
        let declared = &self.find(&self.manifests.teams, name).ok_or_else(missing)?.spec;
        let resolved = team::resolve(declared, |name| self.find(&self.manifests.config_maps, name));
        Ok(resolved.map_err(|problem| BlockReason::TeamInvalid.because(format!("team {name}: {problem}")))?)
    }

    async fn dataset(&self, store: &Store) -> Result<DatasetVersion, Hold> {
        let Some(tasks) = self.read_dataset().await? else { return batch::stored_dataset(store, self.batch).await };
        Ok(store
            .store_dataset(&self.batch.namespace().unwrap_or_default(), &self.batch.spec.dataset.name, &tasks)
            .await?)
    }

    fn censuses(&self) -> Option<&Censuses> {
        Some(&self.shared.censuses)
    }
}
