//! A campaign's rounds and cells. They are stored so that they outlive the objects on the cluster.

use std::{collections::HashMap, fmt};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchKey, BatchRecord, Store, json::json};
use crate::api::{Interval, Summary, Verdict};

/// Where a cell is in its grid. An axis that the matrix does not have is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub team: String,
    pub model: Option<String>,
    pub selection: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.team)?;
        self.model.iter().chain(&self.selection).try_for_each(|name| write!(formatter, "/{name}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rounds {
    /// When the current round was due. The first has no such time.
    #[serde(rename = "round")]
    pub current: Option<Timestamp>,
    /// The schedule to which `settled_until` applies.
    pub schedule: Option<String>,
    /// Each scheduled time up to this one has started its round or been skipped.
    pub settled_until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: u64,
    pub usd: Option<f64>,
}

/// A campaign's current grid, with its results so far.
#[derive(Clone, Debug, Serialize)]
pub struct Grid {
    pub namespace: String,
    pub campaign: String,
    pub round: Option<Timestamp>,
    /// By the whole round, cells that an edit replaced included.
    pub spent: Spent,
    pub cells: Vec<GridCell>,
}

/// The figures of a cell that has not started are 0 or `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GridCell {
    #[serde(flatten)]
    pub place: Place,
    pub batch_id: String,
    pub total: u64,
    pub completed: u64,
    pub crashed: u64,
    pub passed: u64,
    pub pass_at_1: Option<f64>,
    pub interval: Option<Interval>,
    /// Set once it has finished.
    pub verdict: Option<Verdict>,
    pub tokens: u64,
    /// Some usage is unknown, so tokens and cost may be higher.
    pub tokens_incomplete: bool,
    pub cost_usd: Option<f64>,
}

impl GridCell {
    fn recounted(self, summary: &Summary) -> Self {
        let &Summary { total, completed, crashed, passed, pass_at_1, interval, cost_usd, .. } = summary;
        let (tokens, tokens_incomplete) = (summary.tokens.total, summary.tokens.incomplete);
        let verdict = None;
        Self {
            total,
            completed,
            crashed,
            passed: passed.unwrap_or(0),
            pass_at_1,
            interval,
            verdict,
            tokens,
            tokens_incomplete,
            cost_usd,
            ..self
        }
    }

    pub fn is_finished(&self) -> bool {
        self.total > 0 && self.completed + self.crashed == self.total
    }

    /// Its rate, or why it has none to set beside the others: one that rests on part of the runs would mislead.
    pub fn standing(&self) -> Result<(f64, Interval), &'static str> {
        match self.verdict {
            _ if !self.is_finished() => Err("unfinished"),
            Some(Verdict::Inconclusive) => Err("inconclusive"),
            _ => self.pass_at_1.zip(self.interval).ok_or("unscored"),
        }
    }
}

impl Store {
    pub async fn rounds(&self, namespace: &str, campaign: &str) -> Result<Rounds> {
        let query = sqlx::query_scalar("SELECT to_jsonb(c) FROM campaigns c WHERE (namespace, campaign) = ($1, $2)");
        Ok(self.fetch(query.bind(namespace).bind(campaign)).await?.unwrap_or_default())
    }

    pub async fn save_rounds(&self, namespace: &str, campaign: &str, rounds: &Rounds) -> Result<()> {
        sqlx::query(
            "INSERT INTO campaigns (namespace, campaign, round, schedule, settled_until)
             SELECT $1, $2, round, schedule, settled_until FROM jsonb_populate_record(NULL::campaigns, $3::jsonb)
             ON CONFLICT (namespace, campaign) DO UPDATE
             SET (round, schedule, settled_until) = (excluded.round, excluded.schedule, excluded.settled_until)",
        )
        .bind(namespace)
        .bind(campaign)
        .bind(json(rounds))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Makes these places, each with its batch's id, the campaign's grid. It writes nothing if they already are.
    pub async fn record_cells(
        &self,
        namespace: &str,
        campaign: &str,
        round: Option<Timestamp>,
        cells: &[(&Place, String)],
    ) -> Result<()> {
        sqlx::query(include_str!("campaigns/record.sql"))
            .bind(namespace)
            .bind(campaign)
            .bind(round.map(|round| round.to_string()))
            .bind(json(&cells))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// By the id of each cell of the grid: the latest conclusive batch that had its place before it first did.
    pub async fn previous_revisions(&self, namespace: &str, campaign: &str) -> Result<HashMap<String, String>> {
        let query = sqlx::query_as(
            "SELECT DISTINCT ON (c.batch_id) c.batch_id, earlier.batch_id
             FROM campaign_cells c
             JOIN campaign_cells earlier USING (namespace, campaign, team)
             JOIN mv_batch_summary s ON (s.namespace, s.batch_id) = (earlier.namespace, earlier.batch_id)
             WHERE (c.namespace, c.campaign) = ($1, $2) AND c.position IS NOT NULL AND earlier.cell_key < c.cell_key
                 AND (earlier.model, earlier.selection) IS NOT DISTINCT FROM (c.model, c.selection)
                 AND s.verdict <> 'INCONCLUSIVE'
             ORDER BY c.batch_id, earlier.cell_key DESC",
        );
        Ok(query.bind(namespace).bind(campaign).fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Whether the two batches are revisions of one cell.
    pub async fn share_a_place(&self, batch: &BatchRecord, other_id: &str) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM campaign_cells WHERE namespace = $1 AND batch_id IN ($2, $3)
                 GROUP BY campaign, team, model, selection HAVING count(*) = 2)",
        );
        Ok(query.bind(&batch.namespace).bind(&batch.batch_id).bind(other_id).fetch_one(&self.pool).await?)
    }

    pub async fn round_spent(&self, namespace: &str, campaign: &str, round: Option<Timestamp>) -> Result<Spent> {
        let query = sqlx::query_scalar(
            "SELECT jsonb_build_object('tokens', coalesce(sum(spent_tokens), 0), 'usd', sum(spent_usd))
             FROM campaign_cells JOIN batches USING (namespace, batch_id)
             WHERE (namespace, campaign) = ($1, $2) AND round IS NOT DISTINCT FROM $3::timestamptz",
        );
        let query = query.bind(namespace).bind(campaign).bind(round.map(|round| round.to_string()));
        Ok(self.fetch(query).await?.unwrap_or_default())
    }

    /// `None` if there is no such campaign.
    pub async fn grid(&self, namespace: &str, campaign: &str) -> Result<Option<Grid>> {
        let query = sqlx::query_scalar(include_str!("campaigns/grid.sql")).bind(namespace).bind(campaign);
        let recorded: Option<Vec<(GridCell, Option<BatchKey>)>> = self.fetch(query).await?;
        let Some(recorded) = recorded else { return Ok(None) };
        let mut cells = Vec::with_capacity(recorded.len());
        for (cell, unsettled) in recorded {
            cells.push(match unsettled {
                Some(key) => cell.recounted(&self.count(key).await?),
                None => cell,
            });
        }
        let round = self.rounds(namespace, campaign).await?.current;
        let spent = self.round_spent(namespace, campaign, round).await?;
        Ok(Some(Grid { namespace: namespace.into(), campaign: campaign.into(), round, spent, cells }))
    }
}
