//! The Job that reads a dataset which the operator must not: one on the web or on a volume, one that is packed, or
//! one whose fields are templates. It runs in the batch's namespace, with that namespace's database role.

use anyhow::Context as _;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::{
    Context, Options, database, jobs, staff,
    workers::{self, State, Worker},
};
use crate::{
    api::{BlockReason, Dataset, EvalBatch, Fields, canonical},
    batch::Hold,
    store::{DatasetVersion, Load},
    worker::key_variable,
};

const COMPONENT: &str = "loader";
/// Where the volume or the ConfigMap is mounted, and the loader's working folder.
const MOUNT: &str = "/dataset";
/// A failed load is tried again after half as long as the batch has been blocked, within these bounds.
const RETRY_SECONDS: (i64, i64) = (10, 600);

pub fn is_needed(dataset: &Dataset, config_map: Option<&ConfigMap>) -> bool {
    // Text cannot swell much, but a packed file or a template could take all of the operator's memory.
    let is_packed = |bytes: &[u8]| bytes.starts_with(b"\x1f\x8b") || bytes.starts_with(b"PAR1");
    let may_swell = |map: &ConfigMap| {
        map.binary_data.iter().flatten().any(|(_, bytes)| is_packed(&bytes.0))
            || dataset.fields.as_ref().is_some_and(Fields::has_template)
    };
    dataset.url.is_some() || dataset.path.is_some() || config_map.is_some_and(may_swell)
}

/// The dataset, once a Job has stored it. Each request is loaded once.
pub async fn load(cx: &Context, batch: &EvalBatch, config_map: Option<&ConfigMap>) -> Result<DatasetVersion, Hold> {
    let (namespace, spec) = (batch.namespace().unwrap_or_default(), &batch.spec);
    if spec.dataset.path.is_some() && spec.dataset.claim_name.is_none() {
        let advice = "on a cluster, dataset.path needs dataset.claimName; or store the file with `evalyard load`";
        return Err(BlockReason::DatasetInvalid.because(advice).into());
    }
    let content = config_map.map(|map| json!([map.data, map.binary_data]));
    let request = canonical::hash(&json!([
        batch.uid(),
        batch.batch_id(),
        canonical::form(&spec.dataset),
        content,
        spec.retry_generation
    ]));

    // Jobs first: one that is seen ended, and then seen to have stored nothing, really stored nothing.
    let (mut all, pods) = cx.caches.jobs_and_pods(batch);
    if let Some(dataset) = cx.store.loaded(&namespace, Load::Job(&request)).await? {
        return Ok(dataset);
    }
    all.retain(|job| job.labels().get(jobs::COMPONENT_LABEL).is_some_and(|component| component == COMPONENT));
    let loaders = workers::observe(&all, &pods, Timestamp::now());

    let api = Api::<Job>::namespaced(cx.client.clone(), &namespace);
    let job = job(batch, &request, &cx.options).context("cannot describe the loader's Job")?;
    for outdated in loaders.iter().filter(|loader| loader.job != job.name_any() && !loader.deleting) {
        staff::delete(&api, outdated).await?;
    }
    match loaders.iter().find(|loader| loader.job == job.name_any()) {
        Some(loader) if loader.deleting => {}
        Some(loader) => follow(cx, batch, &api, loader).await?,
        None => {
            database::admit(cx, &namespace).await?;
            staff::create(&api, &job, cannot_start).await?;
        }
    }
    // A fresh try looks hopeful for a while, so the last one's fault stays until the dataset is there.
    Err(last_fault(batch).map_or_else(|| Hold::Loading { job: job.name_any() }, |(fault, _)| fault))
}

/// An error if the loader has failed or cannot start.
async fn follow(cx: &Context, batch: &EvalBatch, api: &Api<Job>, loader: &Worker) -> Result<(), Hold> {
    let namespace = batch.namespace().unwrap_or_default();
    match &loader.state {
        State::Queued | State::Running => Ok(()),
        State::Starting { patience, .. } if loader.age < *patience => Ok(()),
        State::Starting { cause, .. } => {
            let cause = match cause {
                Some(cause) => cause.clone(),
                None => staff::last_event(cx, &namespace, loader).await?,
            };
            if cause.contains(database::WORKER_SECRET) {
                database::admit(cx, &namespace).await?;
            }
            Err(cannot_start(&cause))
        }
        State::Ended | State::Failed { evicted: true, .. } => staff::delete(api, loader).await,
        State::Failed { cause, .. } => {
            let blocked_for = last_fault(batch).map(|(_, since)| Timestamp::now().duration_since(since).as_secs());
            let pause = blocked_for.map(|seconds| (seconds / 2).clamp(RETRY_SECONDS.0, RETRY_SECONDS.1));
            if pause.is_some_and(|seconds| loader.age >= SignedDuration::from_secs(seconds)) {
                staff::delete(api, loader).await?;
            }
            let killed = || cause.replace("the worker", "the loader") + "; see execution.pod.resources";
            let message = cause.split_once("error: ").map_or_else(killed, |(_, message)| message.into());
            Err(BlockReason::DatasetInvalid.because(format!("{FAILED}{message}")).into())
        }
    }
}

const FAILED: &str = "The dataset did not load, and is tried again from time to time: ";
const CANNOT_START: &str = "The dataset's loader cannot start; the batch goes on once it can. ";

fn cannot_start(cause: &str) -> Hold {
    BlockReason::PodCannotStart.because(format!("{CANNOT_START}{cause}")).into()
}

/// What the status says of a loader of the present spec, and since when the batch has been blocked.
fn last_fault(batch: &EvalBatch) -> Option<(Hold, Timestamp)> {
    let status = batch.status.as_ref().filter(|status| status.observed_generation == batch.metadata.generation)?;
    let stalled = status.condition("Stalled")?;
    let faults = [(FAILED, BlockReason::DatasetInvalid), (CANNOT_START, BlockReason::PodCannotStart)];
    let (_, reason) = faults.into_iter().find(|(start, _)| stalled.message.starts_with(start))?;
    Some((reason.because(&stalled.message).into(), stalled.last_transition_time.0))
}

fn job(batch: &EvalBatch, request: &str, options: &Options) -> serde_json::Result<Job> {
    let (mut dataset, pod) = (batch.spec.dataset.clone(), &batch.spec.execution.pod);
    let mut source = dataset
        .claim_name
        .as_ref()
        .map(|claim| json!({"persistentVolumeClaim": {"claimName": claim, "readOnly": true}}));
    if let Some(map) = dataset.config_map.take() {
        source = Some(json!({"configMap": {"name": map.name}}));
        dataset.path = Some(map.key);
    }
    // Kubernetes expands $(NAME) in arguments, and JSON can do without the character.
    let described = json!(dataset).to_string().replace('$', "\\u0024");
    let namespace = batch.namespace().unwrap_or_default();
    let arguments = json!(["loader", "--namespace", namespace, "--request", request, "--dataset", described]);
    let token = dataset
        .token_secret_ref
        .iter()
        .map(|secret| jobs::from_secret(&key_variable(secret), &secret.name, &secret.key));
    let mut container = jobs::container(COMPONENT, arguments, token, pod, options);

    let (mut volumes, mut mounts) =
        (vec![json!({"name": "tmp", "emptyDir": {}})], vec![json!({"name": "tmp", "mountPath": "/tmp"})]);
    if let Some(mut volume) = source {
        volume["name"] = "dataset".into();
        volumes.push(volume);
        mounts.push(json!({"name": "dataset", "mountPath": MOUNT, "readOnly": true}));
        container["workingDir"] = MOUNT.into();
    }
    container["volumeMounts"] = mounts.into();
    let mut spec = jobs::pod(pod, container, options);
    spec["volumes"] = Value::from(volumes);

    let mut job = jobs::job(batch, COMPONENT, spec);
    // A failed Job must outlast the pause before the next try.
    job["spec"]["ttlSecondsAfterFinished"] = RETRY_SECONDS.1.into();
    job["metadata"]["name"] = format!("{}load", jobs::prefix(batch, &job)).into();
    serde_json::from_value(job)
}
