//! Limits and budgets hold across pods.

use serde_json::json;

use crate::harness::{Namespace, batch, team};

#[test]
fn thirty_pods_share_a_limit_of_300_requests_a_minute() {
    let ns = Namespace::alone("rate-limit");
    ns.apply(&team(json!({})));
    let execution = json!({"mode": "Pooled", "workers": 30, "parallelism": 30});
    ns.apply(&batch("sums", 160, json!({"model": {"limits": {"requestsPerMinute": 300}}, "execution": execution})));

    assert_eq!(ns.completed("sums")["passed"], 160);
    assert_eq!(ns.workers("jobs").len(), 30);
    let busiest = ns.served()["peakPerMinute"].as_u64().unwrap();
    println!("{busiest} requests in the busiest minute");
    assert!((200..=315).contains(&busiest));
}

#[test]
fn a_budget_blocks_the_batch_until_it_is_raised() {
    let ns = Namespace::new("budget");
    ns.apply(&team(json!({"latencyMs": 200})));
    ns.apply(&batch("sums", 8, json!({"budget": {"tokens": 1000}, "execution": {"parallelism": 3, "retries": 0}})));
    ns.blocked("sums", "BudgetExhausted");

    let (status, served) = (ns.in_phase("sums", "Blocked"), ns.served());
    let [input, output, calls] = ["inputTokens", "outputTokens", "calls"].map(|count| served[count].as_u64().unwrap());
    assert_eq!(status["tokens"]["total"], input + output);
    // No call here takes twice the mean.
    assert!((1000..1000 + 3 * 2 * (input + output) / calls).contains(&(input + output)), "{served}");

    ns.edit("sums", json!({"budget": {"tokens": 1_000_000}}));
    let status = ns.completed("sums");
    assert_eq!([&status["passed"], &status["crashed"]], [8, 0]);
}
