//! Teams exported from AutoGen AgentChat 0.7.5, and what they did there against a scripted model.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use evalyard::{
    api::yaml,
    model::loopback::{Server, says},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    data,
    harness::{Project, Ran, batch},
};

/// The address that the exports were recorded with.
const RECORDED_URL: &str = "http://127.0.0.1:8000/v1";

#[derive(Deserialize)]
struct Recording {
    name: String,
    task: String,
    team: Value,
    script: HashMap<String, VecDeque<Value>>,
    events: Vec<Value>,
    stop_reason: Option<String>,
    client_tokens: u64,
}

#[derive(Debug, PartialEq)]
enum Course {
    Refused,
    Ran { speakers: String, tool_calls: Value, tool_results: Value, ending: String, tokens: u64 },
}

/// What Evalyard does instead.
enum Instead {
    /// With an error that holds this.
    Refuses(&'static str),
    /// Speakers, ending and tokens. The tool calls and their results are AutoGen's.
    Runs(&'static str, &'static str, u64),
}

use Instead::{Refuses, Runs};

const DELIBERATE: [(&str, Instead, &str); 12] = [
    ("rr_max_messages_1", Refuses("at least 2"), "a team in which nobody may speak would score 0 on every task"),
    ("mention_in_task", Runs("a a a a", "max_messages", 60), "a stop word in the task does not count"),
    ("mention_substring", Runs("a b a b", "max_messages", 60), "DISAPPROVE is not APPROVE"),
    ("mention_in_tool_result", Runs("a b a b", "max_messages", 75), "a stop word in a tool result does not count"),
    ("mention_in_reasoning", Runs("a b a b", "max_messages", 60), "a stop word in reasoning does not count"),
    ("tool_reflect_returns_call", Runs("a", "max_tool_rounds", 30), "a team that fails is scored, and does not crash"),
    ("selector_fallback", Runs("planner critic planner", "max_messages", 150), "the next allowed agent speaks"),
    ("selector_overlapping_names", Runs("code_critic", "max_messages", 30), "the longest matching name wins"),
    ("swarm_unknown_target", Refuses("unknown agent \"user\""), "a handoff to nobody is found before spending"),
    ("graph_parallel_undercount", Runs("a b c", "max_messages", 45), "parallel messages all count toward the limit"),
    ("graph_no_edge_matches", Runs("a", "no_edge_matched", 15), "stopping short of a sink is not finishing"),
    ("graph_end_beats_mention", Runs("a b", "approve", 30), "an approval is reported as one, even at a sink"),
];

impl Recording {
    fn of_type<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = &'a Value> {
        self.events.iter().filter(move |event| event["type"].as_str().unwrap().ends_with(ending))
    }

    fn course(&self, instead: Option<&Instead>) -> Course {
        let calls = self.of_type("ToolCallRequestEvent").flat_map(|event| {
            let calls = event["content"].as_array().unwrap().iter();
            calls.map(|call| json!([event["source"], call["name"], call["arguments"]]))
        });
        let results = self.of_type("ToolCallExecutionEvent").flat_map(|event| event["content"].as_array().unwrap());
        let results = results.map(|result| json!([(result["is_error"] == false).then(|| &result["content"])]));
        let (speakers, ending, tokens) = match instead {
            Some(Refuses(_)) => return Course::Refused,
            Some(Runs(speakers, ending, tokens)) => (speakers.to_string(), *ending, *tokens),
            None => {
                let speakers: Vec<_> =
                    self.of_type("Message").skip(1).map(|it| it["source"].as_str().unwrap()).collect();
                let ending = match self.stop_reason.as_deref().unwrap_or("error").split(' ').next().unwrap() {
                    "Maximum" => "max_messages",
                    "Text" => "approve",
                    "Handoff" => "handoff",
                    "Digraph" => "finished",
                    other => other,
                };
                (speakers.join(" "), ending, self.client_tokens)
            }
        };
        Course::Ran {
            speakers,
            tool_calls: calls.collect(),
            tool_results: results.collect(),
            ending: ending.into(),
            tokens,
        }
    }
}

/// Gives each model's queued replies, and then "<model> speaks".
async fn serve(script: HashMap<String, VecDeque<Value>>) -> Server {
    let script = Arc::new(Mutex::new(script));
    let server = Server::start(move |request| {
        let model = request["model"].as_str().unwrap();
        let Json(mut response) = says(&format!("{model} speaks"));
        let message = &mut response["choices"][0]["message"];
        match script.lock().unwrap().get_mut(model).and_then(VecDeque::pop_front) {
            Some(text @ Value::String(_)) => message["content"] = text,
            Some(whole) => *message = whole,
            None => {}
        }
        async { Json(response) }
    });
    server.await.unwrap()
}

/// The Python functions of the recorded teams.
async fn serve_tools() -> Server {
    let add = async |Json(terms): Json<HashMap<String, i64>>| (terms["a"] + terms["b"]).to_string();
    let routes = Router::new()
        .route("/v1/add", post(add))
        .route("/v1/page", post(async || "the board will APPROVE it"))
        .route("/v1/boom", post(async || StatusCode::INTERNAL_SERVER_ERROR));
    Server::listen(|listener| axum::serve(listener, routes).into_future()).await.unwrap()
}

/// Does what the import's notes ask: declares each function as a tool, and lists it.
fn with_tools(imported: &str, export: &Value, tools: &Server) -> String {
    let mut team = yaml::documents(imported).unwrap().remove(0);
    let declare = |name| json!({"name": name, "description": name, "http": {"endpoint": {"url": format!("{}/{name}", tools.base_url)}}});
    team["spec"]["tools"] = ["add", "page", "boom"].map(declare).into();
    for (index, agent) in export["config"]["participants"].as_array().unwrap().iter().enumerate() {
        let functions = agent["config"]["workbench"][0]["config"]["tools"].as_array().unwrap();
        team["spec"]["agents"][index]["tools"] = functions.iter().map(|tool| tool["config"]["name"].clone()).collect();
    }
    team.to_string()
}

async fn import(project: &Project, export: &str, model: &Server) -> Ran {
    project.write("solver.json", export.replace(RECORDED_URL, &model.base_url));
    project.evalyard(&["import-team", "solver.json"]).await
}

async fn run(project: &Project, team: &str, name: &str, question: &str) -> Value {
    let name = name.replace('_', "-");
    let tasks = json!({"dataset": {"tasks": [{"question": question, "answer": 3}]}});
    project.write("team.yaml", team);
    project.declare(&[batch(&name, 0, tasks)]);
    let ran = project.evalyard(&["run", "-f", "team.yaml", "-f", "eval.json", "-o", "json"]).await;
    ran.ok();
    ran.status()
}

async fn last_course(project: &Project, status: &Value) -> Course {
    let events = "FROM events WHERE run_id = (SELECT max(run_id) FROM runs) AND message_type";
    let speakers = project.sql(&format!("SELECT agent_name {events} = 'agent_message' ORDER BY seq OFFSET 1")).await;
    let speakers: Vec<_> = speakers.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap()).collect();
    let calls = format!("SELECT agent_name, tool_name, tool_args {events} = 'tool_call' ORDER BY seq");
    Course::Ran {
        // Only the diamonds have this order, and there b and c speak at the same time.
        speakers: speakers.join(" ").replace("a c b", "a b c"),
        tool_calls: project.sql(&calls).await,
        tool_results: project
            .sql(&format!("SELECT tool_result {events} IN ('tool_result', 'tool_error') ORDER BY seq"))
            .await,
        ending: status["endings"].as_object().unwrap().keys().next().unwrap().clone(),
        tokens: status["tokens"]["total"].as_u64().unwrap(),
    }
}

#[tokio::test]
async fn every_recorded_run_takes_the_same_course_but_for_the_deliberate_differences() {
    let project = Project::new().await;
    let recordings = std::fs::read_to_string(data("autogen/traces.jsonl")).unwrap();
    let (tools, mut differing) = (serve_tools().await, 0);
    for line in recordings.lines() {
        let recording: Recording = serde_json::from_str(line).unwrap();
        let (name, model) = (&recording.name, serve(recording.script.clone()).await);
        let deliberate = DELIBERATE.iter().find(|(listed, ..)| listed == name);
        let imported = import(&project, &recording.team.to_string(), &model).await;
        let course = match deliberate {
            Some((_, Refuses(error), _)) => {
                imported.assert_fails_saying(&[error]);
                Course::Refused
            }
            _ => {
                let team = with_tools(imported.ok(), &recording.team, &tools);
                last_course(&project, &run(&project, &team, name, &recording.task).await).await
            }
        };
        assert_eq!(course, recording.course(deliberate.map(|(_, instead, _)| instead)), "{name}");
        if let Some((.., reason)) = deliberate {
            assert_ne!(course, recording.course(None), "{name} is listed as differing because {reason}");
            differing += 1;
        }
    }
    assert_eq!((recordings.lines().count(), differing), (28, DELIBERATE.len()));
}

#[tokio::test]
async fn the_five_exports_import_and_run() {
    let project = Project::new().await;
    for (name, ending, note) in [
        ("graph_loop", "no_edge_matched", "callable edge condition"),
        ("mention_and_max_together", "max_messages", "set termination.approveBy"),
        ("selector_retries", "max_messages", "selector_func"),
        ("swarm_handoff", "max_messages", "the tool add is left out"),
        ("tool_reflect", "max_messages", "the tool add is left out"),
    ] {
        let export = std::fs::read_to_string(data(&format!("autogen/teams/{name}.json"))).unwrap();
        let imported = import(&project, &export, &project.model).await;
        assert!(imported.stderr.contains(note) && !imported.ok().contains("***"), "{imported:#?}");
        assert_eq!(run(&project, imported.ok(), name, "What is 1+2?").await["endings"], json!({ending: 1}), "{name}");
    }
}
