//! Batches taken together by team or by dataset.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::store::{CatalogueRow, Rates};

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    Team,
    Dataset,
    Model,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub name: Option<String>,
    pub batches: usize,
    pub latest: Option<Timestamp>,
    #[serde(flatten)]
    pub rates: Rates,
    pub total_tokens: u64,
    pub cost_usd: Option<f64>,
}

/// In the order of their names.
pub fn group(rows: &[CatalogueRow], by: Grouping) -> Vec<Group> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        let name = match by {
            Grouping::Team => Some(&row.team),
            Grouping::Dataset => Some(&row.dataset),
            Grouping::Model => row.model.as_ref(),
        };
        groups.entry(name).or_default().push(row);
    }
    let groups = groups.into_iter().map(|(name, rows)| Group {
        name: name.cloned(),
        batches: rows.len(),
        latest: rows.iter().map(|row| row.created_at).max(),
        rates: Rates::pooled(rows.iter().map(|row| &row.rates)),
        total_tokens: rows.iter().map(|row| row.total_tokens).sum(),
        cost_usd: rows.iter().filter_map(|row| row.cost_usd).reduce(|sum, usd| sum + usd),
    });
    groups.collect()
}
