//! Makes another harness's rows into a batch that obeys our rules and keeps its figures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use futures::{Stream, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Importer, Notes, Stored, already_there,
    columns::{self, conform},
};
use crate::{
    api::canonical,
    dataset::{self, Task},
    store::{Census, Fingerprint, ImportedBatch},
};

/// A higher number is some other counter.
const MAX_ATTEMPT: u64 = 10_000;
/// How many teams or models the name of a mixture lists.
const NAMED: usize = 3;
const UNKNOWN_TEAM: &str = "unknown";

/// Rows under the names of [`columns`], as the source has them.
pub struct Foreign {
    pub batch_id: String,
    /// What made the results.
    pub origin: String,
    pub dataset: String,
    /// What is known of how it was scored.
    pub scoring: Value,
    pub tasks: Vec<Value>,
    pub teams: Vec<Value>,
    pub runs: Vec<Value>,
    /// Further grades: a place in `runs`, and the columns of `scores`.
    pub scores: Vec<(usize, Value)>,
}

/// `events` gives each event with the place of its run in `runs`. Those of one run come in order.
pub async fn store(
    importer: &Importer<'_>,
    foreign: Foreign,
    events: impl Stream<Item = Result<(usize, Value)>>,
) -> Result<Stored> {
    let Foreign { batch_id, origin, dataset, scoring, tasks, teams, runs, scores } = foreign;
    let (zone, notes) = (&importer.time_zone, &mut Notes::default());
    for success in runs.iter().map(|run| &run["success"]).filter(|success| !success.is_null()) {
        ensure!(columns::flag(success).is_some(), "a run's success is {success}; it must be true, false or NULL");
    }
    let mut conformed = |rows: Vec<Value>, columns| -> Vec<_> {
        rows.into_iter().map(|row| conform(row, columns, zone, notes)).collect()
    };
    let (tasks, teams) = (conformed(tasks, columns::TASKS), conformed(teams, columns::TEAMS));
    let mut runs = conformed(runs, columns::RUNS);

    let scored = settle_outcomes(&mut runs, notes);
    let created_at = settle_times(&mut runs, importer, notes);
    let fingerprint = runs.iter().fold(Fingerprint::at(created_at), Fingerprint::with);
    let mut arrival = importer.store.arrival(importer.namespace, &batch_id).await?;
    if let Some(stored) = arrival.stored().await? {
        return already_there(stored, &fingerprint);
    }

    let tasks = tasks_run(&mut runs, tasks, notes)?;
    let attempts = number_attempts(&mut runs, importer, notes);
    let mut census = Census::new();
    tasks.iter().for_each(|task| census.entry(task.family.clone().unwrap_or_default()).or_default().selected += 1);
    let tasks = dataset::collect("its tasks", tasks)?;

    let mut teams = teams_run(&mut runs, teams);
    let mut ids = HashMap::new();
    for team in &teams {
        ids.insert(columns::text(&team["team_id"]), arrival.add_team(team).await?);
    }
    runs.iter_mut().for_each(|run| run["team_id"] = json!(ids[&columns::text(&run["team_id"])]));
    let mut remarks = Vec::new();
    let team = if teams.len() == 1 {
        teams.remove(0)
    } else {
        remarks.push(format!("it mixes {} teams; `report --by team` gives the rate of each", teams.len()));
        mixed_team(&teams)
    };

    let shared = |column: &str| Some(&runs[0][column]).filter(|first| runs.iter().all(|run| run[column] == **first));
    let model = mixture(&by_frequency(&runs, "model_name"));
    let conditions = json!({
        "importedFrom": origin,
        "team": {"name": team["name"], "spec": team["config_full"]},
        "dataset": {"name": dataset, "tasks": tasks.version()},
        "scoring": scoring,
    });
    let columns = json!({
        "created_at": created_at, "team_id": arrival.add_team(&team).await?, "conditions": conditions,
        "scoring": if scored { json!({}) } else { json!({"scorer": "None"}) },
        "team": {"model": {"name": model.as_deref().unwrap_or_default()}, "agents": []},
        "model_name": model, "temperature": shared("temperature"), "seed": shared("seed"),
        "max_messages": shared("max_messages"), "census": census, "attempts": attempts,
    });
    let batch = ImportedBatch { columns, dataset: &dataset, tasks: &tasks, runs: &runs, scores: &scores };
    let mut traces = arrival.add_batch(batch).await?;

    let mut last_seq = vec![None; runs.len()];
    let mut events = std::pin::pin!(events);
    while let Some((run, event)) = events.try_next().await? {
        let mut event = conform(event, columns::EVENTS, zone, notes);
        let given = event["seq"].as_u64().filter(|seq| Some(*seq) > last_seq[run]);
        last_seq[run] = Some(given.unwrap_or(last_seq[run].unwrap_or(0) + 1));
        event["seq"] = json!(last_seq[run]);
        or(&mut event["ts"], runs[run]["started_at"].clone());
        or(&mut event["message_type"], json!("agent_message"));
        or(&mut event["cached"], json!(false));
        traces.add(run, event).await?;
    }
    remarks.extend(std::mem::take(notes).lines());
    Ok(Stored { key: traces.commit().await?, new: true, notes: remarks })
}

fn or(value: &mut Value, default: Value) {
    if value.is_null() {
        *value = default;
    }
}

/// Gives each run one of our statuses, and a grade only if it completed. False if no completed run has one.
fn settle_outcomes(runs: &mut [Value], notes: &mut Notes) -> bool {
    for run in runs.iter_mut() {
        run["status"] = status(run, notes).into();
    }
    let mut completed = runs.iter().filter(|run| run["status"] == "completed").peekable();
    let scored = completed.peek().is_none() || completed.any(|run| run["success"].is_boolean());
    for run in runs {
        if run["status"] != "completed" {
            let crashed = run["status"] == "crashed";
            if !crashed {
                notes.count("runs that never ended, which count in no rate and will not be run");
            }
            run["terminated_by"] = json!(crashed.then_some("error"));
            ["success", "score", "format_valid"].into_iter().for_each(|column| run[column] = Value::Null);
        } else if scored {
            if run["success"].is_null() {
                notes.count("completed runs with no success, counted as not passed");
            }
            let success = run["success"] == true;
            run["success"] = success.into();
            or(&mut run["score"], u8::from(success).into());
        }
    }
    scored
}

fn status(run: &Value, notes: &mut Notes) -> &'static str {
    let given = run["status"].as_str().map(|status| status.trim().to_lowercase());
    match given.as_deref() {
        Some("completed") => return "completed",
        Some("crashed" | "error") => return "crashed",
        Some("running") => return "running",
        Some("pending" | "queued") => return "pending",
        _ => {}
    }
    // Words such as "failed" mean a wrong answer in one harness and a crash in the next.
    let has_error = run["terminated_by"] == "error" || run["error"].as_str().is_some_and(|error| !error.is_empty());
    let has_ended = ["success", "final_answer", "ended_at"].iter().any(|column| !run[column].is_null());
    let status = match () {
        () if has_error && run["success"] != true => "crashed",
        () if has_ended => "completed",
        () => "running",
    };
    let given = given.map_or("no status".into(), |given| format!("the status {given:.40?}"));
    notes.count(format!("runs with {given}, read as {status}"));
    status
}

/// Gives each run a start, and returns the first.
fn settle_times(runs: &mut [Value], importer: &Importer, notes: &mut Notes) -> Timestamp {
    let start = |run: &Value| {
        ["started_at", "created_at", "ended_at"].iter().find_map(|name| columns::time(&run[name], &importer.time_zone))
    };
    let first = runs.iter().filter_map(start).min().unwrap_or(Timestamp::UNIX_EPOCH);
    for run in runs {
        let start = start(run).unwrap_or_else(|| {
            notes.count(format!("runs with no time, dated {first}"));
            first
        });
        run["started_at"] = json!(start);
    }
    first
}

/// The tasks that `runs` name, by id.
fn tasks_run(runs: &mut [Value], rows: Vec<Value>, notes: &mut Notes) -> Result<Vec<Task>> {
    let id = |row: &Value| row["task_id"].as_str().map(|id| id.trim().to_owned());
    let mut known = HashMap::new();
    for row in rows {
        if known.entry(id(&row)).or_insert_with(|| row.clone())["question"] != row["question"] {
            notes.count("tasks with the id of an earlier one and another question, left out");
        }
    }
    let mut tasks = BTreeMap::new();
    for run in runs {
        let id = id(run).context("a run has no task_id; give it one, or delete it")?;
        run["task_id"] = json!(id);
        tasks.entry(id.clone()).or_insert_with(|| task(id.clone(), known.remove(&Some(id)).unwrap_or_default(), notes));
    }
    Ok(tasks.into_values().collect())
}

fn task(id: String, row: Value, notes: &mut Notes) -> Task {
    let text = |column: &str| row[column].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    if text("question").is_none() {
        notes.count("tasks whose question is not in the source, which pair with no task that has one");
    }
    if text("file_name").is_some() {
        notes.count("tasks with files, of which only the names are kept");
    }
    let labels = row["labels"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Task {
        id,
        question: text("question").unwrap_or_default(),
        gold: row["gold_answer"].clone(),
        family: text("family"),
        labels: labels.map(|(name, value)| (name.clone(), columns::text(value))).collect(),
        file_name: text("file_name"),
        requires_web: row["requires_web"].as_bool(),
        annotator_meta: row.get("annotator_meta").cloned(),
        ..Task::default()
    }
}

/// Numbers each task's runs from 1, keeping the source's numbers where they are distinct. Returns the highest.
fn number_attempts(runs: &mut [Value], importer: &Importer, notes: &mut Notes) -> u64 {
    let shift = u64::from(runs.iter().any(|run| run["attempt"] == 0));
    let mut by_task = HashMap::<_, Vec<_>>::new();
    for run in runs.iter_mut() {
        by_task.entry(columns::text(&run["task_id"])).or_default().push(run);
    }
    for mut runs in by_task.into_values() {
        runs.sort_by_cached_key(|run| columns::time(&run["started_at"], &importer.time_zone));
        let (mut taken, mut unnumbered) = (BTreeSet::new(), Vec::new());
        for run in runs {
            match run["attempt"].as_u64().map(|attempt| attempt + shift) {
                Some(attempt) if attempt <= MAX_ATTEMPT && taken.insert(attempt) => run["attempt"] = attempt.into(),
                _ => unnumbered.push(run),
            }
        }
        for (run, attempt) in unnumbered.into_iter().zip((1..).filter(|attempt| !taken.contains(attempt))) {
            if attempt > 1 || !run["attempt"].is_null() {
                notes.count("runs that repeat a task, numbered as further attempts");
            }
            run["attempt"] = attempt.into();
        }
    }
    runs.iter().filter_map(|run| run["attempt"].as_u64()).max().unwrap_or(1)
}

/// The teams that `runs` name, the busiest first, with every column filled.
fn teams_run(runs: &mut [Value], rows: Vec<Value>) -> Vec<Value> {
    runs.iter_mut().for_each(|run| or(&mut run["team_id"], UNKNOWN_TEAM.into()));
    let teams = by_frequency(runs, "team_id").into_iter().map(|id| {
        filled(rows.iter().find(|row| row["team_id"] == id).cloned().unwrap_or_else(|| json!({"team_id": id})))
    });
    teams.collect()
}

/// Stands for a batch of several teams, whose rate is none of theirs.
fn mixed_team(teams: &[Value]) -> Value {
    let column = |name: &str| teams.iter().map(|team| columns::text(&team[name])).collect::<Vec<_>>();
    let config = json!({"teams": column("team_id")});
    filled(json!({"team_id": mixture(&column("team_id")), "name": mixture(&column("name")), "config_full": config}))
}

fn filled(mut team: Value) -> Value {
    let name = team["team_id"].clone();
    or(&mut team["name"], name);
    or(&mut team["agents"], json!([]));
    or(&mut team["topology"], json!("unknown"));
    let config = json!({"agents": team["agents"], "topology": team["topology"]});
    or(&mut team["config_full"], config);
    let hash = canonical::hash(&team["config_full"]);
    or(&mut team["prompt_bundle_hash"], hash.into());
    team
}

/// The distinct texts of a column, the commonest first.
fn by_frequency(runs: &[Value], column: &str) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    runs.iter().filter_map(|run| run[column].as_str()).for_each(|text| *counts.entry(text).or_default() += 1);
    let mut texts: Vec<_> = counts.keys().map(|text| text.to_string()).collect();
    texts.sort_by_key(|text| std::cmp::Reverse(counts[text.as_str()]));
    texts
}

fn mixture(names: &[String]) -> Option<String> {
    let more = (names.len() > NAMED).then(|| format!("{} more", names.len() - NAMED));
    names.iter().take(NAMED).cloned().chain(more).reduce(|all, next| format!("{all} + {next}"))
}
