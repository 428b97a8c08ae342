//! Datasets that a loader Job reads: from the web, from a volume, and from a ConfigMap through a template.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, question, sql, team, try_kubectl};

/// The sandbox's default, which the test cluster has.
const IMAGE: &str = "docker.io/library/python:3.13-slim";

/// Serves the folder `/data` to callers that have the token.
const SERVER: &str = "
import http.server
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        super().do_GET() if self.headers['Authorization'] == 'Bearer sesame' else self.send_error(401)
http.server.ThreadingHTTPServer(('', 8000), Handler).serve_forever()
";

/// The claim `data`, and the pod and Service `files` that serve it.
fn serve_files(ns: &Namespace) {
    let object = |kind, name, spec| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {"app": name}}, "spec": spec});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Mi"}}});
    ns.apply(&object("PersistentVolumeClaim", "data", claim));
    ns.apply(&object("Service", "files", json!({"selector": {"app": "files"}, "ports": [{"port": 8000}]})));
    let pod = json!({
        "terminationGracePeriodSeconds": 0,
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "fsGroup": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "containers": [{
            "name": "files", "image": IMAGE, "command": ["python3", "-c", SERVER], "workingDir": "/data",
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
            "readinessProbe": {"tcpSocket": {"port": 8000}, "periodSeconds": 1},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    });
    ns.apply(&object("Pod", "files", pod));
    ns.kubectl(&["wait", "--for=condition=Ready", "pod/files", "--timeout=150s"]);
}

fn put(ns: &Namespace, name: &str, content: &str) {
    try_kubectl(&["-n", &ns.name, "exec", "-i", "files", "--", "sh", "-c", &format!("cat > {name}")], content).unwrap();
}

fn on(name: &str, dataset: Value) -> Value {
    batch(name, 0, json!({"dataset": dataset, "execution": {"mode": "Pooled"}}))
}

#[test]
fn a_loader_reads_a_url_and_a_volume_once_and_its_faults_can_be_mended() {
    let ns = Namespace::new("loader");
    serve_files(&ns);
    let rows = format!("question,answer,file_name\n{},101,note.txt\n{},102,\n", question(1), question(2));
    put(&ns, "note.txt", "Nothing to add.");
    put(&ns, "good.csv", &rows);
    put(&ns, "bad.csv", &format!("{rows}too,many,cells,here\n"));

    ns.apply(&team(json!({})));
    ns.apply(&on(
        "web",
        json!({"url": "http://files:8000/good.csv", "tokenSecretRef": {"name": "hub", "key": "token"}}),
    ));
    ns.apply(&on("volume", json!({"path": "bad.csv", "claimName": "data"})));
    assert!(ns.blocked("web", "PodCannotStart").contains("secret \"hub\" not found"));
    assert!(ns.blocked("volume", "DatasetInvalid").contains("bad.csv line 4: it has 4 cells"));

    ns.kubectl(&["create", "secret", "generic", "hub", "--from-literal=token=sesame"]);
    put(&ns, "bad.csv", &rows);
    assert_eq!([&ns.completed("web")["completed"], &ns.completed("volume")["completed"]], [2, 2]);
    assert_eq!(ns.kubectl(&["logs", "files"]).matches("GET /good.csv").count(), 1);
    let stored = sql(&format!("SELECT count(*) AS files FROM files WHERE namespace = '{}'", ns.name));
    assert_eq!(stored, [json!({"files": 1})]);
}

#[test]
fn a_template_over_a_config_map_is_filled_in_by_a_loader() {
    let ns = Namespace::new("template");
    ns.apply(&team(json!({})));
    ns.kubectl(&["create", "configmap", "sums", "--from-literal=t.csv=a,b,answer\n2,3,5\n"]);
    let fields = json!({"question": "What is {{ a }} + {{ b }}?"});
    let mut batch = on("sums", json!({"configMap": {"name": "sums", "key": "t.csv"}, "fields": fields}));
    // No node has this label, so the loader waits.
    batch["spec"]["execution"]["pod"] = json!({"nodeSelector": {"pool": "none"}});
    ns.apply(&batch);
    ns.in_phase("sums", "Loading");
    ns.edit("sums", json!({"execution": {"pod": null}}));
    assert_eq!(ns.completed("sums")["passed"], 1);
}
