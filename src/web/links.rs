//! The address of each view. Names go in the query, where any text is safe, `..` and `/` included.

use url::form_urlencoded::Serializer;

use crate::store::RunRow;

/// Leaves out the parameters that are empty.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

pub fn batch(id: &str) -> String {
    url("/batch", &[("id", id)])
}

pub fn run(batch: &str, task: &str, attempt: u32) -> String {
    url("/run", &[("batch", batch), ("task", task), ("attempt", &attempt.to_string())])
}

pub fn compare(baseline: &str, candidate: &str) -> String {
    url("/compare", &[("baseline", baseline), ("candidate", candidate)])
}

/// Where the links of a part lead.
#[derive(Clone, Copy)]
pub enum Links<'a> {
    Served,
    /// To the runs whose traces the same file holds, and nowhere else.
    InFile(&'a [RunRow]),
}

impl Links<'_> {
    pub fn run(self, batch: &str, task: &str, attempt: u32) -> Option<String> {
        match self {
            Self::Served => Some(run(batch, task, attempt)),
            Self::InFile(runs) => {
                let run = runs.iter().find(|run| run.task_id == task && run.attempt == attempt)?;
                Some(format!("#run-{}", run.run_id))
            }
        }
    }

    pub fn page(self, url: String) -> Option<String> {
        matches!(self, Self::Served).then_some(url)
    }
}
