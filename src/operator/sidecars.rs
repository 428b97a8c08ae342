//! The containers beside a worker, in which a model's code and the user's programs run.

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use super::jobs::{from_secret, resources};
use crate::{
    api::WorkerPod,
    sandbox::{Sidecar, sidecar::SOCKETS},
};

const PROGRAM_FOLDER: &str = "/.evalyard";

/// Adds `sidecars` to a pod whose one container is the worker.
pub fn attach(pod: &mut Value, sidecars: &BTreeSet<Sidecar>, settings: &WorkerPod) {
    if sidecars.is_empty() {
        return;
    }
    let worker = pod["containers"][0].clone();
    let program = format!("{PROGRAM_FOLDER}/evalyard");
    // The binary is static, so it runs in any image.
    let install = json!({
        "name": "install",
        "image": worker["image"],
        "imagePullPolicy": worker["imagePullPolicy"],
        "args": ["sidecar", "install", program],
        "volumeMounts": [{"name": "evalyard", "mountPath": PROGRAM_FOLDER}],
        "resources": worker["resources"],
        "terminationMessagePolicy": worker["terminationMessagePolicy"],
        "securityContext": worker["securityContext"],
    });
    push(&mut pod["initContainers"], install);
    push(&mut pod["volumes"], json!({"name": "evalyard", "emptyDir": {}}));

    for sidecar in sidecars {
        let (name, socket) = (sidecar.name(), sidecar.socket(Path::new(SOCKETS)));
        // A volume for each socket, since whoever reaches one can run anything with that sidecar's Secrets.
        let socket_mount = json!({"name": name, "mountPath": socket.parent()});
        let scratch = format!("{name}-tmp");
        let container = json!({
            "name": name,
            "image": sidecar.image(),
            // This is what makes an init container a sidecar, which Kubernetes ends after the worker.
            "restartPolicy": "Always",
            "command": [program, "sidecar", "serve", socket],
            "env": environment(sidecar),
            "volumeMounts": [
                {"name": "evalyard", "mountPath": PROGRAM_FOLDER, "readOnly": true},
                {"name": scratch, "mountPath": "/tmp"},
                socket_mount,
            ],
            "resources": resources(&settings.sidecar_resources),
            "terminationMessagePolicy": worker["terminationMessagePolicy"],
            "securityContext": worker["securityContext"],
        });
        push(&mut pod["initContainers"], container);
        push(&mut pod["containers"][0]["volumeMounts"], socket_mount);
        for volume in [name, scratch] {
            push(&mut pod["volumes"], json!({"name": volume, "emptyDir": {}}));
        }
    }
}

/// Literal values go over the socket instead, because the kubelet would expand `$(NAME)` in them.
fn environment(sidecar: &Sidecar) -> Vec<Value> {
    let mut env = Vec::from(["HOME", "TMPDIR"].map(|name| json!({"name": name, "value": "/tmp"})));
    if let Sidecar::Program(program) = sidecar {
        env.extend(program.secrets().map(|(name, secret)| from_secret(name, &secret.name, &secret.key)));
    }
    env
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
}
