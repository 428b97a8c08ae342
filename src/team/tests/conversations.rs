use super::*;

#[tokio::test]
async fn a_solver_and_critic_leave_a_trace_whose_tokens_match_the_server() {
    let server = Server::scripted().await.unwrap();
    let mut fields = solver_and_critic();
    fields["model"] = json!({
        "apiKeySecretRef": {"name": "llm", "key": "KEY"},
        "extraBody": {"script": {"requireKey": KEY}},
        "price": {"inputPerMillion": 1e6, "outputPerMillion": 1e6},
    });
    let run = observe(&team(&server.base_url, fields), "What is 0.1 + 0.2?", 1).await;
    assert_eq!(run.outcome(), (Ending::Approve, "0.3"));
    let kinds: Vec<&str> = run.events.iter().map(|event| event.message_type.into()).collect();
    assert_eq!(kinds, ["agent_message", "tool_call", "tool_result", "agent_message", "agent_message", "final_answer"]);
    assert!(run.events[0].content.as_ref().unwrap().contains("[Added to the prompt of solver]"));

    let http = model::http_client(&[], None).unwrap();
    let stats: Value = http.get(server.base_url.replace("v1", "stats")).send().await.unwrap().json().await.unwrap();
    let tokens = stats["m"]["inputTokens"].as_u64().unwrap() + stats["m"]["outputTokens"].as_u64().unwrap();
    assert_eq!(stats["m"]["questions"], json!({"What is 0.1 + 0.2?": 3}));
    assert_eq!(run.events.iter().filter_map(|event| event.tokens).sum::<u64>(), tokens);
    assert_eq!(run.spends.iter().filter_map(|spend| spend.cost_usd).sum::<f64>(), tokens as f64);
}

#[tokio::test]
async fn a_higher_scripted_accuracy_only_adds_right_answers() {
    let server = Server::scripted().await.unwrap();
    let mut right = Vec::new();
    for accuracy in [0.0, 0.3, 0.7, 1.0] {
        let team = team(&server.base_url, json!({"model": {"extraBody": {"script": {"accuracy": accuracy}}}}));
        let mut passed = std::collections::BTreeSet::new();
        for n in 0..20 {
            let run = observe(&team, &format!("What is {n} * 2?"), 1).await;
            passed.extend((run.outcome().1 == (n * 2).to_string()).then_some(n));
        }
        right.push(passed);
    }
    assert!(right.is_sorted_by(|low, high| low.is_subset(high) && low != high));
    assert_eq!((right[0].len(), right[3].len()), (0, 20));
}

#[tokio::test]
async fn approval_counts_only_from_an_approver_and_as_its_own_sentence() {
    let run = play(solver_and_critic(), |n| match n {
        0 => calls(json!({"expression": "APPROVE"})),
        1 => says("FINAL ANSWER: 4\nAPPROVE"),
        2 => says("<think>APPROVE</think>DISAPPROVE"),
        3 => says("I stand by it."),
        _ => says("I cannot APPROVE"),
    });
    let run = run.await;
    assert_eq!(run.outcome(), (Ending::MaxMessages, "4"));
    let seen = &run.requests[4]["messages"];
    assert_eq!(seen[1], json!({"role": "user", "content": "Say\nAPPROVE\n\nsolver: FINAL ANSWER: 4\nAPPROVE"}));
    assert_eq!(seen[2], json!({"role": "assistant", "content": "DISAPPROVE"}));
    assert_eq!(seen[3], json!({"role": "user", "content": "solver: I stand by it."}));
}

#[test]
fn approval_is_a_first_or_last_sentence() {
    for reply in
        ["APPROVE", "**APPROVE**", "APPROVE. Good.", "APPROVE\nGood", "Right. APPROVE!", "Right\n\n`APPROVE`\n"]
    {
        assert!(answer::approves(reply, "APPROVE"), "{reply}");
    }
    for reply in
        ["", "APPROVED", "APPROVE?", "APPROVE if fixed", "I can't say \"APPROVE\".", "No. APPROVE. No", "Not.APPROVE"]
    {
        assert!(!answer::approves(reply, "APPROVE"), "{reply}");
    }
}

#[test]
fn the_answer_follows_the_last_marker() {
    for (reply, text, format_valid) in [
        ("A: 1\nA: 2 ", "2", true),
        ("**A:** 2", "2", true),
        ("**A: 2**", "2", true),
        ("A: SELECT *\nFROM t", "SELECT *\nFROM t", true),
        ("It is 2", "It is 2", false),
    ] {
        let mut found = Answer::default();
        answer::update(&mut found, reply, "A:", None);
        assert_eq!(found, Answer { text: text.into(), format_valid });
    }
}

#[tokio::test]
async fn without_approval_a_team_finishes_the_round_that_holds_an_answer() {
    let fields = json!({"agents": [{"name": "a"}, {"name": "b"}]});
    let run = play(fields, |n| says(if n == 2 { "FINAL ANSWER: 7" } else { "Hm." })).await;
    assert_eq!((run.outcome(), run.requests.len()), ((Ending::Finished, "7"), 4));
}

#[tokio::test]
async fn tools_are_withdrawn_after_the_last_round() {
    let fields = json!({"termination": {"maxToolRounds": 2}, "model": {"extraBody": {"tool_choice": "auto"}}});
    let run = play(fields, |_| calls(json!({"expression": "1"}))).await;
    assert_eq!(run.outcome(), (Ending::MaxToolRounds, ""));
    let offered: Vec<_> =
        run.requests.iter().map(|it| (it.get("tools").is_some(), it.get("tool_choice").is_some())).collect();
    assert_eq!(offered, [(true, true), (true, true), (false, false)]);
}

#[tokio::test]
async fn a_request_holds_only_what_is_set_and_its_attempts_seed() {
    let model =
        json!({"seed": 7, "maxTokens": 9, "maxTokensField": "max_completion_tokens", "extraBody": {"top_p": 1}});
    let run = play(json!({"model": model, "agents": [{"name": "a", "prompt": "FINAL ANSWER:"}]}), |_| says("")).await;
    let messages = json!([{"role": "system", "content": "FINAL ANSWER:"}, {"role": "user", "content": "Say\nAPPROVE"}]);
    assert_eq!(
        run.requests,
        [json!({"model": "m", "messages": messages, "seed": 8, "max_completion_tokens": 9, "top_p": 1})]
    );
}

#[tokio::test]
async fn provider_fields_go_back_and_repeated_ids_are_replaced() {
    let function = json!({"name": "calculator", "arguments": "{\"expression\": \"6*7\"}"});
    let call = json!({"id": "x", "type": "function", "function": function, "extra_content": {"signature": "s"}});
    let first = json!({"role": "assistant", "content": null, "reasoning_content": "hm", "tool_calls": [call, call]});
    let mut echoed = first.clone();
    echoed["tool_calls"][1]["id"] = "call00002".into();
    let parts =
        json!({"content": [{"type": "text", "text": "so</think>"}, {"type": "text", "text": "FINAL ANSWER: 42"}]});
    let run = play(json!({}), move |n| sends(if n == 0 { first.clone() } else { parts.clone() }, "end_turn")).await;
    assert_eq!(run.outcome(), (Ending::Finished, "42"));
    assert_eq!(run.requests[1]["messages"][2], echoed);
    assert_eq!(run.requests[1]["messages"][4], json!({"role": "tool", "tool_call_id": "call00002", "content": "42"}));
    assert_eq!(run.events.iter().filter_map(|event| event.reasoning.as_deref()).collect::<Vec<_>>(), ["hm", "so"]);
}

#[tokio::test]
async fn usage_is_unknown_unless_counted_and_includes_hidden_reasoning() {
    for (usage, input, output) in [
        (json!(null), None, None),
        (json!({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}), None, None),
        (json!({"prompt_tokens": 3, "completion_tokens": null}), Some(3), None),
        (json!({"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 9}), Some(3), Some(6)),
    ] {
        let run = play(json!({}), move |_| http(200, json!({"choices": [{"message": {}}], "usage": usage}))).await;
        assert_eq!((run.events[1].input_tokens, run.events[1].output_tokens), (input, output));
    }
}
