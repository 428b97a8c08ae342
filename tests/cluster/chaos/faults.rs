//! What is done to the cluster.

use serde_json::{Value, json};

use crate::harness::{Namespace, SYSTEM, kubectl, node, operator_pod, sql, try_kubectl};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillWorker(&'static str),
    DeleteJob(&'static str),
    KillOperator,
    DoubleOperator,
    CrashPostgres,
    KillApiServer,
}

impl Fault {
    pub fn all(batches: &[&'static str]) -> Vec<Self> {
        let of_workers = batches.iter().flat_map(|batch| [Self::KillWorker(batch), Self::DeleteJob(batch)]);
        of_workers.chain([Self::KillOperator, Self::DoubleOperator, Self::CrashPostgres, Self::KillApiServer]).collect()
    }

    /// Returns once the test can reach the cluster again, with what must stay until the end.
    pub fn inject(self, ns: &Namespace, frozen: &Frozen) -> Option<Twin> {
        match self {
            Self::KillWorker(batch) => drop(signal_busy_worker(ns, batch, "KILL", &frozen.pod)),
            Self::DeleteJob(batch) => {
                let pod = ns.eventually("a busy worker", || busy_worker(ns, batch, &frozen.pod));
                let job = pod.rsplit_once('-').unwrap().0;
                ns.kubectl(&["delete", "job", job, "--wait=false", "--ignore-not-found"]);
            }
            Self::KillOperator => {
                let pod = operator_pod();
                node::signal_pod(&pod, "KILL");
                // A new pod, because the kubelet restarts a container ever more slowly.
                kubectl(&["-n", SYSTEM, "delete", "pod", &pod, "--wait=false", "--ignore-not-found"]);
            }
            Self::DoubleOperator => return Some(Twin::start()),
            Self::CrashPostgres => {
                assert!(node::signal_pod("evalyard-postgres-0", "KILL"));
                // Not by force, or the old container could come back beside the new one.
                kubectl(&["-n", SYSTEM, "delete", "pod", "evalyard-postgres-0"]);
                let ready = ["-n", SYSTEM, "exec", "evalyard-postgres-0", "--", "pg_isready"];
                ns.eventually("PostgreSQL", || try_kubectl(&ready, "").ok());
            }
            Self::KillApiServer => {
                node::kill_api_server();
                ns.eventually("the API server", || try_kubectl(&["get", "--raw", "/readyz"], "").ok());
            }
        }
        None
    }
}

fn busy_worker(ns: &Namespace, batch: &str, except: &str) -> Option<String> {
    let query = format!(
        "SELECT worker FROM tries JOIN batches USING (batch_key, namespace)
         WHERE namespace = '{}' AND name = '{batch}' AND outcome IS NULL AND worker <> '{except}'
         ORDER BY started_at DESC LIMIT 1",
        ns.name
    );
    // On a slow machine the faults can outlast the work.
    let object = ns.get(&format!("evalbatch/{batch}"));
    if object["status"]["pending"] == 0 && object["status"]["observedGeneration"] == object["metadata"]["generation"] {
        ns.edit(batch, json!({"attempts": object["spec"]["attempts"].as_u64().unwrap() + 2}));
    }
    Some(sql(&query).first()?["worker"].as_str()?.to_owned())
}

fn signal_busy_worker(ns: &Namespace, batch: &str, signal: &str, except: &str) -> String {
    ns.eventually("a busy worker", || busy_worker(ns, batch, except).filter(|pod| node::signal_pod(pod, signal)))
}

/// A worker that is stopped with runs in its hands.
pub struct Frozen {
    pod: String,
}

pub fn freeze(ns: &Namespace, batch: &str) -> Frozen {
    let pod = signal_busy_worker(ns, batch, "STOP", "");
    // Its runs fill slots, and the other faults need a busy worker too.
    let slots = ns.get(&format!("evalbatch/{batch}"))["spec"]["execution"]["parallelism"].as_u64().unwrap();
    ns.edit(batch, json!({"execution": {"parallelism": slots + 2}}));
    Frozen { pod }
}

impl Frozen {
    /// Lets it go on if its runs have been taken from it, and says whether they have.
    pub fn thaw_if_replaced(&self) -> bool {
        // Once thawed it may claim again, until Kubernetes gets round to ending it.
        let outcomes = sql(&format!("SELECT DISTINCT outcome FROM tries WHERE worker = '{}'", self.pod));
        let has = |outcome: Value| outcomes.iter().any(|row| row["outcome"] == outcome);
        let replaced = has("lost".into()) || !has(Value::Null);
        if replaced {
            node::signal_pod(&self.pod, "CONT");
        }
        replaced
    }
}

/// A second operator that holds a lease of its own, so that both act at once.
pub struct Twin(Value);

impl Twin {
    fn start() -> Self {
        let deployment = kubectl(&["-n", SYSTEM, "get", "deployment/evalyard", "-o", "json"]);
        let mut spec = serde_json::from_str::<Value>(&deployment).unwrap()["spec"]["template"]["spec"].take();
        spec["containers"][0]["args"].as_array_mut().unwrap().push("--lease=twin".into());
        let metadata = json!({"name": "twin"});
        let rbac = "rbac.authorization.k8s.io/v1";
        let leases = json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]});
        let twin = json!({"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": [leases]},
            {"apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata,
             "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "twin"},
             "subjects": [{"kind": "ServiceAccount", "name": spec["serviceAccountName"]}]},
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec},
        ]});
        try_kubectl(&["-n", SYSTEM, "apply", "-f", "-"], &twin.to_string()).unwrap();
        kubectl(&["-n", SYSTEM, "wait", "--for=jsonpath={.status.phase}=Running", "pod/twin", "--timeout=2m"]);
        Self(twin)
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        let _ = try_kubectl(&["-n", SYSTEM, "delete", "-f", "-"], &self.0.to_string());
        let _ = try_kubectl(&["-n", SYSTEM, "delete", "lease/twin"], "");
    }
}
