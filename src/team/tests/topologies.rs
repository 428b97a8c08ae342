use super::*;

fn named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "prompt": format!("You are {name}.")})).collect()
}

async fn script(fields: Value, replies: &'static [&'static str]) -> Observed {
    play(fields, |n| says(replies[n])).await
}

impl Observed {
    fn of_type(&self, message_type: MessageType) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.message_type == message_type)
    }

    fn speakers(&self) -> Vec<&str> {
        self.of_type(MessageType::AgentMessage).skip(1).filter_map(|event| event.agent_name.as_deref()).collect()
    }

    fn heard(&self, request: usize) -> &str {
        self.requests[request]["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    fn scores(&self) -> Value {
        self.of_type(MessageType::EvaluatorScore).map(|it| it.eval_meta.as_ref().unwrap()["score"].clone()).collect()
    }
}

#[tokio::test]
async fn a_selector_gives_its_reason_and_its_tokens_are_on_no_event() {
    let team = json!({"topology": "Selector", "agents": named(&["planner", "critic", "code_critic"])});
    let replies =
        &["The planner is not needed.\n**NEXT:** code critic", "Hm.", "?", "code_critic", "", "FINAL ANSWER: 3"];
    let run = script(team, replies).await;
    assert_eq!((run.outcome(), run.speakers()), ((Ending::Finished, "3"), vec!["code_critic", "planner"]));
    let reasons: Vec<_> = run.events.iter().filter_map(|event| event.selector_reason.as_deref()).collect();
    assert!(reasons[0].starts_with("The planner is not") && reasons[1].starts_with("Fallback"), "{reasons:?}");
    assert!(run.heard(2).contains("code_critic: Hm.") && run.heard(2).contains("['planner', 'critic']"));
    assert_eq!((run.events.iter().filter_map(|event| event.tokens).sum::<u64>(), run.spends.len()), (30, 6));
}

#[tokio::test]
async fn a_handoff_carries_tool_results_that_can_neither_answer_nor_approve() {
    let first = json!({"name": "a", "tools": ["calculator"], "handoffs": [{"to": "b", "message": "APPROVE"}]});
    let second = json!({"name": "b", "handoffs": [{"to": "user"}]});
    let termination = json!({"approveText": "APPROVE", "handoffTo": ["user"]});
    let run = play(json!({"topology": "Swarm", "agents": [first, second], "termination": termination}), |n| {
        let call = |name, arguments| json!({"function": {"name": name, "arguments": arguments}});
        let message = match n {
            0 => json!({"tool_calls": [call("calculator", r#"{"expression":"6*7"}"#), call("transfer_to_b", "")]}),
            _ => json!({"content": "FINAL ANSWER: 42", "tool_calls": [call("transfer_to_user", "{}")]}),
        };
        sends(message, "tool_calls")
    });
    let run = run.await;
    assert_eq!((run.outcome(), run.speakers()), ((Ending::Handoff, "42"), vec!["a", "b"]));
    assert!(run.heard(1).ends_with("gave: 42\nAPPROVE"), "{}", run.heard(1));
}

fn diamond(termination: Value) -> Value {
    let edges = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")].map(|(from, to)| json!({"from": from, "to": to}));
    let agents = named(&["a", "b", "c", "d"]);
    json!({"topology": "Graph", "agents": agents, "graph": {"edges": edges}, "termination": termination})
}

#[tokio::test]
async fn branches_run_at_the_same_time_and_are_heard_in_order() {
    let both = Arc::new(tokio::sync::Barrier::new(2));
    let server = Server::start(move |request| {
        let both = both.clone();
        async move {
            let name = &request["messages"][0]["content"].as_str().unwrap()[8..9];
            if matches!(name, "b" | "c") {
                both.wait().await;
            }
            says(if name == "d" { request["messages"][1]["content"].as_str().unwrap() } else { name })
        }
    });
    let server = server.await.unwrap();
    let run = observe(&team(&server.base_url, diamond(json!({"maxMessages": 5}))), "Go", 1).await;
    assert_eq!(run.outcome(), (Ending::Finished, "Go\n\na: a\n\nb: b\n\nc: c"));
}

#[tokio::test]
async fn limits_count_every_branch() {
    let run = play(diamond(json!({"maxMessages": 3})), |_| says("x")).await;
    assert_eq!((run.outcome().0, run.speakers()), (Ending::MaxMessages, vec!["a", "b"]));
    let run = play(diamond(json!({"maxTotalTokens": 45})), |_| says("x")).await;
    assert_eq!((run.outcome(), run.requests.len()), ((Ending::TokenLimit, "x"), 3));
}

#[tokio::test]
async fn a_loop_is_left_by_its_other_edge() {
    let edges = json!([
        {"from": "a", "to": "b"},
        {"from": "b", "to": "b", "when": "AGAIN", "join": "any"},
        {"from": "b", "to": "c", "unless": "AGAIN"},
    ]);
    let team = json!({"topology": "Graph", "agents": named(&["a", "b", "c"]), "graph": {"edges": edges}});
    let run = script(team, &["FINAL ANSWER: 1", "AGAIN", "Good.", "FINAL ANSWER: 2"]).await;
    assert_eq!((run.outcome(), run.speakers()), ((Ending::Finished, "2"), vec!["a", "b", "b", "c"]));
}

fn judged(evaluator: Value, termination: Value) -> Value {
    json!({"agents": [{"name": "judge", "evaluator": evaluator}, {"name": "solver"}], "termination": termination})
}

#[tokio::test]
async fn an_observer_is_unseen_and_outside_the_limits() {
    let termination = json!({"maxMessages": 3, "maxTotalTokens": 30, "finishOnAnswer": false});
    let replies = &["FINAL ANSWER: 1", "Poor. SCORE: 0", "FINAL ANSWER: 2", "FINAL ANSWER: 9"];
    let run = script(judged(json!({"mode": "observe"}), termination), replies).await;
    assert_eq!((run.outcome(), run.scores()), ((Ending::MaxMessages, "2"), json!([0.0, null])));
    assert!(run.heard(1).contains("solver: FINAL ANSWER: 1") && !run.requests[2].to_string().contains("Poor"));
}

#[tokio::test]
async fn a_gate_sends_back_until_the_score_passes_or_it_may_no_longer() {
    const REPLIES: &[&str] =
        &["FINAL ANSWER: 1", "Too low. SCORE: 0.2", "FINAL ANSWER: 2", "SCORE: 0.4", "FINAL ANSWER: 3", "SCORE: 0.5"];
    for (gate, max_messages, outcome, scores) in [
        (json!({"mode": "gate", "maxRevisions": 5}), 20, (Ending::Finished, "3"), json!([0.2, 0.4, 0.5])),
        (json!({"mode": "gate", "maxRevisions": 1}), 20, (Ending::Finished, "2"), json!([0.2, 0.4])),
        (json!({"mode": "gate"}), 5, (Ending::MaxMessages, "2"), json!([0.2, 0.4])),
    ] {
        let run = script(judged(gate, json!({"maxMessages": max_messages})), REPLIES).await;
        assert_eq!((run.outcome(), run.scores()), (outcome, scores));
        assert!(run.heard(2).starts_with("judge: Too low."));
    }
}

#[tokio::test]
async fn a_run_stops_after_the_agent_with_the_last_word() {
    let run =
        script(json!({"agents": named(&["a", "b", "c"]), "termination": {"stopAfter": ["b"]}}), &["1", "2"]).await;
    assert_eq!(run.outcome(), (Ending::Finished, "2"));
}

#[test]
fn a_team_that_could_not_work_as_written_is_refused() {
    let graph = |edges| json!({"topology": "Graph", "agents": named(&["a", "b"]), "graph": {"edges": edges}});
    let swarm = |handoffs| json!({"topology": "Swarm", "agents": [{"name": "a", "handoffs": handoffs}, {"name": "b"}]});
    for (fields, expected) in [
        (graph(json!([{"from": "a", "to": "z"}])), "edges[0].to: unknown agent \"z\""),
        (graph(json!([{"from": "a", "to": "b"}, {"from": "b", "to": "b"}])), "\"b\" can never speak"),
        (swarm(json!([{"to": "user"}])), "termination.handoffTo"),
        (swarm(json!([{"to": "a", "name": "go"}, {"to": "b", "name": "go"}])), "\"go\" twice"),
        (json!({"selector": {}}), "set topology: Selector"),
        (json!({"topology": "Selector"}), "two agents"),
        (judged(json!({"mode": "gate", "of": ["judge"]}), json!({})), "unknown agent \"judge\""),
        (json!({"agents": [{"name": "a", "evaluator": {"mode": "gate"}}]}), "only evaluators"),
    ] {
        let message = validate(&spec("http://127.0.0.1/v1", fields)).unwrap_err().0;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_selectors_model_is_frozen_but_for_its_live_settings() {
    let at = |url: &str, seed: u32| {
        let selector = json!({"model": {"name": "small", "baseUrl": url, "seed": seed}});
        spec("http://127.0.0.1/v1", json!({"topology": "Selector", "agents": named(&["a", "b"]), "selector": selector}))
    };
    let (frozen, current) = (at("http://127.0.0.2/v1", 1), at("http://127.0.0.3/v1", 2));
    let live = frozen.with_live_settings_of(&current);
    assert_eq!(live.selector_model().unwrap().url(), "http://127.0.0.3/v1");
    assert_eq!(conditions(&live), conditions(&frozen));
    assert_ne!(conditions(&current), conditions(&frozen));
}
