//! A tenant that lasts for one test.

use std::any::Any;
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{MODEL, SYSTEM, kubectl, sql, try_kubectl};

/// Far longer than any wait takes, so that only a fault reaches it.
const PATIENCE: Duration = Duration::from_secs(150);

static CLUSTER: RwLock<()> = RwLock::new(());

/// A namespace under Pod Security `restricted`, with a scripted model of its own. If its test
/// fails, it prints the resources, events and logs before it goes.
pub struct Namespace {
    pub name: String,
    _turn: Box<dyn Any>,
}

impl Namespace {
    pub fn new(purpose: &str) -> Self {
        Self::create(purpose, Box::new(CLUSTER.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// For a test that disturbs the operator or the database: no other namespace exists meanwhile.
    pub fn alone(purpose: &str) -> Self {
        Self::create(purpose, Box::new(CLUSTER.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn create(purpose: &str, turn: Box<dyn Any>) -> Self {
        // Results outlive their namespace, so a name is never used twice.
        let namespace = Self { name: format!("{purpose}-{:08x}", fastrand::u32(..)), _turn: turn };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let metadata = json!({"name": namespace.name, "labels": labels});
        namespace.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        namespace.apply_example("scripted-model.yaml");
        namespace.eventually("the scripted model", || namespace.model_stats().ok());
        namespace
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        kubectl(&[&["-n", &self.name], args].concat())
    }

    pub fn try_apply(&self, manifest: &Value) -> Result<String, String> {
        try_kubectl(&["-n", &self.name, "apply", "-f", "-"], &manifest.to_string())
    }

    #[track_caller]
    pub fn apply(&self, manifest: &Value) {
        self.try_apply(manifest).unwrap();
    }

    pub fn apply_example(&self, file: &str) {
        self.kubectl(&["apply", "-f", &format!("{}/examples/{file}", env!("CARGO_MANIFEST_DIR"))]);
    }

    /// Merges fields into a batch's spec.
    pub fn edit(&self, batch: &str, spec: Value) {
        self.kubectl(&["patch", "evalbatch", batch, "--type=merge", "-p", &json!({"spec": spec}).to_string()]);
    }

    /// The object `kind/name`, or the list `kind`.
    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&["get", what, "-o", "json"])).unwrap()
    }

    /// The names of the workers' `jobs` or `pods`.
    pub fn workers(&self, kind: &str) -> Vec<String> {
        let names = self.kubectl(&["get", kind, "-l", "app.kubernetes.io/component=worker", "-o", "name"]);
        names.lines().map(String::from).collect()
    }

    /// The Kubernetes Events that an object has.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.get("events");
        events["items"].as_array().unwrap().iter().filter(|e| e["involvedObject"]["kind"] == kind).cloned().collect()
    }

    #[track_caller]
    pub fn eventually<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = probe() {
                return found;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what} in {}", self.name);
            thread::sleep(Duration::from_millis(400));
        }
    }

    /// The first status that describes the batch's present spec and is `wanted`. The counts of each
    /// status seen on the way must add up.
    #[track_caller]
    pub fn status_when(&self, batch: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.eventually(&format!("{batch} to be {what}"), || {
            let object = self.get(&format!("evalbatch/{batch}"));
            let status = &object["status"];
            let count = |field: &str| status[field].as_u64().unwrap_or(0);
            assert_eq!(count("total"), ["pending", "running", "completed", "crashed"].map(count).iter().sum::<u64>());
            (status["observedGeneration"] == object["metadata"]["generation"] && wanted(status)).then(|| status.clone())
        })
    }

    #[track_caller]
    pub fn in_phase(&self, batch: &str, phase: &str) -> Value {
        self.status_when(batch, phase, |status| status["phase"] == phase)
    }

    #[track_caller]
    pub fn completed(&self, batch: &str) -> Value {
        self.in_phase(batch, "Completed")
    }

    #[track_caller]
    pub fn has_completed(&self, batch: &str, runs: u64) -> Value {
        self.status_when(batch, "under way", |status| status["completed"].as_u64() >= Some(runs))
    }

    /// The message with which the batch is blocked for `reason`.
    #[track_caller]
    pub fn blocked(&self, batch: &str, reason: &str) -> String {
        self.blocked_saying(batch, reason, "")
    }

    /// On a busy node, pods that are only slow can block a batch for the same reason first.
    #[track_caller]
    pub fn blocked_saying(&self, batch: &str, reason: &str, phrase: &str) -> String {
        let status = self.status_when(batch, &format!("{reason}, saying {phrase:?}"), |status| {
            let stalled = condition(status, "Stalled");
            stalled["reason"] == reason && stalled["message"].as_str().is_some_and(|text| text.contains(phrase))
        });
        assert_eq!(status["phase"], "Blocked");
        assert_eq!(condition(&status, "Stalled")["status"], "True");
        assert_eq!(condition(&status, "Ready")["status"], "False");
        condition(&status, "Stalled")["message"].as_str().unwrap().into()
    }

    /// The status of a campaign, once it describes the present spec and is `wanted`.
    #[track_caller]
    pub fn campaign_when(&self, name: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.eventually(&format!("{name} to be {what}"), || {
            let mut object = self.get(&format!("evalcampaign/{name}"));
            let status = object["status"].take();
            (status["observedGeneration"] == object["metadata"]["generation"] && wanted(&status)).then_some(status)
        })
    }

    /// These columns of the namespace's rows in `runs`.
    #[track_caller]
    pub fn runs(&self, columns: &str, filter: &str) -> Vec<Value> {
        sql(&format!("SELECT {columns} FROM runs WHERE namespace = '{}' AND {filter}", self.name))
    }

    /// The model server's own count of what it has served; null before its first call.
    pub fn served(&self) -> Value {
        self.model_stats().unwrap()[MODEL].take()
    }

    fn model_stats(&self) -> Result<Value, String> {
        self.model_page("stats").map(|text| serde_json::from_str(&text).unwrap())
    }

    pub fn model_page(&self, path: &str) -> Result<String, String> {
        fetch(&self.name, "scripted-model:8000", path)
    }

    /// The values of the operator's series of this name that have the namespace and these labels.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let labels = [labels, &[("namespace", &self.name)]].concat();
        fetch(SYSTEM, "evalyard:8080", "metrics")
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} "))
            .filter(|(found, _)| labels.iter().all(|(label, value)| found.contains(&format!("{label}=\"{value}\""))))
            .map(|(_, value)| value.parse().unwrap())
            .collect()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let print = |namespace: &str, command: &str| {
            let args: Vec<_> = ["-n", namespace].into_iter().chain(command.split(' ')).collect();
            println!("--- kubectl {}\n{}", args.join(" "), try_kubectl(&args, "").unwrap_or_else(|error| error));
        };
        if thread::panicking() {
            print(&self.name, r#"get evals -o jsonpath={range.items[*]}{.metadata.name}{"\t"}{.status}{"\n"}{end}"#);
            print(&self.name, "get jobs,pods");
            print(&self.name, "events --types=Warning");
            print(&self.name, "logs -l app.kubernetes.io/component=worker --prefix --tail=10");
            print(SYSTEM, "logs deployment/evalyard --tail=30");
        }
        print(&self.name, &format!("delete namespace {} --wait=false", self.name));
    }
}

/// The condition of this type in a status, or null.
pub fn condition<'a>(status: &'a Value, name: &str) -> &'a Value {
    status["conditions"].as_array().and_then(|all| all.iter().find(|c| c["type"] == name)).unwrap_or(&Value::Null)
}

pub fn fetch_from_pod(namespace: &str, pod: &str, path: &str) -> Result<String, String> {
    try_kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{namespace}/pods/{pod}/proxy/{path}")], "")
}

pub fn fetch(namespace: &str, service: &str, path: &str) -> Result<String, String> {
    try_kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{namespace}/services/{service}/proxy/{path}")], "")
}
