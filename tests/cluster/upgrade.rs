//! The release is changed under running work: more replicas, fewer namespaces, another database.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Namespace, SYSTEM, batch, fetch_from_pod, helm, kubectl, sql, team, try_kubectl};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/evalyard");

/// Puts the release back as it was when it is dropped.
struct Upgraded;

impl Upgraded {
    fn with(values: &str) -> Self {
        let upgraded = Self;
        upgrade(&["--set", values]);
        upgraded
    }
}

impl Drop for Upgraded {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{:?}", try_kubectl(&["-n", SYSTEM, "logs", "deployment/evalyard", "--tail=20"], ""));
        }
        upgrade(&[]);
    }
}

fn upgrade(arguments: &[&str]) {
    helm(
        &[&["upgrade", "evalyard", CHART, "-n", SYSTEM, "--reset-values", "--wait", "--timeout=2m"], arguments]
            .concat(),
    );
}

/// The pod that holds the lease, once it says so itself, and what each operator exports.
fn leader(ns: &Namespace) -> (String, Vec<String>) {
    ns.eventually("a leader", || {
        let holder = kubectl(&["-n", SYSTEM, "get", "lease", "evalyard", "-o", "jsonpath={.spec.holderIdentity}"]);
        let selector = "app.kubernetes.io/component=operator";
        let pods = kubectl(&["-n", SYSTEM, "get", "pods", "-l", selector, "-o", "jsonpath={.items[*].metadata.name}"]);
        let metrics = |pod: &str| fetch_from_pod(SYSTEM, &format!("{pod}:8080"), "metrics").ok();
        metrics(&holder)
            .filter(|text| text.contains("\nevalyard_leader 1\n") && text.contains("evalyard_batch_runs"))?;
        Some((holder, pods.split(' ').map(metrics).collect::<Option<_>>()?))
    })
}

#[test]
fn an_upgrade_and_a_change_of_leader_in_the_middle_of_a_batch_lose_nothing() {
    let (ns, tasks) = (Namespace::alone("upgrade"), 120);
    ns.apply(&team(json!({"latencyMs": 1500})));
    let at_once = |runs: u32| json!({"execution": {"mode": "Pooled", "parallelism": runs}});
    ns.apply(&batch("sums", tasks, at_once(1)));
    ns.has_completed("sums", 1);

    // Another pull policy changes the workers' Jobs, as another image would.
    let _release = Upgraded::with("operator.replicas=2,image.pullPolicy=Never");
    let (first, exported) = leader(&ns);
    assert_eq!(exported.iter().filter(|text| text.contains("\nevalyard_leader 1\n")).count(), 1);
    assert_eq!(exported.iter().filter(|text| text.contains("evalyard_batch_runs")).count(), 1);
    kubectl(&["-n", SYSTEM, "delete", "pod", &first]);
    assert_ne!(leader(&ns).0, first);

    assert_eq!(ns.get("evalbatch/sums")["status"]["phase"], "Running");
    ns.edit("sums", at_once(60));
    assert_eq!(ns.completed("sums")["passed"], tasks);
    assert_eq!(ns.served()["calls"], 2 * tasks);
}

#[test]
fn an_operator_of_chosen_namespaces_has_no_rights_elsewhere_and_leaves_other_batches_alone() {
    let ns = Namespace::alone("watched");
    let elsewhere = format!("{}-not", ns.name);
    kubectl(&["create", "namespace", &elsewhere]);
    for manifest in [team(json!({})), batch("other", 1, json!({"suspend": true}))] {
        try_kubectl(&["-n", &elsewhere, "apply", "-f", "-"], &manifest.to_string()).unwrap();
    }
    let owned = || sql(&format!("SELECT 1 FROM batches WHERE namespace = '{elsewhere}' AND owner IS NOT NULL")).len();
    ns.eventually("the other batch", || (owned() == 1).then_some(()));

    let _release = Upgraded::with(&format!("watchNamespaces={{default,{}}}", ns.name));
    ns.apply(&team(json!({})));
    let queue = json!({"kueue.x-k8s.io/queue-name": "evals"});
    ns.apply(&batch("sums", 1, json!({"execution": {"pod": {"labels": queue}}})));
    ns.completed("sums");
    assert_eq!(ns.get(&ns.workers("jobs")[0])["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "evals");
    assert_eq!(owned(), 1);
    let operator = format!("--as=system:serviceaccount:{SYSTEM}:evalyard");
    assert!(try_kubectl(&["auth", "can-i", &operator, "-n", &elsewhere, "create", "jobs"], "").is_err());
    kubectl(&["delete", "namespace", &elsewhere, "--wait=false"]);
}

/// The certificate of a CA, and a certificate and key for `host` that it has signed.
fn certificates(host: &str) -> [String; 3] {
    let folder = tempfile::tempdir().unwrap();
    let signed = format!(
        "-subj /CN=db -keyout key -out crt -CA ca -CAkey ca-key -addext basicConstraints=CA:FALSE \
         -addext subjectAltName=DNS:{host}"
    );
    for arguments in ["-subj /CN=ca -keyout ca-key -out ca", &signed] {
        let arguments = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {arguments}");
        let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    ["ca", "crt", "key"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap())
}

/// A PostgreSQL that takes only TLS connections. Returns its URL and its CA.
fn start_outside_database(ns: &Namespace) -> (String, String) {
    let host = format!("db.{}.svc", ns.name);
    let [ca, certificate, key] = certificates(&host);
    let metadata = json!({"name": "db", "labels": {"app": "db"}});
    let files =
        json!({"crt": certificate, "key": key, "hba": "hostssl all all all scram-sha-256\nlocal all all trust"});
    ns.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files}));
    let service = json!({"selector": metadata["labels"], "ports": [{"port": 5432}]});
    ns.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}));
    let image =
        kubectl(&["-n", SYSTEM, "get", "pod", "evalyard-postgres-0", "-o", "jsonpath={.spec.containers[0].image}"]);
    let start = "initdb -N -D /tmp/pg -U postgres -E UTF8 --locale C &&
        printf '%s\\n' \"CREATE ROLE evalyard LOGIN CREATEROLE PASSWORD 'pw'\" 'CREATE DATABASE evalyard OWNER evalyard' |
        postgres --single -D /tmp/pg postgres &&
        exec postgres -D /tmp/pg -k /tmp -h '*' -l --hba_file=/tls/hba --ssl_cert_file=/tls/crt --ssl_key_file=/tls/key";
    let user =
        json!({"runAsNonRoot": true, "runAsUser": 999, "fsGroup": 999, "seccompProfile": {"type": "RuntimeDefault"}});
    ns.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {
        "securityContext": user,
        "volumes": [{"name": "tls", "secret": {"secretName": "db", "defaultMode": 0o440}}],
        "containers": [{
            "name": "db", "image": image, "command": ["sh", "-c", start],
            "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    }}));
    (format!("postgres://evalyard:pw@{host}/evalyard"), ca)
}

#[test]
fn the_operator_and_its_workers_verify_an_outside_database_against_its_ca() {
    let ns = Namespace::alone("outside");
    let (url, ca) = start_outside_database(&ns);
    let [stranger, ..] = certificates("elsewhere");
    let data = json!({"url": url, "ca.crt": ca, "stranger.crt": stranger});
    let secret: Value =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "outside"}, "stringData": data});
    try_kubectl(&["-n", SYSTEM, "apply", "-f", "-"], &secret.to_string()).unwrap();
    let values = "database.existingSecret=outside,database.caSecret=outside";

    let _release = Upgraded::with(values);
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({})));
    assert_eq!(ns.completed("sums")["passed"], 2);

    helm(&["upgrade", "evalyard", CHART, "-n", SYSTEM, "--set", values, "--set", "database.caSecretKey=stranger.crt"]);
    ns.eventually("the certificate to be refused", || {
        let log = try_kubectl(&["-n", SYSTEM, "logs", "deployment/evalyard"], "").ok()?;
        log.contains("invalid peer certificate").then_some(())
    });
}
