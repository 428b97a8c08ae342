//! The test cluster's own processes, which kubectl cannot signal or weigh.

use std::process::Command;

/// Lists the processes of the pod `$1`. A pod's host name is its name, which no other process has.
const PROCESSES: &str = r#"$(grep -lzx "HOSTNAME=$1" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)"#;

/// Returns false if the pod has no process left.
pub fn signal_pod(pod: &str, signal: &str) -> bool {
    on_node(&format!(r#"kill -s "$2" {PROCESSES}"#), &[pod, signal]).is_some()
}

/// The resident memory of a pod with one process, less its program's own pages.
pub fn kilobytes(pod: &str) -> u64 {
    let line = on_node(&format!("grep RssAnon /proc/{PROCESSES}/status"), &[pod]).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// The node starts it again.
pub fn kill_api_server() {
    let script = r#"for p in /proc/[0-9]*; do
        if [ "$p/ns/net" -ef /proc/self/ns/net ] && grep -qsx kube-apiserver "$p/comm"; then exec kill -s KILL "${p#/proc/}"; fi
    done; exit 1"#;
    on_node(script, &[]).expect("the node has no API server");
}

fn on_node(script: &str, arguments: &[&str]) -> Option<String> {
    let mut dev = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/dev"));
    let output = dev.args(["exec", "bash", "-c", script, "bash"]).args(arguments).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}
