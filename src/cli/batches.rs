//! `evalyard batches`

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, Timestamp, civil::DateTime, tz::TimeZone};
use strum::VariantNames;

use super::{
    database::Location,
    figures::{RATE_COLUMNS, rate_cells},
    output::{Cell, Output, Table, note},
};
use crate::{
    report::catalogue::{self, Group, Grouping},
    store::{BatchFilter, CatalogueRow},
};

#[derive(clap::Args)]
pub struct Batches {
    #[command(flatten)]
    selection: Selection,

    /// One row for each of these, over all the batches that match
    #[arg(long, value_parser = PossibleValuesParser::new(Grouping::VARIANTS).try_map(|name| name.parse::<Grouping>()))]
    group_by: Option<Grouping>,

    /// The most batches to show, newest first [default: 50 in a table, else all]
    #[arg(long, value_name = "N", conflicts_with = "group_by")]
    limit: Option<u32>,

    /// Start after this batch, for the next page
    #[arg(long, value_name = "BATCH")]
    after: Option<String>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Batch ids, in which * stands for any text and ? for one character
    #[arg(value_name = "PATTERN")]
    ids: Vec<String>,

    /// Leave out the batches whose id matches, such as '*smoke*'; may be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Only batches of this team
    #[arg(long, value_name = "PATTERN")]
    team: Option<String>,

    /// Only batches on this dataset
    #[arg(long, value_name = "PATTERN")]
    dataset: Option<String>,

    /// Only batches of this model
    #[arg(long, value_name = "PATTERN")]
    model: Option<String>,

    /// Only batches created from then on: a date in UTC (2026-06-24), or an age (7d)
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only batches created before then
    #[arg(long, visible_alias = "older-than", value_name = "WHEN", value_parser = moment)]
    before: Option<Timestamp>,
}

impl From<Selection> for BatchFilter {
    fn from(Selection { ids, exclude, team, dataset, model, since, before }: Selection) -> Self {
        Self { ids, exclude, team, dataset, model, since, before }
    }
}

pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = |age: Span| Timestamp::now().to_zoned(TimeZone::UTC).checked_sub(age.abs()).map(|time| time.timestamp());
    text.parse()
        .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?))
        .or_else(|_| ago(text.parse()?))
        .map_err(|_| "give a date such as 2026-06-24, or an age such as 7d or 12h")
}

impl Batches {
    pub async fn run(self) -> Result<()> {
        let database = self.location.read().await?;
        let after = match &self.after {
            Some(reference) => Some(database.batch(reference).await?.batch_key),
            None => None,
        };
        let limit = if self.group_by.is_some() { u32::MAX } else { self.output.limit(self.limit, 50) };
        let filter = self.selection.into();
        let mut rows = database.store.catalogue(&database.namespace, &filter, after, limit.saturating_add(1)).await?;
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        match self.group_by {
            Some(by) => self.output.print(&catalogue::group(&rows, by), |groups| group_table(groups, by).into())?,
            None => self.output.print(&rows, |rows| table(rows).into())?,
        }
        match rows.last() {
            None => note(&format!("No batch in the namespace {} matches.", database.namespace)),
            Some(last) if has_more => note(&format!("There are more: add --after {:?}, or --limit.", last.batch_id)),
            Some(_) => {}
        }
        Ok(())
    }
}

fn table(rows: &[CatalogueRow]) -> Table {
    let rows = rows.iter().map(|row| {
        let names = [row.created_at.into(), (&row.batch_id).into(), (&row.team).into(), (&row.dataset).into()];
        let rest = [Cell::usd(row.cost_usd), row.verdict.map(|verdict| verdict.to_string()).into()];
        [&names[..], &rate_cells(&row.rates), &rest].concat()
    });
    Table::new(&[&["date", "batch", "team", "dataset"][..], &RATE_COLUMNS, &["cost", "verdict"]].concat(), rows)
}

/// A group has no interval, since its batches may repeat the same tasks.
fn group_table(groups: &[Group], by: Grouping) -> Table {
    let rows = groups.iter().map(|group| {
        let names = [group.name.as_ref().into(), group.batches.into(), group.latest.into()];
        [&names[..], &rate_cells(&group.rates)[..5], &[Cell::usd(group.cost_usd)]].concat()
    });
    Table::new(&[&[&by.to_string(), "batches", "latest"][..], &RATE_COLUMNS[..5], &["cost"]].concat(), rows)
}
