//! What the operator knows of the cluster. Each change wakes the resources that it concerns.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use k8s_openapi::api::{
    batch::v1::{Job, JobSpec},
    core::v1::Pod,
};
use kube::{Resource, ResourceExt, core::DeserializeGuard};
use kube_runtime::{
    reflector::{ObjectRef, Store},
    watcher,
};

use super::{
    jobs::{BATCH_NAME_ANNOTATION, BATCH_UID_LABEL},
    wake::Wake,
    watch::Watches,
};
use crate::api::{EvalBatch, EvalCampaign, EvalTeam};

/// Guarded, so that one resource that does not deserialise cannot stop the watch of all.
pub type Batch = DeserializeGuard<EvalBatch>;
pub type Team = DeserializeGuard<EvalTeam>;
pub type Campaign = DeserializeGuard<EvalCampaign>;

pub struct Caches {
    pub batches: Store<Batch>,
    pub teams: Store<Team>,
    pub campaigns: Store<Campaign>,
    jobs: Store<Job>,
    pods: Store<Pod>,
}

impl Caches {
    pub fn new(watches: &mut Watches) -> Self {
        let everything = watcher::Config::default().page_size(100);
        let ours = everything.clone().labels(BATCH_UID_LABEL);

        let batches = watches.add(&everything, |_| {}, batch_changed);
        let campaign_changed =
            |wake: &Wake, campaign: &Campaign, _deleted| wake.campaign(ObjectRef::from_obj(campaign));
        let campaigns = watches.add(&everything, |_| {}, campaign_changed);
        let (all_batches, all_campaigns) = (batches.clone(), campaigns.clone());
        let team_changed = move |wake: &Wake, team: &Team, _deleted| {
            wake.team(ObjectRef::from_obj(team));
            for campaign in all_campaigns.state_filter(|campaign| campaign.meta().namespace == team.meta().namespace) {
                wake.campaign(ObjectRef::from_obj(&campaign));
            }
            for batch in batches_of(&all_batches, team) {
                wake.batch(ObjectRef::from_obj(&batch));
            }
        };
        let teams = watches.add(&everything, |_| {}, team_changed);
        let keep_suspension = |job: &mut Job| {
            job.spec = job.spec.take().map(|spec| JobSpec { suspend: spec.suspend, ..JobSpec::default() });
        };
        let jobs = watches.add(&ours, keep_suspension, worker_changed);
        let pods = watches.add(&ours, |pod: &mut Pod| pod.spec = None, worker_changed);
        Self { batches, teams, campaigns, jobs, pods }
    }

    pub async fn wait_until_ready(&self) -> Result<()> {
        tokio::try_join!(
            self.batches.wait_until_ready(),
            self.teams.wait_until_ready(),
            self.campaigns.wait_until_ready(),
            self.jobs.wait_until_ready(),
            self.pods.wait_until_ready(),
        )?;
        Ok(())
    }

    /// The batches that are not being deleted.
    pub fn living_batches(&self) -> impl Iterator<Item = Arc<Batch>> {
        self.batches.state().into_iter().filter(|batch| batch.meta().deletion_timestamp.is_none())
    }

    pub fn living_batch(&self, uid: &str) -> Option<Arc<Batch>> {
        self.batches.find(|batch| batch.meta().uid.as_deref() == Some(uid) && batch.meta().deletion_timestamp.is_none())
    }

    pub fn team_of(&self, batch: &EvalBatch) -> Option<Arc<Team>> {
        self.teams.get(&ObjectRef::new(&batch.spec.team).within(batch.metadata.namespace.as_deref()?))
    }

    pub fn cells_of(&self, campaign: &EvalCampaign) -> Vec<Arc<Batch>> {
        self.batches.state_filter(|batch| {
            batch.meta().namespace == campaign.metadata.namespace
                && batch.owner_references().iter().any(|owner| Some(&owner.uid) == campaign.metadata.uid.as_ref())
        })
    }

    /// How many suspended Jobs each batch has, by its UID.
    pub fn queued_jobs(&self) -> HashMap<String, u32> {
        let mut counts = HashMap::new();
        for job in self.jobs.state_filter(|job| job.spec.as_ref().is_some_and(|spec| spec.suspend == Some(true))) {
            *counts.entry(job.labels().get(BATCH_UID_LABEL).cloned().unwrap_or_default()).or_default() += 1;
        }
        counts
    }

    pub fn jobs_and_pods(&self, batch: &EvalBatch) -> (Vec<Arc<Job>>, Vec<Arc<Pod>>) {
        fn of<K: Resource<DynamicType = ()> + Clone>(cache: &Store<K>, batch: &EvalBatch) -> Vec<Arc<K>> {
            let mut objects = cache.state();
            objects.retain(|object| {
                object.labels().get(BATCH_UID_LABEL) == batch.metadata.uid.as_ref()
                    && object.meta().namespace == batch.metadata.namespace
            });
            objects
        }
        (of(&self.jobs, batch), of(&self.pods, batch))
    }
}

/// The batches that name `team`.
pub fn batches_of(batches: &Store<Batch>, team: &Team) -> Vec<Arc<Batch>> {
    let team = team.meta();
    let mut batches = batches.state();
    batches.retain(|batch| {
        batch.meta().namespace == team.namespace
            && batch.0.as_ref().is_ok_and(|batch| Some(&batch.spec.team) == team.name.as_ref())
    });
    batches
}

fn batch_changed(wake: &Wake, batch: &Batch, deleted: bool) {
    wake.batch(ObjectRef::from_obj(batch));
    if let Ok(batch) = &batch.0 {
        let namespace = batch.namespace().unwrap_or_default();
        wake.team(ObjectRef::new(&batch.spec.team).within(&namespace));
        if let Some(campaign) = batch.campaign() {
            wake.campaign(ObjectRef::new(&campaign.name).within(&namespace));
        }
    }
    if deleted || batch.meta().deletion_timestamp.is_some() {
        wake.sweep();
    }
}

fn worker_changed<K: Resource>(wake: &Wake, worker: &K, _deleted: bool) {
    if let (Some(name), Some(namespace)) = (worker.annotations().get(BATCH_NAME_ANNOTATION), worker.namespace()) {
        wake.batch(ObjectRef::new(name).within(&namespace));
    }
}
