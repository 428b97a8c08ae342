//! Scorers that run something get their own sidecars.

use serde_json::json;

use crate::harness::{Namespace, batch, team};

#[test]
fn tests_and_a_command_each_grade_their_family() {
    let ns = Namespace::new("scorers");
    let task = |id, family, gold| json!({"id": id, "family": family, "question": id, "answer": gold});
    let tasks = [task("a", "code", "assert f() == 1"), task("b", "code", "assert f() == 2"), task("c", "own", "def")];
    let grade = "import json; t = json.loads(input()); print(json.dumps({'success': t['gold'] in t['prediction']}))";
    let scoring =
        json!({"scorer": "Tests", "families": {"own": {"scorer": "Command", "command": ["python3", "-c", grade]}}});
    ns.apply(&team(json!({"answer": "def f(): return 1"})));
    ns.apply(&batch("code", 0, json!({"dataset": {"name": "code", "tasks": tasks}, "scoring": scoring})));
    let status = ns.completed("code");
    assert_eq!((&status["completed"], &status["passed"]), (&json!(3), &json!(2)));
}
