//! The test cluster's own processes, which kubectl cannot signal or weigh.

use std::process::Command;

use super::kubectl;

/// Returns false if the pod has no process left.
pub fn signal_pod(pod: &str, signal: &str) -> bool {
    on_node(&format!("kill -s {signal} {}", processes(pod))).is_some()
}

/// The resident memory of a pod with one process, less its program's own pages.
pub fn kilobytes(pod: &str) -> u64 {
    let line = on_node(&format!("grep RssAnon /proc/{}/status", processes(pod))).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// The ids of its containers' processes. They are found by its UID, since another cluster on this machine may have a
/// pod of the same name, and by its host name, which the pause container lacks.
fn processes(pod: &str) -> String {
    let named = format!("--field-selector=metadata.name={pod}");
    let uid = kubectl(&["get", "pods", "-A", &named, "-o", "jsonpath={.items[*].metadata.uid}"]);
    if uid.is_empty() {
        return uid;
    }
    let script = format!(
        "for p in $(grep -ls 'pod{}' /proc/[0-9]*/cgroup | cut -d/ -f3); do
            if grep -qszx HOSTNAME={pod} /proc/$p/environ; then printf '%s ' $p; fi
        done",
        uid.replace('-', ".")
    );
    on_node(&script).unwrap().trim_end().to_owned()
}

/// The node starts it again.
pub fn kill_api_server() {
    let script = r#"for p in /proc/[0-9]*; do
        if [ "$p/ns/net" -ef /proc/self/ns/net ] && grep -qsx kube-apiserver "$p/comm"; then exec kill -s KILL "${p#/proc/}"; fi
    done; exit 1"#;
    on_node(script).expect("the node has no API server");
}

fn on_node(script: &str) -> Option<String> {
    let mut dev = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/dev"));
    let output = dev.args(["exec", "bash", "-c", script]).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}
