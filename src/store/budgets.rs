//! Budgets that several batches share, such as a campaign's.
//!
//! A batch joins one by naming it in the annotation [`Budget::SHARED_ANNOTATION`], which becomes
//! [`Settings::shared_budget`](super::Settings::shared_budget). From then on all that it spends is charged there as
//! well, and once the limit is reached it is blocked as `BudgetExhausted`. The spend outlives the batches.

use anyhow::Result;
use serde::Deserialize;

use super::{Store, json::json};
use crate::api::Budget;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct SharedBudget {
    pub budget: Budget,
    /// With guesses for the usage that providers did not report.
    pub spent_tokens: u64,
    pub spent_usd: f64,
    pub exhausted: bool,
}

impl Store {
    /// Call it before any batch joins: until then the budget has no limit. It keeps what was spent, so a higher
    /// limit resumes the batches and a new name starts from nothing. It writes only a change.
    pub async fn set_shared_budget(&self, namespace: &str, name: &str, budget: Budget) -> Result<()> {
        sqlx::query(
            "INSERT INTO shared_budgets (namespace, name, budget)
             SELECT $1, $2, $3::jsonb
             WHERE NOT EXISTS (SELECT FROM shared_budgets WHERE (namespace, name, budget) = ($1, $2, $3::jsonb))
             ON CONFLICT (namespace, name) DO UPDATE SET budget = excluded.budget",
        )
        .bind(namespace)
        .bind(name)
        .bind(json(&budget))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// One that nobody has set or charged has no limit and no spend.
    pub async fn shared_budget(&self, namespace: &str, name: &str) -> Result<SharedBudget> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(s) || jsonb_build_object(
                 'spent_usd', round(spent_usd, 9), 'exhausted', reaches(budget, spent_tokens, spent_usd))
             FROM shared_budgets s WHERE (namespace, name) = ($1, $2)",
        );
        Ok(self.fetch(query.bind(namespace).bind(name)).await?.unwrap_or_default())
    }
}
