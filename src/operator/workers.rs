//! What a batch's Jobs and pods say about its workers.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ContainerStatus, Pod, PodStatus},
};
use kube::ResourceExt;

/// Waiting reasons that time alone does not mend.
const STUCK: [&str; 7] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "CrashLoopBackOff",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
];

/// One Job and its pod.
#[derive(Clone, Debug)]
pub struct Worker {
    pub job: String,
    pub uid: String,
    /// The name under which it claims runs.
    pub pod: Option<String>,
    pub state: State,
    pub age: SignedDuration,
    pub deleting: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// Held by a queue such as Kueue's, for as long as that likes.
    Queued,
    /// Not running yet. It counts as stuck once it is older than `patience`. Without a `cause`, its Events have one.
    Starting {
        cause: Option<String>,
        patience: SignedDuration,
    },
    Running,
    /// It exited by itself, or its pod is gone.
    Ended,
    Failed {
        cause: String,
        evicted: bool,
    },
}

pub fn observe(jobs: &[Arc<Job>], pods: &[Arc<Pod>], now: Timestamp) -> Vec<Worker> {
    let worker = |job: &Arc<Job>| {
        let uid = job.uid().unwrap_or_default();
        let own = pods.iter().filter(|pod| pod.owner_references().iter().any(|owner| owner.uid == uid));
        let pod = own.max_by_key(|pod| pod.creation_timestamp());
        // A Job's start time is when its queue let it go.
        let started = job.status.as_ref().and_then(|status| status.start_time.clone());
        let born = pod.and_then(|pod| pod.creation_timestamp()).or(started).or(job.creation_timestamp());
        Worker {
            job: job.name_any(),
            pod: pod.map(|pod| pod.name_any()),
            state: state(job, pod.and_then(|pod| pod.status.as_ref())),
            age: born.map_or(SignedDuration::ZERO, |born| now.duration_since(born.0)),
            deleting: job.metadata.deletion_timestamp.is_some(),
            uid,
        }
    };
    jobs.iter().map(worker).collect()
}

/// The pod knows seconds before the Job does.
fn state(job: &Job, pod: Option<&PodStatus>) -> State {
    let mut conditions = job.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let finished = conditions.any(|c| c.status == "True" && matches!(&*c.type_, "Complete" | "Failed"));
    let suspended = job.spec.as_ref().is_some_and(|spec| spec.suspend == Some(true));
    let Some(pod) = pod else {
        return match (finished, suspended) {
            (true, _) => State::Ended,
            (_, true) => State::Queued,
            _ => State::Starting { cause: None, patience: SignedDuration::from_secs(15) },
        };
    };
    match pod.phase.as_deref() {
        Some("Succeeded") => State::Ended,
        Some("Failed") => failure(pod),
        Some("Running") => State::Running,
        _ => starting(pod),
    }
}

fn containers(pod: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    pod.container_statuses.iter().chain(&pod.init_container_statuses).flatten()
}

fn failure(pod: &PodStatus) -> State {
    let disruption = pod.conditions.iter().flatten().find(|c| c.type_ == "DisruptionTarget" && c.status == "True");
    let exit = containers(pod).find_map(|container| container.state.as_ref()?.terminated.as_ref());
    let cause = match (disruption, exit) {
        (Some(disruption), _) => describe(&disruption.reason, &disruption.message),
        (_, Some(exit)) => format!("exit code {}, {}", exit.exit_code, describe(&exit.reason, &exit.message)),
        _ => describe(&pod.reason, &pod.message),
    };
    State::Failed { cause: format!("the worker failed: {cause}"), evicted: disruption.is_some() }
}

fn starting(pod: &PodStatus) -> State {
    let stuck = containers(pod).find_map(|container| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let cause = describe(&waiting.reason, &waiting.message);
        // The kubelet goes back and forth between a failed pull and backing off from it, and status should not.
        let cause = cause.rfind("ErrImagePull: ").map_or(&*cause, |start| &cause[start..]);
        STUCK.contains(&waiting.reason.as_deref()?).then(|| format!("With the image {}: {cause}", container.image))
    });
    let unscheduled = pod.conditions.iter().flatten().find(|c| c.type_ == "PodScheduled" && c.status == "False");
    let (cause, seconds) = match (stuck, unscheduled) {
        (Some(cause), _) => (Some(cause), 0),
        (_, Some(unscheduled)) => (Some(describe(&unscheduled.reason, &unscheduled.message)), 20),
        _ => (None, 45),
    };
    State::Starting { cause, patience: SignedDuration::from_secs(seconds) }
}

fn describe(reason: &Option<String>, message: &Option<String>) -> String {
    let parts: Vec<_> = [reason, message].into_iter().flatten().map(|part| part.trim()).collect();
    parts.join(": ")
}
