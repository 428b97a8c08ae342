//! A worker that a test drives one commit at a time.

use std::time::Duration;

use evalyard::{
    scoring::Grade,
    store::{Claim, Claimant, Commit, LOCAL_OWNER, Outcome, Receipt, StoredEvent, TryReport, WorkerConnection},
    team::{Answer, Conclusion, Ending, Event},
};
use serde_json::{Value, json};

use super::{Project, batch, merged};

/// Stores a batch in `namespace` and runs none of it.
pub async fn queue(project: &Project, namespace: &str, tasks: u32, spec: Value) -> i64 {
    project.declare(&[project.team(json!({})), batch("sums", tasks, merged(spec, json!({"suspend": true})))]);
    project.evalyard(&["run", "-f", "eval.json", "-n", namespace]).await.ok();
    project.execute("UPDATE batches SET paused = false").await;
    project.sql("SELECT max(batch_key) FROM batches").await[0][0].as_i64().unwrap()
}

pub struct Worker(WorkerConnection, pub Claimant);

impl Worker {
    pub fn new(url: &str, batch_key: i64, name: &str) -> Self {
        let claimant = Claimant {
            batch_key,
            owner: LOCAL_OWNER.into(),
            name: name.into(),
            tasks: Claimant::ALL_TASKS,
            workers: 1,
        };
        Self(WorkerConnection::new(url).unwrap(), claimant)
    }

    pub async fn commit(&mut self, commit: Commit<'_>) -> Receipt {
        self.0.commit(&self.1, &commit).await.unwrap()
    }

    pub async fn claim(&mut self) -> Receipt {
        self.commit(Commit { claim: true, ..Commit::default() }).await
    }

    /// Reports one event and 15 tokens.
    pub async fn report(&mut self, claim: &Claim, outcome: Option<Outcome>) {
        let (run_id, r#try) = (claim.run_id, claim.r#try);
        let event = StoredEvent { run_id, r#try, seq: 1, ts: jiff::Timestamp::now(), event: &Event::default() };
        let end = outcome.map(|outcome| outcome.after(Duration::ZERO));
        let report = TryReport { run_id, r#try, events: 1, tokens: Some(15), end, ..TryReport::default() };
        self.commit(Commit { events: &[event.encode()], reports: vec![&report], ..Commit::default() }).await;
    }
}

pub fn completed(success: bool) -> Option<Outcome> {
    let conclusion = Conclusion { ending: Ending::Finished, answer: Answer::default(), turns: 1 };
    Some(Outcome::Completed { conclusion, grade: Some(Grade::from(success)) })
}
