//! kubectl, helm and psql, aimed at the test cluster and at no other.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

/// The namespace of the chart's release.
pub const SYSTEM: &str = "evalyard-system";

/// What kubectl printed, or its complaint.
pub fn try_kubectl(args: &[&str], input: &str) -> Result<String, String> {
    run("kubectl", args, input)
}

#[track_caller]
pub fn kubectl(args: &[&str]) -> String {
    try_kubectl(args, "").unwrap()
}

#[track_caller]
pub fn helm(args: &[&str]) -> String {
    run("helm", args, "").unwrap()
}

/// The binary of this build, which kubectl finds as a plugin.
#[track_caller]
pub fn kubectl_eval(args: &[&str]) -> String {
    let plugins = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_evalyard"), plugins.path().join("kubectl-eval")).unwrap();
    let path = format!("PATH={}:{}", plugins.path().display(), std::env::var("PATH").unwrap());
    run("env", &[&["-u", "EVALYARD_DATABASE_URL", &path, "kubectl", "eval"], args].concat(), "").unwrap()
}

/// Commands as the manual gives them.
#[track_caller]
pub fn shell(script: &str) -> String {
    run("bash", &["-ec", script], "").unwrap()
}

/// The rows of a query, each as an object.
#[track_caller]
pub fn sql(query: &str) -> Vec<Value> {
    let query = format!("SELECT coalesce(json_agg(answer), '[]') FROM ({query}) answer");
    serde_json::from_str(&execute(&query)).unwrap()
}

/// What psql prints for a statement.
#[track_caller]
pub fn execute(statement: &str) -> String {
    kubectl(&["-n", SYSTEM, "exec", "evalyard-postgres-0", "--", "psql", "-AtXc", statement])
}

fn run(program: &str, args: &[&str], input: &str) -> Result<String, String> {
    // Not KUBECONFIG, which may lead to a cluster that matters.
    let kubeconfig = std::env::var_os("EVALYARD_TEST_KUBECONFIG")
        .expect("EVALYARD_TEST_KUBECONFIG is not set; run these tests with ./dev test cluster");
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let output = Command::new(program).env("KUBECONFIG", kubeconfig).args(args).stdin(stdin).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{program} {}: {}{}", args.join(" "), text(&output.stdout), text(&output.stderr)))
    }
}

/// The operator's pod, when it has one replica.
pub fn operator_pod() -> String {
    let selector = "--selector=app.kubernetes.io/component=operator";
    let newest = "jsonpath={.items[-1].metadata.name}";
    kubectl(&["-n", SYSTEM, "get", "pods", selector, "--sort-by=.metadata.creationTimestamp", "-o", newest])
}
