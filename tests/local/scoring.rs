//! Scorers as a batch, `rescore` and `score` use them.

use serde_json::{Value, json};

use crate::harness::{Project, batch, pick, script};

fn with_golds(golds: &[Value], scoring: Value) -> Value {
    let tasks = golds
        .iter()
        .enumerate()
        .map(|(n, gold)| json!({"id": format!("t{n}"), "question": format!("Q{n}"), "answer": gold}));
    batch("b", 0, json!({"dataset": {"tasks": tasks.collect::<Vec<_>>()}, "scoring": scoring}))
}

#[tokio::test]
async fn withheld_answers_block_a_batch_until_it_is_unscored_and_then_it_has_no_rate() {
    let project = Project::new().await;
    let (team, golds) = (project.team(script(json!({"answer": "..."}))), [json!("?"), json!("")]);
    let blocked = project.run(&[team.clone(), with_golds(&golds, json!({"scorer": "Gaia"}))]).await;
    blocked.assert_fails_saying(&["TooManyExcluded", "withheld"]);

    let ran = project.run(&[team, with_golds(&golds, json!({"scorer": "None"}))]).await;
    ran.ok();
    let shown =
        pick(&ran.status(), &["completed", "unscored", "passAt1", "passAt1OfAll", "interval", "passAtK", "verdict"]);
    assert_eq!(shown, json!([2, true, null, null, null, null, null]));
    assert_eq!(project.sql("SELECT count(final_answer), count(success) AS s FROM runs").await, json!([[2, 0]]));
    assert!(!project.evalyard(&["report", "b"]).await.ok().contains("0.000"));
    project
        .evalyard(&["rescore", "b", "--scorer", "Gaia"])
        .await
        .assert_fails_saying(&["none of the runs", "withheld"]);
}

#[tokio::test]
async fn crashes_are_in_one_rate_only_and_with_nothing_else_there_is_no_rate() {
    let project = Project::new().await;
    let team = project.team(script(json!({"answer": "0"})));
    let crashing = |name, from: u32| {
        let grade = format!(
            "import json; n = json.loads(input())['gold']; assert n < {from}; print(json.dumps({{'success': n == 1001}}))"
        );
        batch(
            name,
            10,
            json!({"execution": {"retries": 0}, "scoring": {"scorer": "Command", "command": ["python3", "-c", grade]}}),
        )
    };
    let fields = ["crashed", "passAt1", "passAt1OfAll", "verdict"];
    let most = project.run(&[team.clone(), crashing("most", 1003)]).await.status();
    assert_eq!(pick(&most, &fields), json!([8, 0.5, 0.1, "INCONCLUSIVE"]));
    let served = project.served().await;
    let all = project.run(&[team, crashing("all", 0)]).await.status();
    assert_eq!(pick(&all, &fields), json!([10, null, null, "INCONCLUSIVE"]));
    assert_eq!(project.served().await, served);
}

#[tokio::test]
async fn a_scorer_that_is_missing_blocks_the_batch_before_any_model_call() {
    let project = Project::new().await;
    let missing = batch("b", 3, json!({"scoring": {"scorer": "Command", "command": ["./grade"]}}));
    project.run(&[project.team(json!({})), missing]).await.assert_fails_saying(&["ScorerUnavailable", "./grade"]);
    assert_eq!(project.served().await, Value::Null);
}

#[tokio::test]
async fn rescoring_calls_no_model_and_keeps_the_first_result() {
    let project = Project::new().await;
    let team = project.team(script(json!({"answer": "$5"})));
    project.run(&[team, with_golds(&[json!(5), json!(6), json!("$5"), json!("five")], json!({}))]).await.ok();
    let served = project.served().await;
    for _ in 0..2 {
        let result = project.evalyard(&["rescore", "b", "--scorer", "numeric", "-o", "json"]).await.json();
        assert_eq!(pick(&result, &["graded", "passed", "nowRight", "firstPassAt1"]), json!([3, 2, 1, 1.0 / 3.0]));
    }
    let rows =
        project.sql("SELECT r.success, s.success AS now FROM runs r JOIN scores s USING (run_id) ORDER BY task_id");
    assert_eq!(rows.await, json!([[false, true], [false, false], [true, true], [false, null]]));
    assert_eq!(project.served().await, served);
}

#[tokio::test]
async fn score_keeps_the_digits_of_long_numbers_and_names_a_bad_line() {
    let project = Project::new().await;
    let row = |prediction| format!(r#"{{"prediction": {prediction}, "gold": 0.12345678901234567891}}"#);
    project.write("rows.jsonl", [row("0.12345678901234567891"), row("0.12345678901234567892"), "5".into()].join("\r"));
    let ran = project.evalyard(&["score", "--scorer", "Exact", "rows.jsonl"]).await;
    let graded = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["success"].take());
    assert_eq!(graded.collect::<Vec<_>>(), [true, false], "{ran:#?}");
    ran.assert_fails_saying(&["rows.jsonl line 3", "not a JSON object"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn code_passes_only_if_its_tests_run_to_their_end() {
    let project = Project::new().await;
    let function =
        json!({"prompt": "def f(x):\n    'Doubles.'\n", "test": "def check(c): assert c(2) == 4", "entry_point": "f"});
    let cases = json!(
        "import unittest\nclass T(unittest.TestCase):\n def test_f(self): self.assertEqual(f(2), 4)\nunittest.main()"
    );
    let awaited = json!("def test_two(): assert f(2) == 4\nasync def test_three(): assert f(3) == 6");
    let rows = [
        (
            &function,
            "Here:\n```python\ndef f(x):\n    return 2 * x\n```\nUse:\n```python\nf(input())\n```",
            json!(true),
        ),
        (&function, "y = x + x\n    return y", json!(true)),
        (&function, "return x", json!(false)),
        (&function, "import sys\ndef f(x): sys.exit(0)", json!(false)),
        (&function, "import os\nos._exit(0)\ndef f(x): return 4", json!(false)),
        (&cases, "def f(x): return 4", json!(true)),
        (&cases, "def f(x): return 5", json!(false)),
        (&json!("def test_f(): assert f(2) == 4"), "def f(x): return 5", json!(false)),
        (&json!("def never_called(): assert f(2) == 4"), "def f(x): return 5", Value::Null),
        (&awaited, "def f(x): return 2 * x", json!(true)),
        (&awaited, "def f(x): return 4", json!(false)),
        (&json!("assert f(2) == 4\ndef test_more(n=3): assert f(n) == 6"), "def f(x): return 4", json!(false)),
        (&json!("assert f(2) == 4\ndef test_more(n): assert f(n) == 6"), "def f(x): return 4", Value::Null),
        (&json!("import not_installed"), "def f(x): return 4", Value::Null),
    ];
    let lines =
        rows.iter().map(|(gold, prediction, _)| format!("{}\n", json!({"gold": gold, "prediction": prediction})));
    project.write("rows.jsonl", lines.collect::<String>());
    let ran = project.evalyard(&["score", "--scorer", "Tests", "rows.jsonl"]).await;
    let graded = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["success"].take());
    assert_eq!(graded.collect::<Vec<_>>(), rows.map(|(_, _, success)| success), "{ran:#?}");
    ran.assert_fails_saying(&["3 rows could not be graded"]);
}
