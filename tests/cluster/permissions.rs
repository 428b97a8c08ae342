//! What the chart lets the operator do, as the API server sees it.

use serde_json::json;

use crate::harness::{Namespace, SYSTEM, batch, team, try_kubectl};

#[test]
fn a_namespaces_viewers_and_editors_reach_its_evals() {
    let ns = Namespace::new("roles");
    for role in ["view", "edit"] {
        ns.kubectl(&["create", "rolebinding", role, "--clusterrole", role, "--user", role]);
    }
    let can =
        |user, verb| try_kubectl(&["auth", "can-i", "--as", user, "-n", &ns.name, verb, "evalcampaigns"], "").is_ok();
    ns.eventually("the roles", || (can("view", "list") && can("edit", "list") && can("edit", "create")).then_some(()));
    assert!(!can("view", "create"));
}

#[test]
fn the_operator_reads_no_secret_but_its_own_and_workers_get_no_token() {
    let ns = Namespace::new("permissions");
    let operator = format!("--as=system:serviceaccount:{SYSTEM}:evalyard");
    let can =
        |namespace, verb, what| try_kubectl(&["auth", "can-i", &operator, "-n", namespace, verb, what], "").is_ok();

    assert!(can(SYSTEM, "get", "secrets/evalyard-postgres"));
    assert!(can(&ns.name, "patch", "secrets/evalyard-database"));
    assert!(!can(SYSTEM, "get", "secrets/another"));
    for (verb, what) in [
        ("get", "secrets/evalyard-database"),
        ("list", "secrets"),
        ("create", "secrets"),
        ("patch", "secrets/another"),
        ("patch", "evalteams"),
        ("create", "pods"),
    ] {
        assert!(!can(&ns.name, verb, what), "the operator may {verb} {what}");
    }

    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 1, json!({})));
    ns.completed("sums");
    assert_eq!(ns.get(&ns.workers("pods")[0])["spec"]["automountServiceAccountToken"], false);
}
