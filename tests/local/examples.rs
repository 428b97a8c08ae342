//! Each folder of examples/ runs as it is, but for its `model` block.

mod solutions;

use std::{fs, path::Path};

use axum::Json;
use evalyard::{
    api::yaml,
    model::loopback::{Server, says},
};
use serde_json::{Value, json};

use self::solutions::{EXAMPLES, Example, Step};
use crate::harness::Project;

/// The model `able` follows the example's solutions, and any other gives a wrong answer.
fn respond(example: &Example, request: &Value) -> Json<Value> {
    let messages = request["messages"].as_array().unwrap();
    let opening = json!(messages[..2]).to_string();
    if request["model"] != "able" {
        return says("FINAL ANSWER: 0");
    }
    let solution = example.solutions.iter().find(|(cues, _)| cues.iter().all(|cue| opening.contains(cue)));
    let (_, steps) = solution.unwrap_or_else(|| panic!("no solution for {opening}"));
    let last_result = messages.last().unwrap()["content"].as_str().unwrap_or_default();
    match steps[messages.iter().filter(|message| message["role"] == "assistant").count()] {
        Step::Say(text) => says(&text.replace("RESULT", last_result)),
        Step::Call(tool, parameter, value) => {
            let function = json!({"name": tool, "arguments": json!({parameter: value}).to_string()});
            let Json(mut response) = says("");
            response["choices"][0]["message"]["tool_calls"] = json!([{"type": "function", "function": function}]);
            Json(response)
        }
    }
}

/// Runs a copy of the folder in a namespace of its own, and gives each batch's status.
async fn run(project: &Project, folder: &str, namespace: &str, model: Value) -> Vec<Value> {
    for file in fs::read_dir(Path::new("examples").join(folder)).unwrap().map(Result::unwrap) {
        project.write(&format!("{folder}/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    let manifest = format!("{folder}/eval.yaml");
    let mut resources = yaml::documents(&fs::read_to_string(project.path(&manifest)).unwrap()).unwrap();
    for team in resources.iter_mut().filter(|resource| resource["kind"] == "EvalTeam") {
        team["spec"]["model"] = model.clone();
    }
    project.write(&manifest, json!({"apiVersion": "v1", "kind": "List", "items": resources}).to_string());
    let ran = project.evalyard(&["run", "-f", folder, "-n", namespace, "-o", "json"]).await;
    ran.ok();
    ran.json()["items"].as_array().unwrap().iter().map(|batch| batch["status"].clone()).collect()
}

#[tokio::test]
async fn every_example_uses_its_tools_and_its_scorer_tells_right_from_wrong() {
    let folders =
        fs::read_dir("examples").unwrap().filter(|entry| entry.as_ref().unwrap().path().join("eval.yaml").exists());
    assert_eq!(folders.count(), EXAMPLES.len());
    let project = Project::new().await;
    for example @ Example { folder, .. } in &EXAMPLES {
        let server = Server::start(move |request| std::future::ready(respond(example, &request))).await.unwrap();
        for (name, pass_at_1) in [("able", 1.0), ("clueless", 0.0)] {
            let model = json!({"baseUrl": server.base_url, "name": name});
            for status in run(&project, folder, &format!("{folder}-{name}"), model).await {
                assert!(
                    status["passAt1"] == pass_at_1 && status["completed"] == status["total"],
                    "{folder}: {status:#}"
                );
                assert!(status["total"].as_u64() >= Some(3) && status["toolErrors"] == 0, "{folder}: {status:#}");
            }
        }
        for (source, text) in example.evidence {
            let found = format!(
                "SELECT count(*) > 0 FROM events WHERE namespace = '{folder}-able' AND \
                 coalesce(tool_name, message_type) = '{source}' AND strpos(coalesce(tool_result, content), '{text}') > 0"
            );
            assert_eq!(project.sql(&found).await, json!([[true]]), "{folder}: no {text:?} from {source}");
        }
    }
    let prompts = "SELECT count(DISTINCT prompt_bundle_hash) FROM teams WHERE namespace = 'tool-descriptions-able'";
    assert_eq!(project.sql(prompts).await, json!([[2]]));
}
