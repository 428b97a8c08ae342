//! Logs that Inspect AI wrote; `inspect/make.py` made them.

use serde_json::{Value, json};

use super::json_of;
use crate::harness::{Project, batch, pick};

const EVAL: &[u8] = include_bytes!("inspect/sums.eval");
const JSON: &str = include_str!("inspect/sums.json");

#[tokio::test]
async fn both_formats_give_inspects_accuracy_tokens_and_trace() {
    let (project, log) = (Project::new().await, serde_json::from_str::<Value>(JSON).unwrap());
    project.write("eval/sums.eval", EVAL);
    project.write("json/sums.json", JSON);
    project.write("json/logs.json", "{}");
    for format in ["eval", "json"] {
        let imported = &json_of(&project, &["import", format, "-n", format]).await["batches"][0];
        assert_eq!(imported["passAt1"], log["results"]["scores"][0]["metrics"]["accuracy"]["value"]);
        assert_eq!(pick(imported, &["total", "crashed"]), json!([12, 2]));

        let id = imported["batchId"].as_str().unwrap();
        let report = json_of(&project, &["report", id, "--by", "level", "-n", format]).await;
        let usage = &log["stats"]["model_usage"]["openai-api/local/adder"];
        let expected = json!([usage["total_tokens"], usage["output_tokens"], 0, false]);
        assert_eq!(pick(&report["tokens"], &["total", "output", "overhead", "incomplete"]), expected);
        assert_eq!(report["attempts"], 2);

        let events = &json_of(&project, &["trace", id, "long", "-n", format]).await["events"];
        let steps: Vec<_> =
            events.as_array().unwrap().iter().map(|it| pick(it, &["agentName", "messageType"])).collect();
        let expected = json!([
            ["system", "agent_message"],
            ["user", "agent_message"],
            ["assistant", "tool_call"],
            ["assistant", "tool_result"],
            ["assistant", "agent_message"],
            [null, "final_answer"]
        ]);
        assert_eq!(json!(steps), expected);
        assert_eq!([&events[2]["toolArgs"], &events[3]["toolResult"]], [r#"{"expression":"3 + 4"}"#, "7"]);
        assert!(events[4]["content"].as_str().unwrap().ends_with("carried.\nFINAL ANSWER: 7"), "{events:#}");
    }
    let other_format = json_of(&project, &["import", "json", "-n", "eval"]).await;
    assert_eq!(other_format["batches"][0]["new"], false);
}

#[tokio::test]
async fn another_scorer_keeps_its_partial_credit_and_samples_pair_with_native_tasks() {
    let project = Project::new().await;
    project.write("sums.eval", EVAL);
    let unknown = project.evalyard(&["import", "sums.eval", "--scorer", "strict"]).await;
    unknown.assert_fails_saying(&["no scorer \"strict\"", "lenient"]);
    let imported = &json_of(&project, &["import", "sums.eval", "--scorer", "lenient"]).await["batches"][0];
    assert!(imported["notes"].to_string().contains("0.800, which is the mean of score"), "{imported:#}");
    let means = project.sql("SELECT scorer, avg(score) FROM scores GROUP BY 1 ORDER BY 1").await;
    assert_eq!(means, json!([["inspect/lenient", 0.8], ["inspect/pattern", 0.6]]));

    project.run(&[project.team(json!({})), batch("new", 3, json!({}))]).await.ok();
    let compared = json_of(&project, &["compare", imported["batchId"].as_str().unwrap(), "new"]).await;
    assert_eq!(compared["candidates"][0]["paired"]["tasks"], 2);
}

#[tokio::test]
async fn a_nan_is_no_grade_and_a_cut_log_is_refused() {
    let project = Project::new().await;
    project.write("cut.eval", &EVAL[..EVAL.len() / 2]);
    project.write("cut.json", &JSON[..JSON.len() / 2]);
    project
        .evalyard(&["import", "cut.eval", "cut.json"])
        .await
        .assert_fails_saying(&["cut.eval: it is damaged", "cut.json: it is damaged"]);

    project.write("nan.json", JSON.replace(r#""value": "I""#, r#""value": NaN"#));
    let imported = &json_of(&project, &["import", "nan.json"]).await["batches"][0];
    assert_eq!(pick(imported, &["completed", "crashed", "passAt1"]), json!([6, 6, 1.0]));
}
