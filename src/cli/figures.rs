//! How every command shows the same figures.

use super::output::Cell;
use crate::store::{GroundingSummary, Rates};

pub const RATE_COLUMNS: [&str; 7] = ["runs", "completed", "crashed", "passed", "pass@1", "low", "high"];

/// Under [`RATE_COLUMNS`]. `low` and `high` bound the 95% interval.
pub fn rate_cells(rates: &Rates) -> [Cell; 7] {
    [
        rates.total.into(),
        rates.completed.into(),
        rates.crashed.into(),
        rates.pass_at_1.map(|_| rates.passed).into(),
        Cell::rate(rates.pass_at_1),
        Cell::rate(rates.interval.map(|interval| interval.low)),
        Cell::rate(rates.interval.map(|interval| interval.high)),
    ]
}

pub fn coverage(rates: &Rates) -> String {
    let Rates { total, completed, crashed, running, pending, .. } = rates;
    let unfinished = if rates.unfinished() > 0 { format!(", {running} running, {pending} pending") } else { "".into() };
    format!("{total} runs: {completed} completed, {crashed} crashed{unfinished}")
}

pub fn grounding(grounding: &GroundingSummary, completed: u64) -> String {
    let GroundingSummary { runs, runs_citing, score, cited, cited_and_retrieved, quotes, quotes_found, .. } = grounding;
    let facts = grounding.facts_retrieved.zip(grounding.facts_cited);
    let facts =
        facts.map(|(retrieved, cited)| format!("; supporting facts {retrieved:.3} retrieved, {cited:.3} cited"));
    format!(
        "{score:.3} over {runs} of {completed} completed runs ({runs_citing} cite; {cited_and_retrieved} of {cited} sources \
         retrieved; {quotes_found} of {quotes} quotes found{})",
        facts.unwrap_or_default()
    )
}

pub fn duration(milliseconds: f64) -> String {
    if milliseconds < 1000.0 { format!("{milliseconds:.0} ms") } else { format!("{:.1} s", milliseconds / 1000.0) }
}

pub fn usd(usd: f64) -> String {
    // A run of a small model costs a fraction of a hundredth of a cent.
    if usd > 0.0 && usd < 0.01 { format!("${usd:.6}") } else { format!("${usd:.4}") }
}
