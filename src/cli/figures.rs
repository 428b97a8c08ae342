//! How every command shows the same figures.

use super::output::Cell;
pub use crate::report::figures::*;
use crate::store::Rates;

pub const RATE_COLUMNS: [&str; 7] = ["runs", "completed", "crashed", "passed", "pass@1", "low", "high"];

/// Under [`RATE_COLUMNS`]. `low` and `high` bound the 95% interval.
pub fn rate_cells(rates: &Rates) -> [Cell; 7] {
    [
        rates.total.into(),
        rates.completed.into(),
        rates.crashed.into(),
        rates.pass_at_1.and(rates.passed).into(),
        Cell::rate(rates.pass_at_1),
        Cell::rate(rates.interval.map(|interval| interval.low)),
        Cell::rate(rates.interval.map(|interval| interval.high)),
    ]
}
