//! Whether what a run cites is borne out by its own trace. `docs/grounding.md` gives the rules.

mod citations;
mod sources;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use self::sources::{Sources, key};
use crate::store::{BatchRecord, Citation, Evidence, GroundingSummary, Quote, RunGrounding, Store};

/// How many runs' traces are in memory at once.
const PAGE: u32 = 200;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grounding {
    pub batch_id: String,
    pub completed: u64,
    pub summary: GroundingSummary,
    /// The least grounded first.
    pub runs: Vec<RunGrounding>,
}

/// Checks every completed run, stores what it finds, and lists up to `listed` runs.
pub async fn check_batch(store: &Store, batch: &BatchRecord, listed: u32) -> Result<Grounding> {
    // Without its events a run would seem to have cited nothing.
    let pruned = store.traces_pruned(batch.batch_key).await?;
    let mut after = (String::new(), 0);
    if !pruned {
        while let page @ [.., last] = &store.evidence(batch, &after, PAGE).await?[..] {
            store.record_grounding(batch, &page.iter().map(check).collect::<Vec<_>>()).await?;
            after = (last.task_id.clone(), last.attempt);
        }
    }
    let summary = store.grounding(batch).await?;
    ensure!(summary.is_some() || !pruned, "the traces of {} were pruned, so it cannot be checked", batch.batch_id);
    Ok(Grounding {
        batch_id: batch.batch_id.clone(),
        summary: summary.with_context(|| format!("no run of {} has completed yet", batch.batch_id))?,
        completed: store.count(batch.batch_key).await?.completed,
        runs: store.run_grounding(batch, listed).await?,
    })
}

fn check(evidence: &Evidence) -> RunGrounding {
    let sources = Sources::of(&evidence.tool_results);
    let citations = cited(&evidence.replies, &sources);
    let quotes = || citations.iter().flat_map(|citation| &citation.quotes);
    let cited_and_retrieved = citations.iter().filter(|citation| citation.retrieved).count() as u32;
    let quotes_found = quotes().filter(|quote| quote.found).count() as u32;
    let (cited, quotes) = (citations.len() as u32, quotes().count() as u32);

    let facts = evidence.supporting_facts.as_array().into_iter().flatten().filter_map(|fact| fact[0].as_str());
    // Hugging Face's copy of HotpotQA holds the pairs as two lists.
    let titles = evidence.supporting_facts["title"].as_array().into_iter().flatten().filter_map(|title| title.as_str());
    let facts: Vec<_> = facts.chain(titles).collect();
    let recall = |holds: &dyn Fn(&str) -> bool| {
        (!facts.is_empty()).then(|| facts.iter().filter(|title| holds(title)).count() as f64 / facts.len() as f64)
    };
    RunGrounding {
        run_id: evidence.run_id,
        task_id: evidence.task_id.clone(),
        attempt: evidence.attempt,
        score: f64::from(cited_and_retrieved + quotes_found) / f64::from((cited + quotes).max(1)),
        cited,
        cited_and_retrieved,
        quotes,
        quotes_found,
        facts_retrieved: recall(&|title| sources.has(title)),
        facts_cited: recall(&|title| citations.iter().any(|one| one.retrieved && key(&one.source) == key(title))),
        citations,
    }
}

/// Each source and each of its quotes once, so that repeating one gains nothing.
fn cited(replies: &[String], sources: &Sources) -> Vec<Citation> {
    let mut citations: Vec<(String, Citation)> = Vec::new();
    for (source, quote) in replies.iter().flat_map(|reply| citations::find(reply)) {
        let retrieved = sources.has(source);
        // Such as a list of numbers, unless a document is called so.
        if !retrieved && !source.contains(char::is_alphabetic) {
            continue;
        }
        let name = key(source);
        let at = citations.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            citations.push((name, Citation { source: source.into(), retrieved, quotes: Vec::new() }));
            citations.len() - 1
        });
        let quotes = &mut citations[at].1.quotes;
        if let Some(text) = quote.filter(|text| quotes.iter().all(|known| known.text != *text)) {
            quotes.push(Quote { text: text.into(), found: sources.says(source, text) });
        }
    }
    citations.into_iter().map(|(_, citation)| citation).collect()
}
