//! `evalyard check` for a reader.

use super::report::{BatchReport, Example, FamilyReport, REPLY_TOKENS, Report};
use crate::cli::output::{Cell, Page, Table};

/// JSON has every family's example, in full.
const EXAMPLES_SHOWN: usize = 20;
const CHARS_SHOWN: usize = 2000;

pub fn of(report: &Report) -> Page {
    let mut page = Page::default();
    for batch in report.batches.iter().filter(|batch| batch.tasks > 0) {
        describe(&mut page, batch);
    }
    let rows = report
        .batches
        .iter()
        .flat_map(|batch| batch.families.iter().map(|family| [vec![batch.name.as_str().into()], row(family)].concat()));
    page.csv(Table::new(&[&["batch"], &COLUMNS[..]].concat(), rows));
    if report.batches.len() > 1 {
        page.text(total(&report.batches));
    }
    page.text(if report.ok { "No problem found. No model was called." } else { "These manifests would not run." });
    page
}

/// What to set a campaign's budget by.
fn total(batches: &[BatchReport]) -> String {
    let runs: u64 = batches.iter().map(|batch| batch.runs).sum();
    let estimates = batches.iter().map(|batch| &batch.estimate);
    let tokens: u64 = estimates.clone().map(|estimate| estimate.input_tokens + estimate.output_tokens).sum();
    let usd: Option<f64> = estimates.map(|estimate| estimate.cost_usd).sum();
    let cost = usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
    format!("In all: {} batches, {runs} runs, roughly {tokens} tokens{cost}.", batches.len())
}

const COLUMNS: [&str; 6] = ["family", "scorer", "tasks", "selected", "gradable", "ungradable"];

fn row((name, family): (&String, &FamilyReport)) -> Vec<Cell> {
    let reasons: Vec<_> = family.ungradable.iter().map(|(reason, tasks)| format!("{tasks} with {reason}")).collect();
    let FamilyReport { scorer, tasks, selected, gradable, .. } = *family;
    vec![
        shown(name).into(),
        scorer.to_string().into(),
        tasks.into(),
        selected.into(),
        gradable.into(),
        reasons.join(", ").into(),
    ]
}

fn describe(page: &mut Page, batch: &BatchReport) {
    let BatchReport { tasks, selected, gradable, estimate, .. } = batch;
    let cost = estimate.cost_usd.map_or("set model.price for a cost".into(), |usd| format!("${usd:.4}"));
    let unselected: Vec<_> = batch.unselected_families.iter().map(|name| shown(name)).collect();
    page.heading(format!("Batch {}, team {}", batch.name, batch.team)).facts([
        ("Dataset", batch.version.as_ref().map(|version| format!("{}, version {version}", batch.dataset))),
        ("Tasks", Some(format!("{tasks}, of which {selected} selected and {gradable} gradable"))),
        ("Not selected", (!unselected.is_empty()).then(|| unselected.join(", "))),
        ("Runs", Some(batch.runs.to_string())),
        ("Rough cost", Some(format!("{} tokens in, {} out; {cost}", estimate.input_tokens, estimate.output_tokens))),
        (
            "Assuming",
            Some(format!("one reply of up to {REPLY_TOKENS} tokens from each agent, no tools and no attachments")),
        ),
    ]);
    page.table(Table::new(&COLUMNS, batch.families.iter().map(row)));

    if batch.unreadable_count > 0 {
        page.text(format!("Unreadable attachments: {}. Their tasks do not run.", batch.unreadable_count));
        let rows = batch.unreadable.iter().map(|file| [file.task.as_str().into(), file.problem.as_str().into()]);
        page.table(Table::new(&["task", "file"], rows));
    }
    let examples = batch.families.iter().filter_map(|(name, family)| Some((name, family.example.as_ref()?)));
    for (family, Example { id, gold, labels, attachments, system, prompt }) in examples.take(EXAMPLES_SHOWN) {
        let labels: Vec<_> = labels.iter().map(|(name, value)| format!("{name}={value:.40}")).collect();
        page.facts([
            ("Example", Some(if family.is_empty() { id.clone() } else { format!("{id}, of family {family}") })),
            ("Gold", Some(cut(&gold.to_string()))),
            ("Labels", (!labels.is_empty()).then(|| labels.join(", "))),
            ("Files", (!attachments.is_empty()).then(|| attachments.join(", "))),
        ]);
        let system = system.as_deref().map(|system| format!("[system]\n{}\n\n", cut(system))).unwrap_or_default();
        page.verbatim(format!("{system}[user]\n{}", cut(prompt)));
    }
}

fn shown(family: &str) -> &str {
    if family.is_empty() { "(none)" } else { family }
}

fn cut(text: &str) -> String {
    text.char_indices().nth(CHARS_SHOWN).map_or_else(|| text.into(), |(end, _)| format!("{} […]", &text[..end]))
}
