//! How a batch's runs are spread over pods.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{EnvVar, LocalObjectReference, ResourceRequirements, Toleration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.workers) || (has(self.mode) && self.mode == 'Pooled')",
    "message": "workers needs mode: Pooled; set that, or remove workers",
}]))]
#[serde(rename_all = "camelCase", default)]
pub struct Execution {
    /// `PerTask` makes one Job for each task. `Pooled` lets a few Jobs take any run, which is far
    /// quicker for many short tasks.
    pub mode: Mode,

    /// The number of Jobs in `Pooled` mode; by default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub workers: Option<u32>,

    /// The most runs in flight at once, in either mode.
    #[schemars(range(min = 1, max = 100_000))]
    pub parallelism: u32,

    /// Further tries of a run after it crashes.
    #[schemars(range(max = 100))]
    pub retries: u32,

    /// Block the batch once this many runs in a row have crashed. 0 never does.
    #[schemars(range(max = 1_000_000))]
    pub halt_after_crashes: u32,

    /// Block the batch once a tool has failed in this many tasks in a row in a way that suggests it is gone, such as a
    /// 500 or a timeout. 0 never does, and scores those runs.
    #[schemars(range(max = 1000))]
    pub halt_after_tool_failures: u32,

    /// Settings for the worker pods.
    pub pod: WorkerPod,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            mode: Mode::PerTask,
            workers: None,
            parallelism: 8,
            retries: 2,
            halt_after_crashes: 20,
            halt_after_tool_failures: 5,
            pod: WorkerPod::default(),
        }
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    PerTask,
    Pooled,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct WorkerPod {
    /// Labels for each Job and its pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,

    /// Annotations for each Job and its pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,

    /// The worker's requests and limits; by default it requests 10m of CPU and 32Mi of memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,

    /// The requests and limits of each container that runs a model's code or a program of yours; by default it
    /// requests 10m of CPU and 32Mi of memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecar_resources: Option<ResourceRequirements>,

    /// More environment for the worker, such as `HTTPS_PROXY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Vec<EnvVar>>,

    /// Run only on nodes with these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,

    /// Taints that the pods tolerate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,

    /// The PriorityClass of the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,

    /// Secrets for pulling images, besides those that the chart names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
}
