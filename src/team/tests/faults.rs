use axum::body::Body;
use futures::{StreamExt, stream};

use super::*;

fn silence() -> Response {
    Body::from_stream(stream::iter([Ok::<_, String>(" ")]).chain(stream::pending())).into_response()
}

#[tokio::test]
async fn a_fault_of_the_whole_endpoint_blocks_at_once_and_hides_the_key() {
    for (status, body, advice, requests) in [
        (429, json!({"error": {"type": "insufficient_quota"}}), "no quota", 1),
        (200, json!({"error": {"code": 402}}), "no quota", 1),
        (401, json!({"error": format!("bad key {KEY}")}), "apiKeySecretRef", 1),
        (404, json!([{"error": {"message": "no such model"}}]), "model.name", 1),
        (400, json!({"error": {"code": "unsupported_value"}}), "temperature", 1),
        (422, json!({"message": {"detail": "extra inputs"}}), "extraBody", 2),
    ] {
        let fields = json!({"model": {"apiKeySecretRef": {"name": "llm", "key": "KEY"}}});
        let run = play(fields, move |_| http(status, body.clone())).await;
        let Err(Fault::ModelUnavailable(message)) = run.result else { panic!("{status}: {:?}", run.result) };
        assert!(message.contains(advice) && !message.contains(KEY), "{message}");
        assert_eq!((run.requests.len(), run.spends.len()), (requests, 0));
    }
}

#[tokio::test]
async fn a_closed_port_blocks_and_costs_nothing() {
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let run = observe(&team(&format!("http://{}/v1", unheard.local_addr().unwrap()), json!({})), "?", 1).await;
    assert!(matches!(run.result, Err(Fault::ModelUnavailable(message)) if message.contains("baseUrl")));
    assert_eq!(run.spends, []);
}

#[tokio::test]
async fn a_task_that_alone_is_refused_crashes() {
    let run = play(json!({}), |n| if n == 0 { http(400, json!({"error": "filtered"})) } else { says("OK") }).await;
    assert!(matches!(run.result, Err(Fault::Crash(message)) if message.contains("filtered")));
}

#[tokio::test]
async fn a_task_that_alone_gets_a_500_crashes_after_retries_that_each_had_a_permit() {
    let run = play(json!({}), |n| if n == 4 { says("OK") } else { http(500, json!({})) }).await;
    assert!(matches!(run.result, Err(Fault::Crash(_))));
    assert_eq!((run.requests.len(), run.permits), (6, 6));
    assert_eq!(run.requests[4]["messages"][1]["content"], "Reply with OK.");
}

#[tokio::test]
async fn a_server_that_fails_or_stalls_on_everything_blocks() {
    let failing = play(json!({}), |_| http(502, json!({})));
    let away = play(json!({}), |_| ([("retry-after", "600")], http(503, json!({}))).into_response());
    let stalling = play(json!({"model": {"requestTimeout": "200ms"}}), |_| silence());
    let (failing, away, stalling) = tokio::join!(failing, away, stalling);
    for run in [failing, away, stalling] {
        assert!(matches!(run.result, Err(Fault::ModelUnavailable(_))), "{:?}", run.result);
    }
}

#[tokio::test]
async fn a_server_that_comes_back_for_the_probe_costs_no_retry() {
    let run = play(json!({}), |n| if n < 5 { http(503, json!({})) } else { says("FINAL ANSWER: 5") }).await;
    assert_eq!(run.outcome(), (Ending::Finished, "5"));
}

#[tokio::test]
async fn rate_limits_are_waited_out_beyond_the_runs_timeout() {
    let run = play(json!({"termination": {"timeout": "2s"}}), |n| match n {
        0 => ([("retry-after", "2.1")], http(429, json!({"error": "quota exceeded"}))).into_response(),
        1 => ([("retry-after", "-1"), ("retry-after-ms", "NaN")], http(429, json!({}))).into_response(),
        _ => says("FINAL ANSWER: 5"),
    });
    assert_eq!(run.await.outcome(), (Ending::Finished, "5"));
}

#[tokio::test]
async fn a_stalled_reply_is_retried_and_recorded_as_unknown() {
    let fields = json!({"model": {"requestTimeout": "1s"}});
    let run = play(fields, |n| if n == 0 { silence() } else { says("FINAL ANSWER: 5") }).await;
    assert_eq!(run.outcome(), (Ending::Finished, "5"));
    assert_eq!(run.spends[0], Spend::default());
}

#[tokio::test]
async fn a_run_out_of_time_is_scored_on_what_was_said() {
    let mut fields = solver_and_critic();
    fields["termination"]["timeout"] = "2s".into();
    let run = play(fields, |n| if n == 0 { says("FINAL ANSWER: 5") } else { silence() }).await;
    assert_eq!(run.outcome(), (Ending::Timeout, "5"));
    assert_eq!(run.spends[1], Spend::default());
}

#[tokio::test]
async fn an_error_inside_a_200_is_retried_and_its_usage_counted() {
    let partial = json!([{"message": {"content": "FINAL ANSWER: 1"}, "finish_reason": "error"}]);
    let run = play(json!({}), move |n| match n {
        0 => http(200, json!({"choices": null, "error": {"code": 502}})),
        1 => http(200, json!({"choices": partial, "usage": {"prompt_tokens": 3, "completion_tokens": 1}})),
        _ => says("FINAL ANSWER: 5"),
    });
    let run = run.await;
    assert_eq!(run.outcome(), (Ending::Finished, "5"));
    let spends: Vec<_> = run.spends.iter().map(|spend| (spend.usage.total(), spend.answered)).collect();
    assert_eq!(spends, [(Some(4), false), (Some(15), true)]);
}

#[tokio::test]
async fn broken_arguments_give_a_short_error_and_are_not_replayed() {
    for arguments in [String::new(), "{\"expression\": \"1".into(), format!("{{\"{}", "é".repeat(1 << 20))] {
        let long = arguments.len() > 100;
        let run = play(json!({}), move |n| if n == 0 { calls(json!(arguments)) } else { says("5") }).await;
        assert_eq!((run.events[1].content_truncated, run.events[2].message_type), (long, MessageType::ToolError));
        assert_eq!(run.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
        assert!(run.requests[1].to_string().len() < 2_000);
    }
}

#[tokio::test]
async fn unfinished_reasoning_is_no_answer() {
    let run = play(json!({}), |_| sends(json!({"content": "<think>FINAL ANSWER: 5"}), "length")).await;
    assert_eq!(run.outcome(), (Ending::TokenLimit, ""));
}

#[tokio::test]
async fn context_overflow_completes_the_run() {
    let run = play(json!({}), |_| http(400, json!({"message": "This model's maximum context length is 8"}))).await;
    assert_eq!((run.outcome(), run.requests.len()), ((Ending::ContextLimit, ""), 1));
}
