//! A log of Inspect AI. It becomes a batch, each sample a task, and each epoch an attempt.

mod log;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

pub use self::log::Log;
use self::log::{Sample, Usage};
use super::{
    Importer, Report,
    batch::{self, Foreign},
    columns,
};
use crate::api::canonical;

/// Longer metadata is no label.
const LONGEST_LABEL: usize = 100;

/// A sample's grades by scorer, each with the answer that it graded.
type Grades = BTreeMap<String, Grade>;

struct Grade {
    value: f64,
    answer: Option<String>,
    malformed: bool,
}

pub async fn import(importer: &Importer<'_>, mut log: Log, report: &mut Report) -> Result<()> {
    let header = log.header.clone();
    let (eval, plan) = (&header["eval"], &header["plan"]);
    let Some(batch_id) = importer.admit(&batch_id(eval, importer), report) else { return Ok(()) };
    ensure!(log.samples() > 0, "it holds no samples; Inspect leaves them out under --no-log-samples");

    let config = json!({"model": eval["model"], "plan": plan, "generate": eval["model_generate_config"]});
    let name = eval["solver"].as_str().or(eval["task"].as_str()).unwrap_or("inspect");
    let team_id = format!("{name}@{}", canonical::hash(&config));
    let (mut tasks, mut runs, mut grades) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..log.samples() {
        let sample = log.sample(index)?;
        tasks.push(task(&sample));
        runs.push(run(&sample, &header, &team_id));
        grades.push(grades_of(&sample));
    }

    let scorer = choose_scorer(&header, &grades, importer.scorer)?;
    let mut scores = Vec::new();
    for (index, (run, grades)) in runs.iter_mut().zip(&grades).enumerate() {
        settle(run, scorer.as_deref(), grades);
        for (name, Grade { value, .. }) in grades.iter().filter(|_| run["status"] == "completed") {
            scores
                .push((index, json!({"scorer": format!("inspect/{name}"), "success": *value >= 1.0, "score": value})));
        }
    }
    let remarks = remarks(&header, scorer.as_deref(), &runs, &grades);
    let answers: Vec<_> = runs.iter().map(final_answer).collect();

    let options = items(&eval["scorers"]).find(|known| known["name"] == json!(scorer)).map(|known| &known["options"]);
    let foreign = Foreign {
        batch_id: batch_id.clone(),
        origin: "Inspect AI".into(),
        dataset: eval["dataset"]["name"].as_str().or(eval["task"].as_str()).unwrap_or(name).into(),
        scoring: json!({"scorer": scorer.map(|name| format!("inspect/{name}")), "options": options}),
        tasks,
        teams: vec![json!({"team_id": team_id, "name": name, "topology": "Inspect", "config_full": config})],
        runs,
        scores,
    };
    // Each sample is read once more, so that only one trace is in memory.
    let events = stream::iter(answers.into_iter().enumerate()).map(|(index, answer)| {
        let events = trace::events(&log.sample(index)?).into_iter().chain(answer);
        anyhow::Ok(stream::iter(events.map(move |event| Ok((index, event)))))
    });
    let mut stored = batch::store(importer, foreign, events.try_flatten()).await?;
    if stored.new {
        stored.notes.extend(remarks);
    }
    importer.record(batch_id, stored, report).await
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The same for a log in either format, under any file name.
fn batch_id(eval: &Value, importer: &Importer) -> String {
    let created = columns::time(&eval["created"], &importer.time_zone).unwrap_or_default();
    let id = eval["eval_id"].as_str().or(eval["task_id"].as_str()).unwrap_or_default();
    format!("{}_{}_{id:.6}", columns::text(&eval["task"]), created.strftime("%Y%m%dT%H%M%S"))
}

fn task(sample: &Sample) -> Value {
    let question = match &sample.input {
        Value::Array(messages) => {
            let asked = messages.iter().filter(|message| message["role"] != "system");
            asked.map(|message| sample.text(&message["content"])).collect::<Vec<_>>().join("\n\n")
        }
        text => sample.text(text),
    };
    let is_label = |value: &Value| !value.is_array() && !value.is_object() && value.to_string().len() <= LONGEST_LABEL;
    let mut labels = sample.metadata.clone().unwrap_or_default();
    let mut meta = labels.clone();
    labels.retain(|_, value| is_label(value));
    meta.extend(sample.choices.as_ref().map(|choices| ("choices".into(), choices.clone())));
    // As PostgreSQL writes a list, so that it pairs with the same gold of a dataset.
    let gold = match &sample.target {
        Value::Array(golds) => {
            format!("[{}]", golds.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")).into()
        }
        gold => gold.clone(),
    };
    json!({
        "task_id": sample.id, "question": question, "gold_answer": gold, "labels": labels,
        "annotator_meta": (!meta.is_empty()).then_some(meta),
        "file_name": sample.files.as_ref().map(|files| files.join(",")),
    })
}

fn run(sample: &Sample, header: &Value, team_id: &str) -> Value {
    let eval = &header["eval"];
    let setting = |name: &str| header["plan"]["config"].get(name).or(eval["model_generate_config"].get(name));
    let events = trace::events(sample);
    let traced = events.iter().filter_map(|event| event["tokens"].as_u64()).reduce(u64::saturating_add);
    let spent = sample.model_usage.values().map(Usage::total).reduce(u64::saturating_add);
    let ending = match sample.limit["type"].as_str() {
        None => "finished".into(),
        Some("message" | "turn") => "max_messages".into(),
        Some("time" | "working") => "timeout".into(),
        Some(kind) => format!("{kind}_limit"),
    };
    let replies = events.iter().filter(|event| event.get("finish_reason").is_some());
    let first_event = sample.events.first().and_then(|event| event.timestamp.as_deref());
    json!({
        "team_id": team_id, "task_id": sample.id, "attempt": sample.epoch, "model_name": eval["model"],
        "temperature": setting("temperature"), "seed": setting("seed"), "max_messages": eval["config"]["message_limit"],
        "started_at": sample.started_at.as_deref().or(first_event).or(eval["created"].as_str()),
        "ended_at": sample.completed_at, "latency_ms": sample.total_time.map(|seconds| seconds * 1e3),
        "total_turns": replies.count(), "terminated_by": ending, "error": sample.error["message"],
        "final_answer": sample.text(&sample.output["choices"][0]["message"]["content"]),
        "total_tokens": traced.or(spent), "overhead_tokens": spent.map(|all| all.saturating_sub(traced.unwrap_or(all))),
        "cost_usd": sample.model_usage.values().filter_map(|usage| usage.total_cost).reduce(|sum, usd| sum + usd),
    })
}

/// A scorer whose value is an object gives one grade for each key, as `scorer/key`.
fn grades_of(sample: &Sample) -> Grades {
    let mut grades = Grades::new();
    for (scorer, score) in sample.scores.iter().flatten() {
        let values = match &score["value"] {
            Value::Object(parts) => parts.iter().map(|(key, value)| (format!("{scorer}/{key}"), value)).collect(),
            value => vec![(scorer.clone(), value)],
        };
        // Null was NaN, with which a scorer declines to grade.
        for (name, value) in values.into_iter().filter(|(_, value)| !value.is_null()) {
            let answer = score["answer"].is_string().then(|| sample.text(&score["answer"]));
            let malformed = score["reason"] == "invalid_response_format";
            grades.insert(name, Grade { value: number(value), answer, malformed });
        }
    }
    grades
}

/// What Inspect's own metrics make of a value.
fn number(value: &Value) -> f64 {
    match columns::text(value).as_str() {
        "C" => 1.0,
        "P" => 0.5,
        word if ["yes", "true"].contains(&word.to_lowercase().as_str()) => 1.0,
        _ => columns::real(value).unwrap_or(0.0),
    }
}

/// What [`grades_of`] calls an entry of the results.
fn grade_name(scorer: &Value, score: &Value) -> String {
    let (scorer, score) = (columns::text(scorer), columns::text(score));
    if scorer == score { scorer } else { format!("{scorer}/{score}") }
}

/// The one that is asked for, or else the one whose figure Inspect shows first.
fn choose_scorer(header: &Value, grades: &[Grades], asked: Option<&str>) -> Result<Option<String>> {
    let known: BTreeSet<_> = grades.iter().flat_map(|grades| grades.keys().cloned()).collect();
    if let Some(asked) = asked.filter(|asked| !known.contains(*asked)) {
        bail!("it has no scorer {asked:?}; give --scorer one of {known:?}");
    }
    let (results, headline) = (&header["results"], &header["results"]["headline"]);
    let reported = items(&results["scores"]).map(|score| grade_name(&score["scorer"], &score["name"]));
    let declared = items(&header["eval"]["scorers"]).map(|scorer| columns::text(&scorer["name"]));
    let preferred = asked.map(str::to_owned).into_iter().chain([grade_name(&headline["scorer"], &headline["score"])]);
    Ok(preferred.chain(reported).chain(declared).find(|name| known.contains(name)).or(known.first().cloned()))
}

/// Inspect's accuracy leaves out the samples with no grade, as pass@1 leaves out crashes.
fn settle(run: &mut Value, scorer: Option<&str>, grades: &Grades) {
    run["status"] = "completed".into();
    match (scorer, scorer.and_then(|scorer| grades.get(scorer))) {
        (_, Some(Grade { value, answer, malformed })) => {
            (run["success"], run["score"]) = (json!(*value >= 1.0), json!(value));
            run["format_valid"] = json!(!malformed);
            if let Some(answer) = answer {
                run["final_answer"] = json!(answer);
            }
        }
        _ if !run["error"].is_null() => (run["status"], run["final_answer"]) = ("crashed".into(), Value::Null),
        (Some(scorer), None) => {
            (run["status"], run["error"]) = ("crashed".into(), json!(format!("{scorer} gave no score")))
        }
        (None, None) => {}
    }
}

fn final_answer(run: &Value) -> Option<Value> {
    let event = json!({"message_type": "final_answer", "content": run["final_answer"], "ts": run["ended_at"]});
    (run["status"] == "completed").then_some(event)
}

fn remarks(header: &Value, scorer: Option<&str>, runs: &[Value], grades: &[Grades]) -> Vec<String> {
    let mut remarks = Vec::new();
    if header["status"] != "success" {
        let status = header["status"].as_str().unwrap_or("started");
        remarks.push(format!("its status is {status:?}, so it may lack samples; it holds {}", runs.len()));
    }
    if header["invalidated"] == true {
        remarks.push("some samples are marked as invalid, and count all the same".into());
    }
    let Some(scorer) = scorer else { return remarks };
    let others: BTreeSet<_> = grades.iter().flat_map(Grades::keys).filter(|name| *name != scorer).collect();
    if !others.is_empty() {
        remarks.push(format!("{scorer} decides success, and {others:?} went to the table scores; see --scorer"));
    }
    let values: Vec<_> = runs.iter().filter_map(|run| run["score"].as_f64()).collect();
    let mean = |of: fn(f64) -> f64| values.iter().map(|value| of(*value)).sum::<f64>() / values.len() as f64;
    let (pass_at_1, mean_score) = (mean(|value| f64::from(value >= 1.0)), mean(|value| value));
    let mut results = items(&header["results"]["scores"]);
    let result = results.find(|score| grade_name(&score["scorer"], &score["name"]) == scorer);
    let Some(accuracy) = result.and_then(|result| result["metrics"]["accuracy"]["value"].as_f64()) else {
        return remarks;
    };
    let agrees = |figure: f64| (figure - accuracy).abs() < 1e-9;
    let account = match () {
        () if agrees(pass_at_1) => "which is pass@1",
        () if agrees(mean_score) => "which is the mean of score; pass@1 gives no partial credit",
        () => "having reduced each sample's epochs first; pass@1 counts each run, and gives no partial credit",
    };
    remarks.push(format!("Inspect reports an accuracy of {accuracy:.3}, {account}"));
    remarks
}
