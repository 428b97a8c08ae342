//! JUnit XML: a wrong answer is a failure, a crash an error, and an unscored run is skipped.

use anyhow::Result;

use super::Finished;
use crate::{
    cli::{output::Stream, terminal},
    store::{Rates, RunState},
};

pub(super) async fn write(finished: &Finished<'_>, out: &mut Stream) -> Result<()> {
    let Finished { batch, rates: Rates { completed, passed, crashed, .. }, .. } = finished;
    let (failures, skipped) = passed.map_or((0, *completed), |passed| (completed - passed, 0));
    let (suite, tests) = (text(&batch.batch_id), completed + crashed);
    let counts =
        format!(r#"name="{suite}" tests="{tests}" failures="{failures}" errors="{crashed}" skipped="{skipped}""#);
    out.line(&format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>"))?;
    finished
        .each_run(|run| {
            let [answer, gold, error, ending] = [&run.final_answer, &run.gold_answer, &run.error, &run.terminated_by]
                .map(|value| text(value.as_deref().unwrap_or_default()));
            let (task, state, seconds) = (text(&run.task_id), run.state, run.latency_ms.unwrap_or(0) as f64 / 1000.0);
            let name = if batch.settings.attempts > 1 { format!("{task} (attempt {})", run.attempt) } else { task };
            let result = match state {
                RunState::Passed => String::new(),
                RunState::Wrong | RunState::Malformed => {
                    format!("<failure type=\"{state}\" message=\"{state} ({ending})\">answer: {answer}\ngold: {gold}</failure>")
                }
                RunState::Crashed => format!(r#"<error type="{state}" message="{error}"/>"#),
                RunState::Unscored | RunState::Pending | RunState::Running => format!(r#"<skipped message="{state}"/>"#),
            };
            out.line(&format!(r#"    <testcase classname="{suite}" name="{name}" time="{seconds:.3}">{result}</testcase>"#))
        })
        .await?;
    out.line("  </testsuite>\n</testsuites>")
}

/// XML cannot hold most control characters or these two, even escaped.
fn text(text: &str) -> String {
    quick_xml::escape::escape(terminal::lines(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}
