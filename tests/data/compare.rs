//! GSM8K's four published sets of solutions, replayed as four batches.

use std::{collections::HashMap, future::ready, sync::Arc};

use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};

use crate::harness::{Project, pick, resource};

const SETS: [(&str, u64); 4] =
    [("6b_finetuning", 286), ("6b_verification", 515), ("175b_finetuning", 458), ("175b_verification", 742)];

/// Two sets, the tasks fixed and broken by the published labels, and `binomtest(fixed, fixed + broken)` of scipy 1.17.1.
const PAIRS: [(usize, usize, u64, u64, f64); 6] = [
    (0, 1, 293, 64, 3.928874710490944e-36),
    (0, 2, 260, 88, 7.466006443046378e-21),
    (0, 3, 499, 43, 1.6569333623969997e-99),
    (1, 2, 152, 209, 0.003150656880360618),
    (1, 3, 306, 79, 1.2400534250724266e-32),
    (2, 3, 360, 76, 2.8913946350346335e-45),
];

#[tokio::test(flavor = "multi_thread")]
async fn compare_gives_the_counts_and_p_values_of_scipy() {
    let text = std::fs::read_to_string(crate::data("gsm8k/example_model_solutions.jsonl")).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows: Arc<HashMap<_, _>> =
        Arc::new(rows.map(|row| (row["question"].as_str().unwrap().to_owned(), row)).collect());
    let tasks = rows.iter().map(|(question, row)| {
        let gold = row["ground_truth"].as_str().unwrap().rsplit("A: ").next().unwrap().replace(',', "");
        format!("{}\n", json!({"question": question, "answer": gold}))
    });
    let project = Project::new().await;
    project.write("tasks.jsonl", tasks.collect::<String>());
    let model = Server::start(move |request| {
        let row = &rows[request["messages"][1]["content"].as_str().unwrap()];
        ready(says(row[request["model"].as_str().unwrap()]["solution"].as_str().unwrap()))
    });
    let model = model.await.unwrap();

    let name = |set: usize| SETS[set].0.replace('_', "-");
    let batches = (0..4).map(|set| {
        let (dataset, scoring) = (json!({"name": "gsm8k", "path": "tasks.jsonl"}), json!({"scorer": "Numeric"}));
        let (model, execution) = (json!({"name": SETS[set].0}), json!({"parallelism": 64}));
        let spec =
            json!({"team": "solver", "model": model, "dataset": dataset, "scoring": scoring, "execution": execution});
        resource("EvalBatch", &name(set), spec)
    });
    let team =
        json!({"model": {"baseUrl": model.base_url}, "agents": [{"name": "solver"}], "answer": {"marker": "\nA: "}});
    project.run(&batches.chain([project.team(team)]).collect::<Vec<_>>()).await.ok();

    for (before, after, fixed, broken, p_value) in PAIRS {
        let comparison = project.evalyard(&["compare", &name(before), &name(after), "-o", "json"]).await.json();
        let candidate = &comparison["candidates"][0];
        assert_eq!([&comparison["baseline"]["passed"], &candidate["passed"]], [SETS[before].1, SETS[after].1]);
        assert_eq!(pick(&candidate["paired"], &["tasks", "fixed", "broken"]), json!([1319, fixed, broken]));
        assert!(
            (candidate["paired"]["pValue"].as_f64().unwrap() / p_value - 1.0).abs() < 1e-9,
            "{}",
            candidate["paired"]
        );
        assert_eq!(candidate["moved"].as_array().unwrap().len() as u64, fixed + broken);
    }
}
