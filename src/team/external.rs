//! Someone else's agent as a team: it is given the task, its model calls pass through the worker, and it replies.

mod calls;
mod clock;
mod gateway;
mod journal;
mod program;
mod service;
mod transcript;

use std::{net::Ipv4Addr, time::Duration};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval};

pub use self::gateway::VARIABLES as GATEWAY_VARIABLES;
use self::{calls::Calls, clock::Clock, gateway::Gateway, journal::Journal, service::Service, transcript::Transcript};
use super::{Assignment, Conclusion, Ending, Trace, allowance::Halt, prompts};
use crate::{
    api::{self, EvalTeamSpec, Program, SecretKeyRef, Termination},
    model::{Client, Fault},
    sandbox::{File, Sandbox},
    tools::Secrets,
};

const READ_JOURNAL_EVERY: Duration = Duration::from_millis(250);

pub struct External {
    agent: Agent,
    client: Option<Client>,
    termination: Termination,
    marker: String,
    /// Tells a model how to mark its answer.
    instruction: String,
    secrets: Secrets,
}

enum Agent {
    Program(Program, Sandbox),
    Service(Service),
}

/// How the agent ended of its own accord.
enum Exit {
    /// With the events of an agent that has no journal.
    Replied {
        text: String,
        events: Vec<Value>,
    },
    Failed(String),
}

impl External {
    pub fn new(
        spec: &EvalTeamSpec,
        external: &api::External,
        client: Option<Client>,
        secrets: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
        sandbox: &Sandbox,
    ) -> Result<Self, String> {
        let values = external.secret_refs().map(secrets).collect::<Result<Vec<_>, _>>();
        let values = values.map_err(|problem| format!("spec.external: {problem}"))?;
        let agent = match external.service() {
            Some(endpoint) => Agent::Service(Service::new(&endpoint, secrets, &spec.termination)?),
            None => Agent::Program(external.program().unwrap_or_default(), sandbox.clone()),
        };
        Ok(Self {
            agent,
            client,
            termination: spec.termination.clone(),
            marker: spec.answer.marker.clone(),
            instruction: prompts::answer_sentence(spec),
            secrets: Secrets::new(values),
        })
    }

    pub async fn run(&self, question: &str, assignment: &Assignment, trace: &dyn Trace) -> Result<Conclusion, Fault> {
        let mut files = Vec::new();
        for file in assignment.attachments.iter().chain(&assignment.database).chain(&assignment.corpus) {
            let content = assignment.files.get(file).await.map_err(Fault::Crash)?;
            files.push(File { name: file.name.clone(), content });
        }
        let knows_marker = question.contains(&self.marker);
        let prompt = if knows_marker { question.to_owned() } else { format!("{question}\n\n{}", self.instruction) };
        let mut task =
            json!({"id": assignment.id, "attempt": assignment.attempt, "question": question, "prompt": prompt});
        if !assignment.documents.is_empty() {
            task["documents"] = json!(assignment.documents);
        }
        let mut transcript = Transcript::new(self, trace, question, &prompt);

        let clock = Clock::new(self.termination.timeout.map_or(Duration::MAX, |limit| limit.0));
        let mut gateway = Gateway::open(match &self.agent {
            Agent::Program(..) => Ipv4Addr::LOCALHOST.into(),
            Agent::Service(service) if self.client.is_some() => service.facing_address().await?,
            Agent::Service(_) => Ipv4Addr::LOCALHOST.into(),
        })
        .await?;
        let (workspace, mut work) = match &self.agent {
            Agent::Program(program, sandbox) => {
                let _starting = clock.hold();
                let (workspace, work) = program::start(sandbox, program, task, files, gateway.variables()).await?;
                (Some(workspace), work.boxed())
            }
            Agent::Service(service) => (None, service.ask(task, files, gateway.variables(), &clock).boxed()),
        };
        let mut journal = Journal::new(workspace);
        let mut calls = Calls::new(self, assignment.attempt, trace, &clock);
        let mut open = FuturesUnordered::new();
        let mut reading = interval(READ_JOURNAL_EVERY);
        reading.set_missed_tick_behavior(MissedTickBehavior::Delay);

        let supervised = async {
            loop {
                tokio::select! {
                    biased;
                    Some(ended) = open.next() => calls.settle(ended, &mut transcript)?,
                    Some(incoming) = gateway.next() => {
                        // What the agent wrote before it asked comes first in the trace.
                        journal.read(&mut transcript).await?;
                        open.extend(calls.admit(incoming, &mut transcript)?);
                    }
                    exit = &mut work => return Ok::<_, Halt>(exit?),
                    () = clock.expired() => return Err(Halt::Ended(Ending::Timeout)),
                    _ = reading.tick() => journal.read(&mut transcript).await?,
                }
            }
        };
        let mut outcome = supervised.await;
        drop((work, gateway));

        // Requests in flight are billed, so they are seen to their end. That also finds an outage which the agent did
        // not wait for, and would otherwise be scored on.
        loop {
            if outcome.is_err() {
                calls.close();
            }
            let Some(ended) = open.next().await else { break };
            match (calls.settle(ended, &mut transcript), &outcome) {
                (Err(Halt::Failed(Fault::Stopped)), Err(_)) | (_, Err(Halt::Failed(_))) => {}
                (Err(failed @ Halt::Failed(_)), _) => outcome = Err(failed),
                _ => {}
            }
        }
        let read = journal.finish(&mut transcript).await;

        let ending = match (outcome, calls.limit_met()) {
            (Err(Halt::Failed(fault)), _) => return Err(self.without_secrets(fault)),
            (Ok(Exit::Failed(cause)), None) => return Err(self.without_secrets(Fault::Crash(cause))),
            (Err(Halt::Ended(limit)), _) | (Ok(Exit::Failed(_)), Some(limit)) => limit,
            (Ok(Exit::Replied { text, events }), limit) => {
                events
                    .into_iter()
                    .try_for_each(|event| journal.note(serde_json::from_value(event), &mut transcript))?;
                transcript.conclude_with(&text);
                if limit.is_none() {
                    calls.check_reached().map_err(|fault| self.without_secrets(fault))?;
                }
                limit.unwrap_or(Ending::Finished)
            }
        };
        read.map(|()| transcript.close(ending))
    }

    fn without_secrets(&self, fault: Fault) -> Fault {
        match fault {
            Fault::Crash(cause) => Fault::Crash(self.secrets.hide(cause)),
            Fault::ToolUnavailable(cause) => Fault::ToolUnavailable(self.secrets.hide(cause)),
            other => other,
        }
    }
}
