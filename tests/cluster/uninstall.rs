//! Removing the release loses nothing.

use serde_json::json;

use crate::harness::{Namespace, SYSTEM, batch, helm, kubectl, team};

#[test]
fn resources_and_results_outlive_the_release_and_the_databases_password() {
    let ns = Namespace::alone("uninstall");
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({})));
    ns.completed("sums");

    helm(&["uninstall", "evalyard", "-n", SYSTEM, "--cascade=foreground", "--wait"]);
    kubectl(&["-n", SYSTEM, "delete", "secret", "evalyard-postgres"]);
    let edited = ns.try_apply(&batch("sums", 2, json!({"attempts": 2})));
    helm(&["install", "evalyard", concat!(env!("CARGO_MANIFEST_DIR"), "/charts/evalyard"), "-n", SYSTEM, "--wait"]);

    assert!(edited.unwrap().contains("configured"), "the batch should still have been there");
    assert_eq!(ns.completed("sums")["passed"], 4);
    assert_eq!(ns.served()["calls"], 8);
}
