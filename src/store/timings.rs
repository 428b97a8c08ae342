//! How long a batch's runs took, and when it last did something.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::Store;

#[derive(Clone, Debug, Deserialize)]
pub struct Timings {
    pub last_progress: Timestamp,
    /// How many completed runs took up to each of [`Self::BOUNDS`], and longer. Each is counted once.
    pub by_duration: Vec<u64>,
    /// The time that they took together.
    pub milliseconds: u64,
}

impl Timings {
    /// In seconds.
    pub const BOUNDS: [f64; 8] = [1.0, 5.0, 15.0, 60.0, 180.0, 600.0, 1800.0, 3600.0];
}

impl Store {
    /// Of the batch that `owner` has, if it has one.
    pub async fn timings(&self, owner: &str) -> Result<Option<Timings>> {
        // width_bucket puts a run that is on a bound above it, so each is made half a millisecond shorter.
        let query = sqlx::query_scalar(
            "WITH batch AS (SELECT batch_key, namespace, batch_id, created_at FROM batches WHERE owner = $1),
             bucket AS (
                 SELECT width_bucket((latency_ms - 0.5)::float8 / 1000, $2::float8[]) AS index,
                     count(*) FILTER (WHERE status = 'completed') AS runs,
                     sum(latency_ms) FILTER (WHERE status = 'completed') AS milliseconds,
                     max(greatest(started_at, ended_at)) AS latest
                 FROM batch JOIN runs USING (namespace, batch_id) GROUP BY 1
             )
             SELECT jsonb_build_object(
                 'last_progress', greatest(created_at, (SELECT max(latest) FROM bucket), (
                     SELECT max(ts) FROM tries t JOIN events USING (run_id, try)
                     WHERE t.batch_key = batch.batch_key AND outcome IS NULL
                 )),
                 'by_duration', ARRAY(
                     SELECT coalesce(runs, 0) FROM generate_series(0, cardinality($2::float8[])) AS bounds (index)
                     LEFT JOIN bucket USING (index) ORDER BY index
                 ),
                 'milliseconds', (SELECT coalesce(sum(milliseconds), 0) FROM bucket)
             ) FROM batch",
        );
        self.fetch(query.bind(owner).bind(&Timings::BOUNDS[..])).await
    }
}
