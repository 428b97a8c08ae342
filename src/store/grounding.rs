//! How well each run's citations are borne out by its own trace.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BatchRecord, Store, json::json};

/// What a completed run said and was shown, in its last try.
#[derive(Debug, Deserialize)]
pub struct Evidence {
    pub run_id: i64,
    pub task_id: String,
    pub attempt: u32,
    /// What its agents wrote.
    pub replies: Vec<String>,
    pub tool_results: Vec<ToolExchange>,
    /// HotpotQA's pairs of a title and a sentence's number, or null.
    pub supporting_facts: Value,
}

#[derive(Debug, Deserialize)]
pub struct ToolExchange {
    pub tool: String,
    pub arguments: Option<String>,
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub source: String,
    pub retrieved: bool,
    pub quotes: Vec<Quote>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    pub found: bool,
}

/// A row of `grounding`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct RunGrounding {
    pub run_id: i64,
    pub task_id: String,
    pub attempt: u32,
    /// The share of its sources and quotes that hold up; 0 if it cited nothing.
    pub score: f64,
    pub cited: u32,
    pub cited_and_retrieved: u32,
    pub quotes: u32,
    pub quotes_found: u32,
    /// The share of the task's supporting facts that the run retrieved, if the task has any.
    pub facts_retrieved: Option<f64>,
    /// The share that it retrieved and also cited.
    pub facts_cited: Option<f64>,
    pub citations: Vec<Citation>,
}

/// Sums and means over the runs that were checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct GroundingSummary {
    pub runs: u64,
    pub runs_citing: u64,
    pub score: f64,
    pub cited: u64,
    pub cited_and_retrieved: u64,
    pub quotes: u64,
    pub quotes_found: u64,
    pub facts_retrieved: Option<f64>,
    pub facts_cited: Option<f64>,
}

impl Store {
    /// Of the completed runs that follow `after`, by task and attempt.
    pub async fn evidence(&self, batch: &BatchRecord, after: &(String, u32), limit: u32) -> Result<Vec<Evidence>> {
        let query = sqlx::query_scalar(
            "SELECT jsonb_build_object('run_id', run_id, 'task_id', task_id, 'attempt', attempt,
                 'supporting_facts', (SELECT annotator_meta -> 'supporting_facts' FROM tasks
                                      WHERE (dataset_key, task_id) = (r.dataset_key, r.task_id)),
                 'replies', ARRAY(
                     SELECT content FROM events WHERE (run_id, try) = (r.run_id, r.try)
                         AND message_type = 'agent_message' AND agent_name <> 'user' AND content IS NOT NULL ORDER BY seq),
                 'tool_results', ARRAY(
                     SELECT jsonb_build_object('tool', coalesce(tool_name, ''), 'result', tool_result, 'arguments', (
                         SELECT tool_args FROM events WHERE (run_id, try) = (e.run_id, e.try) AND seq < e.seq
                             AND message_type = 'tool_call' AND tool_call_id = e.tool_call_id ORDER BY seq DESC LIMIT 1))
                     FROM events e WHERE (run_id, try) = (r.run_id, r.try) AND tool_result IS NOT NULL ORDER BY seq))
             FROM runs r
             WHERE (namespace, batch_id) = ($1, $2) AND (task_id, attempt) > ($3, $4) AND status = 'completed'
             ORDER BY task_id, attempt LIMIT $5",
        );
        let query = query.bind(&batch.namespace).bind(&batch.batch_id).bind(&after.0).bind(i64::from(after.1));
        self.rows(query.bind(i64::from(limit))).await
    }

    pub async fn record_grounding(&self, batch: &BatchRecord, runs: &[RunGrounding]) -> Result<()> {
        let query = sqlx::query(
            r#"INSERT INTO grounding SELECT $1, $2, run.* FROM jsonb_to_recordset($3::jsonb) AS run (
                   "taskId" text, attempt int, "runId" bigint, score float8, cited int, "citedAndRetrieved" int, quotes int,
                   "quotesFound" int, "factsRetrieved" float8, "factsCited" float8, citations jsonb)
               ON CONFLICT (namespace, batch_id, task_id, attempt) DO UPDATE
               SET (score, cited, cited_and_retrieved, quotes, quotes_found, facts_retrieved, facts_cited, citations) = (
                   SELECT score, cited, cited_and_retrieved, quotes, quotes_found, facts_retrieved, facts_cited, citations
                   FROM (SELECT excluded.*) new)"#,
        );
        query.bind(&batch.namespace).bind(&batch.batch_id).bind(json(&runs)).execute(&self.pool).await?;
        Ok(())
    }

    /// The least grounded runs first.
    pub async fn run_grounding(&self, batch: &BatchRecord, limit: u32) -> Result<Vec<RunGrounding>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(g) FROM grounding g WHERE (namespace, batch_id) = ($1, $2)
             ORDER BY score, task_id, attempt LIMIT $3",
        );
        self.rows(query.bind(&batch.namespace).bind(&batch.batch_id).bind(i64::from(limit))).await
    }

    /// `None` until grounding has been checked.
    pub async fn grounding(&self, batch: &BatchRecord) -> Result<Option<GroundingSummary>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(g) FROM (
                 SELECT count(*) AS runs, count(*) FILTER (WHERE cited > 0) AS runs_citing, avg(score) AS score,
                     sum(cited) AS cited, sum(cited_and_retrieved) AS cited_and_retrieved,
                     sum(quotes) AS quotes, sum(quotes_found) AS quotes_found,
                     avg(facts_retrieved) AS facts_retrieved, avg(facts_cited) AS facts_cited
                 FROM grounding WHERE (namespace, batch_id) = ($1, $2)
             ) g WHERE runs > 0",
        );
        self.row(query.bind(&batch.namespace).bind(&batch.batch_id)).await
    }
}
