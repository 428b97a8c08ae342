//! The Job that brings a worker.

use std::collections::BTreeMap;

use k8s_openapi::api::{batch::v1::Job, core::v1::ResourceRequirements};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::{
    NAME, Options,
    database::{WORKER_SECRET, WORKER_SECRET_KEY},
    sidecars,
};
use crate::{
    api::{EvalBatch, WorkerPod, canonical},
    store::BatchRecord,
    worker::{self, key_variable},
};

pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
pub const BATCH_UID_LABEL: &str = "evalyard.dev/batch-uid";
/// The name in full, which may not fit in a label.
pub const BATCH_NAME_ANNOTATION: &str = "evalyard.dev/batch";

/// Long enough to read a worker's log, short enough that finished pods do not weigh on the kubelet.
const KEEP_FINISHED_SECONDS: u32 = 120;

/// What one Job is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// The attempts of the task at this position.
    Task(i32),
    Pool {
        index: u32,
        workers: u32,
    },
}

/// All that a batch's Jobs have in common.
pub struct Template {
    job: Value,
    /// Every name starts with it. It changes with the template, since a Job cannot be edited.
    pub prefix: String,
}

impl Template {
    pub fn new(batch: &EvalBatch, record: &BatchRecord, options: &Options) -> Self {
        let (uid, execution) = (batch.uid().unwrap_or_default(), &batch.spec.execution);
        let mut pod = pod(&execution.pod, worker(&execution.pod, &uid, record, options), options);
        sidecars::attach(&mut pod, &worker::sidecars(&record.settings.team, &record.scoring), &execution.pod);
        let job = job(batch, "worker", pod);
        Self { prefix: prefix(batch, &json!([job, execution.mode, execution.workers])), job }
    }

    /// Stable, so that creating a Job twice makes one. At most 63 characters, as it goes into a label.
    pub fn name(&self, slot: Slot) -> String {
        name(&self.prefix, slot)
    }

    pub fn job(&self, slot: Slot) -> serde_json::Result<Job> {
        let mut job = self.job.clone();
        job["metadata"]["name"] = self.name(slot).into();
        let argument = match slot {
            Slot::Task(position) => format!("--task={position}"),
            Slot::Pool { workers, .. } => format!("--workers={workers}"),
        };
        if let Some(arguments) = job["spec"]["template"]["spec"]["containers"][0]["args"].as_array_mut() {
            arguments.push(argument.into());
        }
        serde_json::from_value(job)
    }
}

fn name(prefix: &str, slot: Slot) -> String {
    match slot {
        Slot::Task(position) => format!("{prefix}{position}"),
        Slot::Pool { index, .. } => format!("{prefix}w{index}"),
    }
}

/// A Job of the batch that runs `pod`. It has no name yet.
pub fn job(batch: &EvalBatch, component: &str, pod: Value) -> Value {
    let (name, uid, execution) = (batch.name_any(), batch.uid().unwrap_or_default(), &batch.spec.execution);
    let labels = with(
        &execution.pod.labels,
        &[
            ("app.kubernetes.io/name", NAME),
            (COMPONENT_LABEL, component),
            ("evalyard.dev/batch", cut(&name, 63)),
            (BATCH_UID_LABEL, &uid),
        ],
    );
    let annotations = with(&execution.pod.annotations, &[(BATCH_NAME_ANNOTATION, &name)]);
    // It does not block the batch's deletion, which would need the right to edit its finalizers.
    let mut owner = batch.owner_ref(&()).unwrap_or_default();
    owner.controller = Some(true);

    json!({
        "metadata": {"labels": labels, "annotations": annotations, "ownerReferences": [owner]},
        "spec": {
            // The database counts tries. Kubernetes would add six of its own.
            "backoffLimit": 0,
            "ttlSecondsAfterFinished": KEEP_FINISHED_SECONDS,
            "template": {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": pod,
            },
        },
    })
}

/// The start of a Job's name, which changes with `content`.
pub fn prefix(batch: &EvalBatch, content: &Value) -> String {
    format!("{}-{}-", cut(&batch.name_any(), 38).replace('.', "-"), &canonical::hash(content)[..10])
}

pub fn pod(pod: &WorkerPod, container: Value, options: &Options) -> Value {
    let pull_secrets = options.worker_pull_secrets.iter().map(|name| json!({"name": name}));
    let pull_secrets = pull_secrets.chain(pod.image_pull_secrets.iter().flatten().map(|secret| json!(secret)));
    json!({
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "nodeSelector": pod.node_selector,
        "tolerations": pod.tolerations,
        "priorityClassName": pod.priority_class_name,
        "imagePullSecrets": pull_secrets.collect::<Vec<_>>(),
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    })
}

fn worker(pod: &WorkerPod, owner: &str, record: &BatchRecord, options: &Options) -> Value {
    let mut env =
        vec![json!({"name": "EVALYARD_WORKER_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})];
    for secret in record.settings.team.secret_refs() {
        env.push(from_secret(&key_variable(&secret), &secret.name, &secret.key));
    }
    let arguments = json!(["worker", format!("--batch={}", record.batch_key), format!("--owner={owner}")]);
    container("worker", arguments, env, pod, options)
}

/// Runs this program with the namespace's database role, and with `ours` after the user's environment.
pub fn container(
    name: &str,
    arguments: Value,
    ours: impl IntoIterator<Item = Value>,
    pod: &WorkerPod,
    options: &Options,
) -> Value {
    let mut env: Vec<_> = pod.env.iter().flatten().map(|variable| json!(variable)).collect();
    env.push(from_secret("EVALYARD_DATABASE_URL", WORKER_SECRET, WORKER_SECRET_KEY));
    env.extend(ours);
    json!({
        "name": name,
        "image": options.worker_image,
        "imagePullPolicy": options.worker_pull_policy,
        "args": arguments,
        "env": env,
        "resources": resources(&pod.resources),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    })
}

pub fn resources(given: &Option<ResourceRequirements>) -> Value {
    given.as_ref().map_or_else(|| json!({"requests": {"cpu": "10m", "memory": "32Mi"}}), |given| json!(given))
}

pub fn from_secret(variable: &str, name: &str, key: &str) -> Value {
    json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}})
}

/// The user's entries, overridden by ours.
fn with(theirs: &Option<BTreeMap<String, String>>, ours: &[(&str, &str)]) -> BTreeMap<String, String> {
    let mut all = theirs.clone().unwrap_or_default();
    all.extend(ours.iter().map(|&(name, value)| (name.into(), value.into())));
    all
}

/// The start of a resource's name, which is ASCII, ending as a name or label must.
fn cut(name: &str, length: usize) -> &str {
    name[..name.len().min(length)].trim_end_matches(['-', '.'])
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn names_are_valid_labels_and_differ_by_batch_and_slot(
            batch in "[a-z0-9](-{0,3}[a-z0-9]|\\.[a-z0-9]){0,62}",
            number in 0..=i32::MAX,
        ) {
            let slots = [Slot::Task(number), Slot::Task(number ^ 1), Slot::Pool { index: number as u32, workers: 1 }];
            let names = ["one uid", "another"].map(|uid| {
                let metadata = json!({"name": batch, "uid": uid});
                let batch = json!({"metadata": metadata, "spec": {"team": "t", "dataset": {}}});
                let batch: EvalBatch = serde_json::from_value(batch).unwrap();
                slots.map(|slot| name(&prefix(&batch, &job(&batch, "worker", Value::Null)), slot))
            });
            for (index, name) in names.concat().iter().enumerate() {
                let is_plain = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
                prop_assert!(is_plain && name.len() <= 63 && name.trim_matches('-') == name, "{name}");
                prop_assert!(!names.concat()[..index].contains(name), "{name}");
            }
        }
    }
}
